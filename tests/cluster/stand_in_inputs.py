"""What the stand-in node fetches for a pod: its environment and the contents of its volumes."""

import base64
import math
import re
from fractions import Fraction
from pathlib import Path

UNITS = {"": 1, "m": Fraction(1, 1000), "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
UNITS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


class MissingError(Exception):
    """Something that the pod needs is not there yet."""


def expand(text, env):
    def replace(match):
        return "$" if match[0] == "$$" else env.get(match[1], match[0])

    return re.sub(r"\$\$|\$\(([^)]*)\)", replace, text)


def quantity(text):
    number, unit = re.fullmatch(r"([\d.]+(?:e\d+)?)(\w*)", text).groups()
    return Fraction(number) * UNITS[unit]


def field_of(pod, path):
    if match := re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", path):
        return pod.manifest["metadata"].get(match[1], {}).get(match[2], "")
    if path.startswith("status."):
        return pod.address if "podIP" in path else "127.0.0.1"
    section, key = path.split(".")
    value = pod.manifest[section].get(key, "")
    if isinstance(value, dict):
        return "\n".join(f'{name}="{text}"' for name, text in sorted(value.items()))
    return value


def resource_of(pod, container, reference):
    bound, name = reference["resource"].split(".", 1)
    unbounded = pod.node.capacity.get(name, "0") if bound == "limits" else "0"
    amount = quantity(container.get("resources", {}).get(bound, {}).get(name, unbounded))
    return str(math.ceil(amount / (quantity(reference.get("divisor", "1")) or 1)))


def data_of(pod, kind, reference):
    """The keys and bytes of a secret or a configmap."""
    name = reference.get("name") or reference["secretName"]
    found = pod.fetch(f"{kind}s/{name}")
    if found is None:
        if reference.get("optional"):
            return {}
        raise MissingError(f'{kind} "{name}" not found')
    encoded = found.get("data" if kind == "secret" else "binaryData", {})
    plain = {} if kind == "secret" else found.get("data", {})
    data = {key: base64.b64decode(text) for key, text in encoded.items()}
    return data | {key: text.encode() for key, text in plain.items()}


def value_from(pod, container, source):
    if "fieldRef" in source:
        return field_of(pod, source["fieldRef"]["fieldPath"])
    if "resourceFieldRef" in source:
        return resource_of(pod, container, source["resourceFieldRef"])
    [(field, reference)] = source.items()
    kind, key = field.removesuffix("KeyRef"), reference["key"]
    data = data_of(pod, kind.lower(), reference)
    if key not in data and not reference.get("optional"):
        owner = f"{kind[0].upper()}{kind[1:]} {pod.namespace}/{reference['name']}"
        raise MissingError(f"couldn't find key {key} in {owner}")
    return data[key].decode() if key in data else None


def environment_of(pod, container):
    env = {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(pod.node.client.port),
    }
    for source in container.get("envFrom", []):
        kind, field = ("secret", "secretRef")
        if field not in source:
            kind, field = ("configmap", "configMapRef")
        for key, value in data_of(pod, kind, source[field]).items():
            env[source.get("prefix", "") + key] = value.decode()
    for entry in container.get("env", []):
        if "valueFrom" not in entry:
            env[entry["name"]] = expand(entry.get("value", ""), env)
        elif (value := value_from(pod, container, entry["valueFrom"])) is not None:
            env[entry["name"]] = value
    return env


def token_of(pod, source):
    spec = {
        "audiences": [source["audience"]] if source.get("audience") else [],
        "expirationSeconds": source["expirationSeconds"],
        "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid},
    }
    account = pod.spec["serviceAccountName"]
    path = f"/api/v1/namespaces/{pod.namespace}/serviceaccounts/{account}/token"
    answer = pod.node.client.call("POST", path, {"spec": spec}, tolerate=[404, 409])
    if answer is None:
        raise MissingError(f'serviceaccounts "{account}" not found')
    return answer["status"]["token"].encode()


def files_of(pod, kind, source):
    """Yields the path, bytes and mode (or None) of each file in a volume of API data."""
    if kind == "projected":
        for part in source.get("sources", []):
            yield from files_of(pod, *next(iter(part.items())))
    elif kind == "serviceAccountToken":
        yield source["path"], token_of(pod, source), None
    elif kind == "downwardAPI":
        for item in source.get("items", []):
            text = value_from(pod, pod.spec["containers"][0], item)
            yield item["path"], text.encode(), item.get("mode")
    elif kind in ("secret", "configMap"):
        data = data_of(pod, kind.lower(), source)
        for item in source.get("items") or [{"key": key, "path": key} for key in data]:
            if item["key"] in data:
                yield item["path"], data[item["key"]], item.get("mode")
            elif not source.get("optional"):
                raise MissingError(f"references non-existent {kind} key: {item['key']}")
    else:
        raise MissingError(f"the stand-in node has no {kind} volumes")


def host_path(source):
    path = Path(source["path"])
    if source.get("type", "") in ("", "DirectoryOrCreate") and not path.exists():
        path.mkdir(parents=True, exist_ok=True)
    elif source.get("type") == "FileOrCreate" and not path.exists():
        path.touch()
    if not path.exists():
        raise MissingError(f"hostPath type check failed: {path} does not exist")
    return path


def claimed_path(pod, name):
    claim = pod.fetch(f"persistentvolumeclaims/{name}")
    if not claim or not claim["spec"].get("volumeName"):
        raise MissingError(f'persistentvolumeclaim "{name}" is not bound')
    volume = pod.node.client.call("GET", f"/api/v1/persistentvolumes/{claim['spec']['volumeName']}")
    return host_path(volume["spec"].get("hostPath") or volume["spec"]["local"])


def prepare_volume(pod, volume):
    """Returns the volume's path on this machine, and whether it is read-only."""
    [(kind, source)] = [(key, value) for key, value in volume.items() if key != "name"]
    if kind == "hostPath":
        return host_path(source), False
    if kind == "persistentVolumeClaim":
        return claimed_path(pod, source["claimName"]), source.get("readOnly", False)
    parent = pod.memory if source.get("medium") == "Memory" else pod.folder
    folder = parent / "volumes" / volume["name"]
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "emptyDir":
        return folder, False
    for path, data, mode in list(files_of(pod, kind, source)):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
        (folder / path).chmod(mode or source.get("defaultMode", 0o644))
    return folder, True
