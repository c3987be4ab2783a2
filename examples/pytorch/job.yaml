# From this folder, with .venv active: wherry run -f job.yaml
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: spirals
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: pytorch
              image: host
              command: [python, train.py]
    Worker:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: pytorch
              image: host
              command: [python, train.py]
