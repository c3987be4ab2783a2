# From this folder, with .venv active: wherry run -f job.yaml
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: shakespeare
spec:
  tfReplicaSpecs:
    Chief:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: tensorflow
              image: host
              command: [python, train.py]
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: tensorflow
              image: host
              command: [python, train.py]
    PS:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: tensorflow
              image: host
              command: [python, train.py]
