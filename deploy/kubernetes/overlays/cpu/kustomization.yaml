apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ecr
resources: [../../base]
components: [../../components/postgres]
images: # put your own registry here
  - {name: ecr-server, newName: registry.example/ecr, newTag: cpu}
  - {name: ecr-page, newName: registry.example/ecr, newTag: cpu}
