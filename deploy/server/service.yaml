apiVersion: v1
kind: Service
metadata:
  name: wherry
spec:
  selector: {app.kubernetes.io/name: wherry}
  ports:
    - {name: https, port: 8443, targetPort: https, appProtocol: https}
    - {name: notebooks, port: 8444, targetPort: notebooks, appProtocol: https}
