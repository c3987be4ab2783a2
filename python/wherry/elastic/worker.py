"""An elastic worker: `python -m wherry.elastic.worker`. It does as the master says."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import itertools
import logging
import os
import platform
import signal
import sys
import time
import traceback
from typing import NoReturn

import numpy as np

from wherry.data import DataError
from wherry.elastic.faults import FinishedError, LostError, RefusedError, watchdog
from wherry.elastic.shards import Shards
from wherry.elastic.tasks import Tasks
from wherry.elastic.wire import Channel, Message, bytes_of, dial

_QUICK_ATTEMPTS = 100
_LONGEST_TRACEBACK = 12_000


def _dial_master() -> Channel:
    host, _, port = os.environ["WHERRY_MASTER"].rpartition(":")
    for attempt in itertools.count():
        watchdog.feed()
        try:
            return Channel(dial(host.strip("[]"), int(port)))
        except OSError as error:
            if attempt == _QUICK_ATTEMPTS:
                print(f"the master at {host}:{port} does not answer: {error}; still trying")
        time.sleep(0.05 if attempt < _QUICK_ATTEMPTS else 0.5)
    raise AssertionError


def _printable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()


def _describe_failure(error: BaseException) -> Message:
    if isinstance(error, (RefusedError, DataError)):
        return {"fatal": True, "reason": _printable(str(error))}
    trace = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    if len(trace) > _LONGEST_TRACEBACK:
        half = _LONGEST_TRACEBACK // 2
        trace = f"{trace[:half]}\n  ...\n{trace[-half:]}"
    first_line = next(filter(str.strip, str(error).splitlines()), "")[:300]
    reason = f"{type(error).__name__}: {first_line}"
    return {"reason": _printable(reason), "traceback": _printable(trace)}


class Worker:
    def __init__(self) -> None:
        self._tasks: Tasks | None = None
        self._shards: Shards | None = None

    def _carry_out(
        self, tasks: Tasks, order: Message, master: Channel
    ) -> tuple[Message, np.ndarray]:
        """Returns the result, and the numbers that go with it."""
        numbers = master.read((master.payload_bytes // 8,), np.float64)
        result: Message = {}
        op = order["op"]
        if op == "survey":
            result = tasks.survey()
        elif op == "join":
            tasks.join(order, master)
            self._shards = tasks.shards
        elif op == "initialize":
            tasks.initialize()
        elif op == "train":
            tasks.train(order, master)
        else:
            tasks.shards.pull(order["sequence"])
            if op == "evaluate":
                return result, tasks.evaluate(order)
            if op == "summarize":
                result = tasks.summarize(order, numbers)
            else:
                {"rehearse": tasks.rehearse, "predict": tasks.predict, "export": tasks.export}[op](
                    order
                )
        return result, np.empty(0)

    def _set_up(self, welcome: Message) -> Tasks:
        settings = welcome["settings"]
        watchdog.seconds = settings.get("stallSeconds", 1800)
        watchdog.feed()
        logging.basicConfig(level=settings.get("logLevel", "INFO").upper(), format="%(message)s")
        logging.getLogger("tensorflow").addFilter(lambda line: line.levelno > logging.INFO)
        return Tasks(settings, welcome["job"])

    def _serve(self, master: Channel) -> NoReturn:
        master.greet(role="worker", index=int(os.environ["WHERRY_INDEX"]))
        welcome = master.receive()
        self._tasks = self._tasks or self._set_up(welcome)
        master.send({"op": "next"})
        while True:
            result, numbers = self._carry_out(self._tasks, master.receive(), master)
            master.send({"op": "next", "result": result}, [bytes_of(numbers)])

    def _attempt(self, master: Channel) -> int | None:
        """The exit status, or None to join again."""
        try:
            self._serve(master)
        except FinishedError:
            return 0
        except BaseException as error:
            if isinstance(error, LostError) or (self._shards and self._shards.is_lost):
                return self._read_last_words(master)
            failure = _describe_failure(error)
        print(failure.get("traceback") or f"error: {failure['reason']}", file=sys.stderr)
        with contextlib.suppress(LostError):
            master.send({"op": "failed", **failure})
        return 1

    @staticmethod
    def _read_last_words(master: Channel) -> int | None:
        try:
            while master.has_news():
                master.receive()
                master.read((master.payload_bytes,), np.uint8)
        except FinishedError:
            return 0
        except LostError:
            pass
        return None

    def run(self) -> int:
        while True:
            master = _dial_master()
            status = self._attempt(master)
            if status is not None:
                return status
            master.close()
            if self._shards:
                self._shards.close()
                self._shards = None
            time.sleep(0.05)


def _keep_freed_memory() -> None:
    """glibc would return each step's large gradients to the kernel, and fault them in again."""
    trim_threshold, most_mappings, most_arenas = -1, -4, -8
    with contextlib.suppress(AttributeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(most_mappings, 0)
        mallopt(most_arenas, 1)
        mallopt(trim_threshold, 1 << 30)


def main() -> NoReturn:
    _keep_freed_memory()
    faulthandler.enable()
    # A worker holds nothing that could be lost, so it ends at once, and is not blamed for it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if os.getpid() == 1:
        signal.signal(signal.SIGTERM, lambda number, frame: os._exit(128 + number))
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")
    # TensorFlow leaves oneDNN off on some processors, where a dense layer then takes twice as long.
    if platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    status = Worker().run()
    sys.stdout.flush()
    sys.stderr.flush()
    # An input pipeline's threads may never end.
    os._exit(status)


if __name__ == "__main__":
    main()
