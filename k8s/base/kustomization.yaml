apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - flink-deployment.yaml
  - state-volume.yaml

# A generated object's name includes a hash of its content, so editing the pipeline or a password upgrades the job.
configMapGenerator:
  - name: espelho-pipeline
    files: [pipeline.yaml]
secretGenerator:
  - name: espelho-passwords
    envs: [passwords.env]

configurations:
  - references.yaml
