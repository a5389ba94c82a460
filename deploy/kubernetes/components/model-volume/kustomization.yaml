# For models of your own, which ECR_CDLM_MODEL or ECR_LEARNED_MODEL then name under /models.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [claim.yaml]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: ecr-server
      spec:
        template:
          spec:
            containers:
              - name: server
                volumeMounts:
                  - {name: models, mountPath: /models, readOnly: true}
            volumes:
              - name: models
                persistentVolumeClaim: {claimName: ecr-models, readOnly: true}
