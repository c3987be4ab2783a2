# The account of steps that make jobs and claims, for the namespace that you name:
#   kubectl apply -k deploy/pipeline-runner -n NAMESPACE
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pipeline-runner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wherry-pipeline-runner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: wherry-pipeline-runner}
subjects:
  - {kind: ServiceAccount, name: pipeline-runner}
