# Kubernetes fills this with a token for the server's account, which lasts until it is deleted.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: wherry-token
  namespace: wherry-system
  annotations:
    kubernetes.io/service-account.name: wherry
