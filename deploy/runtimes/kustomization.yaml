# What TrainJobs and the Kubeflow SDK expect. Apply it after deploy/, since kubectl cannot create a
# CRD and objects of its kind in one go.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [runtimes.yaml, trainer-version.yaml]
