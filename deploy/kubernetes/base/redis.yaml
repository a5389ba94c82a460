# Only a cache: it keeps nothing on disk, and the servers work without it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ecr-redis
spec:
  selector:
    matchLabels: {app: ecr-redis}
  template:
    metadata:
      labels: {app: ecr-redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: redis
          image: redis:7.4-bookworm
          command: [redis-server]
          args: [--bind, 0.0.0.0, --port, "6379", --maxmemory, 1gb, --maxmemory-policy, allkeys-lru, --save, "", --requirepass, $(REDIS_PASSWORD)]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: ecr-passwords, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 100m, memory: 1536Mi}
            limits: {memory: 1536Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata:
  name: ecr-redis
spec:
  selector: {app: ecr-redis}
  ports:
    - {name: redis, port: 6379}
