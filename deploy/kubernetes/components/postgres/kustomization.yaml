apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [postgres.yaml, network.yaml]
configMapGenerator:
  - name: ecr-server
    behavior: merge
    literals: ["ECR_DATABASE=postgresql://ecr@ecr-postgres:5432/ecr"]
