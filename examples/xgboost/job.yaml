# From this folder, with .venv active: wherry run -f job.yaml
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: trees
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: xgboost
              image: host
              command: [python, train.py]
    Worker:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: xgboost
              image: host
              command: [python, train.py]
