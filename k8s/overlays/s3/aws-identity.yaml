# Gives the pods an IAM role (IRSA). Its trust policy must name this account, and it needs
# s3:ListBucket on the bucket, and s3:GetObject, s3:PutObject and s3:DeleteObject under espelho/.
# EKS Pod Identity does not work: the AWS SDK in Flink 1.20's S3 plugin is too old for it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: espelho
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/espelho
---
# The operator's Helm chart creates the role, with which a JobManager starts its TaskManagers.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: espelho
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flink}
subjects:
  - {kind: ServiceAccount, name: espelho}
