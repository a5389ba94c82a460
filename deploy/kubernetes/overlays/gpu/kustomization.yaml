apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ecr
resources: [../../base]
components: [../../components/postgres, ../../components/model-volume]
images: # put your own registry here
  - {name: ecr-server, newName: registry.example/ecr, newTag: gpu}
  - {name: ecr-page, newName: registry.example/ecr, newTag: cpu}
configMapGenerator:
  - name: ecr-server
    behavior: merge
    literals: [ECR_DEVICE=cuda, ECR_CDLM_MODEL=/models/cdlm]
patches:
  - path: gpu.yaml
