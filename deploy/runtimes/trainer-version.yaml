# The Kubeflow SDK reads this ConfigMap with its user's rights, and warns if it cannot.
apiVersion: v1
kind: Namespace
metadata:
  name: kubeflow-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubeflow-trainer-public
  namespace: kubeflow-system
data:
  kubeflow_trainer_version: v2.3.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wherry-view-trainer-version
  namespace: kubeflow-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubeflow-trainer-public]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wherry-view-trainer-version
  namespace: kubeflow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: wherry-view-trainer-version}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
