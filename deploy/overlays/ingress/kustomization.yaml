# Puts the server behind an Ingress. Set the host and its certificate in ingress.yaml first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../crds, ../../access, ../../server, ingress.yaml]
