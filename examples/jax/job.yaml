# From this folder, with .venv active: wherry run -f job.yaml
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: curve
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: jax
              image: host
              command: [python, train.py]
