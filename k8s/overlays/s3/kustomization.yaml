# A deployment of your own: your namespace, image, pipeline, passwords and IAM role, with state in S3.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: replication
resources:
  - ../../base
  - aws-identity.yaml

images:
  - name: espelho
    newName: registry.example.com/espelho

configMapGenerator:
  - name: espelho-pipeline
    behavior: replace
    files: [pipeline.yaml]
secretGenerator:
  - name: espelho-passwords
    behavior: replace
    envs: [passwords.env]

patches:
  - path: state-in-s3.yaml
    target: {kind: FlinkDeployment}
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: espelho-state
