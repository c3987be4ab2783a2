"""The ways in which a worker's work ends early."""

from __future__ import annotations

import faulthandler
import os
import signal
import time


class RefusedError(Exception):
    """No worker could do better, so the job fails at once. The text names the cause and the fix."""


class LostError(Exception):
    """A connection has ended. The worker joins the job again."""


class FinishedError(Exception):
    """The job has succeeded."""


_crash_name, _, _crash_count = os.environ.get("WHERRY_CRASH", "").partition(":")
_passes = 0


def crash_point(name: str) -> None:
    """For tests of recovery: with WHERRY_CRASH=NAME:N, dies by SIGKILL the Nth time it is here."""
    global _passes
    if name == _crash_name:
        _passes += 1
        if _passes == int(_crash_count):
            print(f"crash point {name}", flush=True)
            os.kill(os.getpid(), signal.SIGKILL)


class Watchdog:
    """Prints every thread's stack and ends the process, unless it is fed now and then."""

    def __init__(self) -> None:
        self.seconds = 0
        self._fed = 0.0

    def feed(self) -> None:
        # Each call starts a thread, which is too dear for every minibatch.
        if self.seconds and time.monotonic() - self._fed > self.seconds / 10:
            self._fed = time.monotonic()
            faulthandler.dump_traceback_later(self.seconds * 1.1, exit=True)


watchdog = Watchdog()
