"""JupyterLab through Wherry, beside one started by hand: its start, and a kernel's round trip."""

import functools
import socket
import subprocess
import sys
import time
from pathlib import Path

from measure import TOOLS, Installation, installation, medians, report, seconds

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from notebook_harness import Browser, jupyter_settings

STARTS, TRIPS, TOKEN = 7, 500, "benchmark"


def start_by_hand(wherry: Installation) -> tuple[subprocess.Popen[bytes], Browser]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    process = subprocess.Popen(
        [TOOLS / "jupyter", "lab", "--no-browser", "--allow-root", f"--port={port}"],
        env=wherry.env | {"JUPYTER_TOKEN": TOKEN},
        cwd=wherry.folder,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with socket.socket() as knock:
            if knock.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.01)
    browser = Browser(f"http://127.0.0.1:{port}/?token={TOKEN}")
    browser.headers["Authorization"] = f"token {TOKEN}"
    browser.get("lab").raise_for_status()
    return process, browser


def start_in_wherry(wherry: Installation) -> Browser:
    browser = Browser(wherry.wherry("notebook", "lab"))
    browser.get("lab").raise_for_status()
    return browser


def time_by_hand(wherry: Installation) -> float:
    started = time.perf_counter()
    process, _ = start_by_hand(wherry)
    taken = time.perf_counter() - started
    process.terminate()
    process.wait()
    return taken


def time_in_wherry(wherry: Installation) -> float:
    taken = seconds(lambda: start_in_wherry(wherry))
    wherry.wherry("delete", "lab")
    return taken


def main() -> None:
    with installation() as wherry:
        wherry.env |= jupyter_settings(wherry.folder)
        wherry.server_pid()
        ours, theirs = medians(STARTS, lambda: time_in_wherry(wherry), lambda: time_by_hand(wherry))
        figures = f"{ours:.2f} s, and {theirs:.2f} s by hand"
        report("from create to JupyterLab's page", figures, ours / theirs, most=1.2)

        process, direct = start_by_hand(wherry)
        try:
            kernels = [
                start_in_wherry(wherry).kernel(),
                direct.kernel(header={"Authorization": f"token {TOKEN}"}),
            ]
            trips = [functools.partial(kernel.run, "pass") for kernel in kernels]
            ours, theirs = medians(TRIPS, *(functools.partial(seconds, trip) for trip in trips))
        finally:
            process.terminate()
            process.wait()
        figures = f"{ours * 1000:.2f} ms, and {theirs * 1000:.2f} ms direct"
        report("a kernel's round trip", figures, ours / theirs, most=1.2)


if __name__ == "__main__":
    main()
