apiVersion: apps/v1
kind: Deployment
metadata:
  name: ecr-server
spec:
  # No `replicas`: each apply would overrule the autoscaler.
  selector:
    matchLabels: {app: ecr-server}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: ecr-server}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be ECR_* variables
      terminationGracePeriodSeconds: 35 # the server drains for up to 25
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: ecr-server}
      containers:
        - name: server
          image: ecr-server
          command: [ecr-server, serve]
          envFrom:
            - configMapRef: {name: ecr-server}
          env:
            - name: ECR_THREADS # or inference would start a thread for each core of the node
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: ecr-passwords, key: POSTGRES_PASSWORD}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: ecr-passwords, key: REDIS_PASSWORD}
            - name: ECR_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@ecr-redis:6379
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 50052}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 6Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tls, mountPath: /etc/ecr/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/ecr/tokens, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: ecr-tls}
        - name: tokens
          secret: {secretName: ecr-tokens}
        - name: scratch
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ecr-server
spec:
  clusterIP: None # gRPC keeps its connections, so clients balance over the pods themselves
  selector: {app: ecr-server}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
    - {name: metrics, port: 9090}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ecr-server
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: ecr-server}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ecr-server
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ecr-server}
  minReplicas: 2
  maxReplicas: 5 # each may open 16 of PostgreSQL's 100 connections, and a rollout adds one
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
