# The server's home: history, logs, and its certificate.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: wherry-home
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
