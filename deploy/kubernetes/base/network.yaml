apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ecr-server
spec:
  podSelector:
    matchLabels: {app: ecr-server}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: ecr-page}
        - namespaceSelector:
            matchLabels: {ecr/clients: "true"}
      ports: [{port: 50051}]
    - from:
        - namespaceSelector:
            matchLabels: {ecr/monitoring: "true"}
      ports: [{port: 9090}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: ecr-redis}
      ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ecr-page
spec:
  podSelector:
    matchLabels: {app: ecr-page}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {ecr/clients: "true"}
      ports: [{port: 8750}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: ecr-server}
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ecr-redis
spec:
  podSelector:
    matchLabels: {app: ecr-redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: ecr-server}
      ports: [{port: 6379}]
