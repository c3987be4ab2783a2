"""Stands in for a user's server: tells what it was sent, and tries what it should not."""

import hashlib
import json
import os
import socketserver
from http.server import BaseHTTPRequestHandler

BLOCK = bytes(1 << 20)


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 0.5  # for a second request, which must never come

    def log_message(self, *_):
        pass

    def send_blocks(self, count):
        self.send_response(200)
        self.send_header("Content-Length", count * len(BLOCK))
        self.end_headers()
        self.connection.settimeout(None)
        for _ in range(count):
            self.wfile.write(BLOCK)

    def do_GET(self):
        if self.path.endswith("/junk"):
            self.wfile.write(b"junk\r\n\r\n")
        elif "/blocks/" in self.path:
            self.send_blocks(int(self.path.rpartition("/")[2]))
        else:
            self.do_PUT()

    def do_PUT(self):
        self.connection.settimeout(None)
        left, digest = int(self.headers.get("Content-Length", 0)), hashlib.sha256()
        while left and (block := self.rfile.read(min(left, len(BLOCK)))):
            left -= len(block)
            digest.update(block)
        seen = {"path": self.path, "headers": dict(self.headers), "digest": digest.hexdigest()}
        body = json.dumps(seen | {"prefix": os.environ["NB_PREFIX"]}).encode()
        self.send_response(200)
        for cookie in ("wherry_login=planted", "=wherry_login=planted", "own=kept"):
            self.send_header("Set-Cookie", cookie)
        self.send_header("Service-Worker-Allowed", "/")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)
        self.connection.settimeout(self.timeout)


os.chdir(os.path.dirname(os.environ["WHERRY_SOCKET"]))
name = os.path.basename(os.environ["WHERRY_SOCKET"])
socketserver.ThreadingUnixStreamServer(name, Echo).serve_forever()
