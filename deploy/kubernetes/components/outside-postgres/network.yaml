apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ecr-server-to-outside-postgres
spec:
  podSelector:
    matchLabels: {app: ecr-server}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}]
