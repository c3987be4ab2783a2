# For a cluster where another operator has installed the CRDs, and goes on running their jobs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../access, ../../server]
