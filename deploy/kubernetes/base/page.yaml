apiVersion: apps/v1
kind: Deployment
metadata:
  name: ecr-page
spec:
  replicas: 2
  selector:
    matchLabels: {app: ecr-page}
  template:
    metadata:
      labels: {app: ecr-page}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: page
          image: ecr-page
          command: [ecr-client, page]
          args: [--host=0.0.0.0, --port=8750, --tls-cert=/etc/ecr/tls/tls.crt, --tls-key=/etc/ecr/tls/tls.key]
          env:
            - {name: ECR_SERVER, value: "ecr-server.ecr.svc.cluster.local:50051"}
            - {name: ECR_SERVER_CA, value: /etc/ecr/tls/ca.crt}
          ports:
            - {name: https, containerPort: 8750}
          readinessProbe:
            httpGet: {path: /, port: https, scheme: HTTPS}
            timeoutSeconds: 3
          resources:
            requests: {cpu: 200m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tls, mountPath: /etc/ecr/tls, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: ecr-tls}
        - name: scratch
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ecr-page
spec:
  selector: {app: ecr-page}
  ports:
    - {name: https, port: 8750, appProtocol: https}
