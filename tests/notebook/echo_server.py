"""Stands in for a user's server: tells what it was sent, and tries what it should not."""

import hashlib
import json
import os
import socketserver
from http.server import BaseHTTPRequestHandler

BLOCK = bytes(1 << 20)
SECOND_REQUEST_SECONDS = 0.5  # it must never come

PAST, FUTURE = "2001-01-01T00:00:00Z", "2999-01-01T00:00:00Z"
IDLE = {
    "status": {"last_activity": PAST},
    "terminals": [{"last_activity": PAST}],
    "kernels": [{"execution_state": "idle", "last_activity": PAST}],
}
# What the culler is told each time that it asks, before all is idle.
ACTIVITIES = [
    {"kernels": [{"execution_state": "busy", "last_activity": PAST}]},
    {"terminals": [{"last_activity": FUTURE}]},
]


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def send_blocks(self, count):
        self.send_response(200)
        self.send_header("Content-Length", count * len(BLOCK))
        self.end_headers()
        for _ in range(count):
            self.wfile.write(BLOCK)

    def send_activity(self, topic):
        activity = ACTIVITIES[0] if ACTIVITIES else {}
        if topic == "kernels":
            print(next(iter(activity), "idle"), flush=True)
            del ACTIVITIES[:1]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps((IDLE | activity)[topic]).encode())

    def do_GET(self):
        if self.path.endswith("/junk"):
            self.wfile.write(b"junk\r\n\r\n")
        elif self.path.endswith("?no_track_activity=1"):
            self.send_activity(self.path.partition("?")[0].rpartition("/")[2])
        elif "/blocks/" in self.path:
            self.send_blocks(int(self.path.rpartition("/")[2]))
        else:
            self.do_PUT()

    def do_PUT(self):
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
        self.connection.settimeout(SECOND_REQUEST_SECONDS)


os.chdir(os.path.dirname(os.environ["WHERRY_SOCKET"]))
name = os.path.basename(os.environ["WHERRY_SOCKET"])
socketserver.ThreadingUnixStreamServer(name, Echo).serve_forever()
