apiVersion: v1
kind: Namespace
metadata:
  name: wherry-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
