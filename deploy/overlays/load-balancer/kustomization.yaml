# Gives the server an address outside the cluster. TLS still ends in Wherry.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../crds, ../../access, ../../server]
patches:
  - patch: |
      apiVersion: v1
      kind: Service
      metadata: {name: wherry, namespace: wherry-system}
      spec: {type: LoadBalancer}
