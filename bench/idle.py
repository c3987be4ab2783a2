"""What a server and a shim cost while nothing happens."""

import time
from pathlib import Path

import psutil
from measure import installation, report, status_field

SETTLING_SECONDS = 20  # GLib's idle threads end after 15
WATCHED_SECONDS = 30


def wake_ups(pid: int) -> int:
    threads = [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]
    kinds = ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
    return sum(status_field(thread, kind) for thread in threads for kind in kinds)


def main() -> None:
    with installation() as site:
        site.wherry("run", "--workers", "2", "--", "true")
        site.wherry("run", "-d", "--", "sleep", "9999")
        server = site.server_pid()
        time.sleep(SETTLING_SECONDS)
        (shim,) = (child.pid for child in psutil.Process(server).children())
        before = wake_ups(server), wake_ups(shim)
        time.sleep(WATCHED_SECONDS)
        woke = wake_ups(server) - before[0], wake_ups(shim) - before[1]
        resident = status_field(server, "VmRSS")
        own = status_field(server, "RssAnon")
        kinds = ("Private_Clean", "Private_Dirty")
        private = sum(status_field(shim, kind, "smaps_rollup") for kind in kinds)
    report("idle server, MiB resident", f"{own} KiB of it is its own", resident / 1024, most=15)
    report("shim, KiB private", "its program included", private, most=300)
    report(f"server's wake-ups in {WATCHED_SECONDS} s", f"the shim's: {woke[1]}", woke[0], most=0.5)


if __name__ == "__main__":
    main()
