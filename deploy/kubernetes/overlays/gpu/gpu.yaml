apiVersion: apps/v1
kind: Deployment
metadata:
  name: ecr-server
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0} # a rollout must not need a spare GPU
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: server
          resources:
            limits: {nvidia.com/gpu: 1, memory: 8Gi}
