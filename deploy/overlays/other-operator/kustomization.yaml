# For a cluster where another operator has installed Kubeflow's CRDs, and goes on running their jobs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../crds, ../../access, ../../server]
patches:
  - target: {kind: CustomResourceDefinition, name: '.*\.kubeflow\.org'}
    patch: |
      $patch: delete
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: any}
