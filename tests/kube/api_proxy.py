"""Stands between Wherry and the real API server, to count its requests and to spoil some."""

import base64
import contextlib
import http.client
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import yaml


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def begin(self, status, **headers):
        self.send_response(status)
        for name, value in {"Transfer-Encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def relay(self, proxy, body):
        upstream = http.client.HTTPSConnection(proxy.upstream, context=proxy.tls)
        with contextlib.closing(upstream):
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            proxy.requests.append((self.command, self.path, reply.status))
            self.begin(reply.status)
            generation = proxy.generation
            while line := reply.readline():
                if "watch=true" in self.path:
                    proxy.watches_flow.wait()
                    if generation != proxy.generation:
                        expired = {"kind": "Status", "code": 410, "reason": "Expired"}
                        event = {"type": "ERROR", "object": expired}
                        self.send_chunk(json.dumps(event).encode() + b"\n")
                        break
                self.send_chunk(line)

    def serve(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if proxy.throttles(self.command, self.path):
                proxy.requests.append((self.command, self.path, 429))
                self.begin(429, **{"Retry-After": "1"})
            elif answer := proxy.answers(self.path):
                self.begin(answer[0])
                self.send_chunk(answer[1].encode())
            else:
                self.relay(proxy, body)
            self.send_chunk(b"")
        except (OSError, http.client.HTTPException):
            self.close_connection = True

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve


class ApiProxy:
    def __init__(self, kubeconfig, path):
        config = yaml.safe_load(kubeconfig.read_text())
        entry = config["clusters"][0]["cluster"]
        self.upstream = urlsplit(entry["server"]).netloc
        authority = base64.b64decode(entry["certificate-authority-data"]).decode()
        self.tls = ssl.create_default_context(cadata=authority)
        self.requests = []
        self.throttles = lambda method, path: False
        self.answers = lambda path: None  # or a status and a body, in place of the cluster's
        self.generation = 0
        self.watches_flow = threading.Event()
        self.watches_flow.set()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server.request_queue_size = 128
        self.server.server_bind()
        self.server.server_activate()
        self.server.proxy = self
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self.server.server_port}"}
        path.write_text(yaml.safe_dump(config))
        self.kubeconfig = path

    def expire_watches(self):
        """What the open watches have yet to tell is lost, and they end with 410."""
        self.generation += 1
        self.watches_flow.set()

    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def close(self):
        self.watches_flow.set()
        self.server.shutdown()
        self.server.server_close()
