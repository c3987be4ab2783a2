"""The administrator's client for the test cluster's own programs. Standard library only."""

import http.client
import json
import re
import ssl
import threading
import time
from pathlib import Path

RETRY_SECONDS = 0.5


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def timestamp():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class Client:
    """Every call outlasts a restart of the API server."""

    def __init__(self, folder):
        pki = Path(folder, "pki")
        self.port = int(re.search(r"API_PORT=(\d+)", Path(folder, "cluster.env").read_text())[1])
        self.tls = ssl.create_default_context(cafile=pki / "ca.crt")
        self.tls.load_cert_chain(pki / "admin.crt", pki / "admin.key")
        self.local = threading.local()

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=360)

    def call(self, method, path, body=None, tolerate=()):
        """Returns the answer, or None for a status in `tolerate`."""
        kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
        data = None if body is None else json.dumps(body).encode()
        if not hasattr(self.local, "connection"):
            self.local.connection = self.connect()
        connection = self.local.connection
        while True:
            try:
                connection.request(method, path, data, {"Content-Type": f"application/{kind}"})
                response = connection.getresponse()
                answer = response.read()
                if response.status < 300:
                    return json.loads(answer)
                if response.status in tolerate:
                    return None
                if response.status < 500 and response.status != 429:
                    raise ApiError(response.status, f"{method} {path}: {answer.decode()}")
            except (OSError, http.client.HTTPException):
                connection.close()
            time.sleep(RETRY_SECONDS)

    def follow(self, path, selector=""):
        """Yields (exists, object) for every object and every later change, for ever."""
        known = {}
        while True:
            listing = self.call("GET", f"{path}?fieldSelector={selector}")
            listed = {item["metadata"]["uid"]: item for item in listing["items"]}
            yield from ((False, item) for uid, item in known.items() if uid not in listed)
            yield from ((True, item) for item in listed.values())
            known = listed
            version = listing["metadata"]["resourceVersion"]
            query = f"watch=1&timeoutSeconds=300&resourceVersion={version}"
            for exists, item in self.watch(f"{path}?fieldSelector={selector}&{query}"):
                known[item["metadata"]["uid"]] = item
                if not exists:
                    del known[item["metadata"]["uid"]]
                yield exists, item
            time.sleep(RETRY_SECONDS)

    def watch(self, url):
        connection = self.connect()
        try:
            connection.request("GET", url)
            for line in connection.getresponse():
                event = json.loads(line)
                if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                    return
                yield event["type"] != "DELETED", event["object"]
        except (OSError, ValueError, http.client.HTTPException):
            return
        finally:
            connection.close()
