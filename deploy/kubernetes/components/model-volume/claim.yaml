apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ecr-models
spec:
  accessModes: [ReadWriteMany] # replicas on several nodes read it
  resources:
    requests: {storage: 10Gi}
