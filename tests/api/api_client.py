"""A plain client of any Kubernetes API server."""

import base64
import json
from pathlib import Path

import requests
import yaml

JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
HOLD = "example.com/hold"


def config_map(name, data=None, **metadata):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, **metadata},
        "data": data or {"a": "1"},
    }


def service(name):
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {
            "clusterIP": "None",
            "selector": {"x": "old"},
            "ports": [{"name": "first", "port": 1000}],
        },
    }


def version(item):
    return item["metadata"]["resourceVersion"]


def names(listed):
    return [item["metadata"]["name"] for item in listed["items"]]


class Watch:
    def __init__(self, response):
        self.lines = response.iter_lines(chunk_size=None)

    def __iter__(self):
        return self

    def __next__(self):
        return json.loads(next(self.lines))

    def take(self, count):
        """The next events, each as its type and its object's name."""
        events = [next(self) for _ in range(count)]
        return [(event["type"], event["object"]["metadata"]["name"]) for event in events]


class Api:
    """A path that does not start with / is in the core group, in `namespace`."""

    def __init__(self, url, authority, token=None, certificate=None, namespace="default"):
        self.url = url
        self.namespace = namespace
        self.streams = []
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.verify = authority
        self.http.cert = certificate
        if token:
            self.http.headers["Authorization"] = f"Bearer {token}"

    @classmethod
    def from_kubeconfig(cls, path, scratch, namespace="default"):
        """Uses the current context. Inline certificates are written to the folder `scratch`."""
        config = yaml.safe_load(Path(path).read_text())

        def entry(kind, name):
            return next(each[kind] for each in config[f"{kind}s"] if each["name"] == name)

        def file_of(holder, key):
            if f"{key}-data" not in holder:
                return holder.get(key) and str(Path(path).parent / holder[key])
            (scratch / key).write_bytes(base64.b64decode(holder[f"{key}-data"]))
            return str(scratch / key)

        context = entry("context", config["current-context"])
        cluster, user = entry("cluster", context["cluster"]), entry("user", context["user"])
        pair = file_of(user, "client-certificate"), file_of(user, "client-key")
        authority = file_of(cluster, "certificate-authority")
        certificate = pair if all(pair) else None
        return cls(cluster["server"], authority, user.get("token"), certificate, namespace)

    def send(self, method, path, body=None, headers=None, raw=None, stream=False, **query):
        if not path.startswith("/"):
            path = f"/api/v1/namespaces/{self.namespace}/{path}"
        return self.http.request(
            method,
            self.url + path,
            params=query,
            json=body,
            data=raw,
            headers=headers,
            stream=stream,
            timeout=30,
        )

    def expect(self, codes, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.status_code in codes, f"{response.status_code}: {response.text[:2000]}"
        return response.json()

    def refusal(self, method, path, body=None, **options):
        """The code and the reason of a request that must fail with a Status."""
        response = self.send(method, path, body, **options)
        status = response.json()
        assert (status["kind"], status.get("status")) == ("Status", "Failure"), status
        assert status["code"] == response.status_code
        assert status["message"]
        return status["code"], status.get("reason")

    def get(self, path, **options):
        return self.expect([200], "GET", path, **options)

    def exists(self, path):
        return self.expect([200, 404], "GET", path)["kind"] != "Status"

    def create(self, path, body, **options):
        return self.expect([201], "POST", path, body, **options)

    def update(self, path, body, **options):
        return self.expect([200], "PUT", path, body, **options)

    def patch(self, path, body, kind=MERGE_PATCH, **options):
        return self.expect([200], "PATCH", path, body, headers={"Content-Type": kind}, **options)

    def delete(self, path, body=None, **options):
        return self.expect([200, 202], "DELETE", path, body, **options)

    def watch(self, path, **options):
        response = self.send("GET", path, stream=True, watch="true", **options)
        self.streams.append(response)
        assert response.status_code == 200, response.text
        return Watch(response)

    def close(self):
        for stream in self.streams:
            stream.close()
        self.http.close()
