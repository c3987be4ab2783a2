"""A browser's part in using a notebook. The benchmark uses this too."""

import json
import uuid

import requests
import websocket


def notebook(name, annotations=None, pod=None, **container):
    containers = [{"name": "main", "image": "host", **container}]
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "Notebook",
        "metadata": {"name": name, "annotations": annotations or {}},
        "spec": {"template": {"spec": {"containers": containers, **(pod or {})}}},
    }


def jupyter_settings(folder):
    """Variables that keep Jupyter in `folder`, and off the network."""
    (folder / "jupyter").mkdir(parents=True, exist_ok=True)
    settings = {
        "LabApp": {"extension_manager": "readonly", "news_url": None},
        "ServerApp": {
            "terminado_settings": {"shell_command": ["/bin/sh"]},
            # A socket that a test is not reading answers no pings.
            "tornado_settings": {"ws_ping_interval": 0},
            "jpserver_extensions": {"jupyter_lsp": False},
        },
    }
    (folder / "jupyter" / "jupyter_server_config.json").write_text(json.dumps(settings))
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return dict.fromkeys(names, str(folder / "jupyter"))


class Browser(requests.Session):
    def __init__(self, link):
        super().__init__()
        self.trust_env = False
        self.base = link.strip().partition("?")[0]
        self.origin = "/".join(self.base.split("/")[:3])
        self.arrival = super().request("GET", link.strip(), allow_redirects=False, timeout=60)

    def request(self, method, url, **options):
        return super().request(method, self.base + url, timeout=60, **options)

    def cookie(self):
        return "; ".join(f"{cookie.name}={cookie.value}" for cookie in self.cookies)

    def socket(self, path, **options):
        options = {"origin": self.origin, "cookie": self.cookie(), "timeout": 90} | options
        url = "ws" + self.base.removeprefix("http") + path
        return websocket.create_connection(url, http_no_proxy=["*"], **options)

    def kernel(self, **options):
        made = self.post("api/kernels", json={}).json()
        return Kernel(self.socket(f"api/kernels/{made['id']}/channels", **options))

    def terminal(self):
        name = self.post("api/terminals", json={}).json()["name"]
        return Terminal(self.socket(f"terminals/websocket/{name}"))


class Kernel:
    def __init__(self, socket):
        self.socket = socket

    def send(self, code):
        header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"}
        content = {"code": code, "silent": False}
        empty = {"parent_header": {}, "metadata": {}}
        self.socket.send(
            json.dumps({"header": header, "content": content, "channel": "shell", **empty})
        )
        return header["msg_id"]

    def run(self, code):
        """Returns what it printed."""
        sent, printed = self.send(code), ""
        while True:
            message = json.loads(self.socket.recv())
            content = message["content"]
            if message["parent_header"].get("msg_id") != sent:
                continue
            assert message["msg_type"] != "error", content
            printed += content["text"] if content.get("name") == "stdout" else ""
            if content.get("execution_state") == "idle":
                return printed


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def run(self, line, expected):
        self.socket.send(json.dumps(["stdin", line + "\n"]))
        shown = ""
        while expected not in shown:
            kind, text = json.loads(self.socket.recv())[:2]
            shown += text if kind == "stdout" else ""
