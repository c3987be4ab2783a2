"""The stock parameter server, for a PS role with no template. It serves until it is stopped."""

import json
import os
import sys

import tensorflow as tf


def main() -> None:
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        cluster, role, index = config["cluster"], config["task"]["type"], config["task"]["index"]
        address = cluster[role][index]
    except (LookupError, TypeError, ValueError):
        sys.exit("error: TF_CONFIG gives this task no address; run this as the PS role of a TFJob")
    cpu_only = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    server = tf.distribute.Server(cluster, role, index, protocol="grpc", config=cpu_only)
    print(f"{role} {index} is serving at {address}", flush=True)
    server.join()


if __name__ == "__main__":
    main()
