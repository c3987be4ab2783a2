"""A package index on loopback, with tiny wheels, that counts what it is asked for."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Builds nothing: it hands pip a wheel that points at the project's src folder.
EDITABLE_BACK_END = """
import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    name = "project-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("project.pth", os.path.abspath("src"))
        about = "project-1.dist-info/"
        wheel.writestr(about + "METADATA", "Metadata-Version: 2.1\\nName: project\\nVersion: 1")
        wheel.writestr(about + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(about + "RECORD", "")
    return name
"""


def wheel_of(name, version, code="", program=None):
    """A module with a VERSION, and a command of its name that prints it, or is `program`."""
    about = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VERSION = {version}\ndef main(): print('{name}', VERSION)\n{code}",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if program:
        files[f"{name}-{version}.data/scripts/{name}"] = program.read_bytes()
    else:
        files[f"{about}/entry_points.txt"] = f"[console_scripts]\n{name} = {name}:main\n"
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for path, text in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, text)
    return f"{name}-{version}-py3-none-any.whl", packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        index.requests.append(self.path)
        name = self.path.strip("/").split("/")[-1]
        links = [f'<a href="/{each}">{each}</a>' for each in index.wheels if f"{name}-" in each]
        if name in index.wheels:
            index.is_open.wait()
        body = index.wheels.get(name) or "".join(links).encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/zip" if name in index.wheels else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


class PackageIndex(ThreadingHTTPServer):
    """Clear `is_open` to hold up the download of wheels."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        wheels = [wheel_of("anchor", 1), wheel_of("anchor", 2), wheel_of("buoy", 1)]
        self.wheels = dict([*wheels, wheel_of("yard", 1, EDITABLE_BACK_END)])
        self.requests = []
        self.is_open = threading.Event()
        self.is_open.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """Tests kill its clients."""

    @property
    def downloads(self):
        return [path[1:].split("-py3")[0] for path in self.requests if path.endswith(".whl")]

    def close(self):
        self.is_open.set()
        self.shutdown()
        self.server_close()
