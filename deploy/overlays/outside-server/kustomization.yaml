# For `wherry serve --kubeconfig FILE` on a machine outside the cluster: no Deployment.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../crds, ../../access, token.yaml]
