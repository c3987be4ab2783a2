"""The default StorageClass of the test cluster: a folder for each claim."""

import shutil
import sys
import threading
from pathlib import Path

from kube_client import ApiError, Client

STORAGE_CLASS = "standard"
PROVISIONER = "wherry.test/folders"
VOLUMES = "/api/v1/persistentvolumes"


def create_storage_class(client):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    body = {"metadata": {"name": STORAGE_CLASS, "annotations": default}, "provisioner": PROVISIONER}
    client.call("POST", "/apis/storage.k8s.io/v1/storageclasses", body, tolerate=[409])


def create_volume(client, root, claim):
    name = f"pvc-{claim['metadata']['uid']}"
    (root / name).mkdir(parents=True, exist_ok=True)
    (root / name).chmod(0o777)
    body = {
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": PROVISIONER}},
        "spec": {
            "storageClassName": STORAGE_CLASS,
            "accessModes": claim["spec"]["accessModes"],
            "capacity": claim["spec"]["resources"]["requests"],
            "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
            "persistentVolumeReclaimPolicy": "Delete",
            "hostPath": {"path": str(root / name)},
        },
    }
    client.call("POST", VOLUMES, body, tolerate=[409])


def delete_released_volumes(client, root):
    for exists, volume in client.follow(VOLUMES):
        name = volume["metadata"]["name"]
        if (
            exists
            and volume["status"].get("phase") == "Released"
            and volume["spec"].get("hostPath", {}).get("path") == str(root / name)
        ):
            shutil.rmtree(root / name, ignore_errors=True)
            client.call("DELETE", f"{VOLUMES}/{name}", tolerate=[404])


def main(folder):
    client, root = Client(folder), Path(folder, "claims")
    create_storage_class(client)
    threading.Thread(target=delete_released_volumes, args=(client, root), daemon=True).start()
    for exists, claim in client.follow("/api/v1/persistentvolumeclaims"):
        spec = claim["spec"]
        if exists and spec.get("storageClassName") == STORAGE_CLASS and not spec.get("volumeName"):
            try:
                create_volume(client, root, claim)
            except ApiError as error:
                print(error, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
