# Not for a cluster where Kubeflow's own controllers run notebooks: this would replace their CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [crds.yaml]
