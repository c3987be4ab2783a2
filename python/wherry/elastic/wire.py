"""Messages to the master and the shards, framed as in src/trainer/link.h."""

from __future__ import annotations

import json
import os
import select
import socket
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from wherry.elastic.faults import FinishedError, LostError, RefusedError, watchdog

PROTOCOL = 1
Message = dict[str, Any]

_LENGTHS = struct.Struct("<IQ")
_MOST_BUFFERS = 512
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode


def bytes_of(array: np.ndarray) -> memoryview:
    """Shares the memory of an array that is contiguous."""
    return memoryview(array.reshape(-1).view(np.uint8))


def dial(host: str, port: int) -> socket.socket:
    connection = socket.create_connection((host, port), timeout=3)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A machine that vanishes closes nothing.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 10)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 5)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 60_000)
    return connection


class Channel:
    """Raises LostError when it ends, or when `master` does while this one is being waited for."""

    def __init__(self, connection: socket.socket, master: Channel | None = None) -> None:
        self._socket = connection
        self._master = master
        self.payload_bytes = 0
        # The kernel's own time limits cost no system call of their own, as Python's would.
        connection.settimeout(None)
        for option in socket.SO_RCVTIMEO, socket.SO_SNDTIMEO:
            connection.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", 0, 250_000))

    def close(self) -> None:
        self._socket.close()

    def has_news(self) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))

    def _keep_waiting(self) -> None:
        watchdog.feed()
        # The master speaks unasked only to end the job or the generation.
        if self._master and self._master.has_news():
            raise LostError

    def greet(self, **fields: object) -> None:
        self.send({"token": os.environ["WHERRY_TOKEN"], "protocol": PROTOCOL, **fields})

    def send(self, message: Message, parts: Sequence[memoryview] = ()) -> None:
        text = _encode(message).encode()
        left = [memoryview(_LENGTHS.pack(len(text), sum(map(len, parts))) + text), *parts]
        first = 0
        while first < len(left):
            try:
                sent = self._socket.sendmsg(left[first : first + _MOST_BUFFERS])
            except BlockingIOError:
                self._keep_waiting()
                continue
            except OSError as error:
                raise LostError from error
            while first < len(left) and sent >= len(left[first]):
                sent -= len(left[first])
                first += 1
            if sent:
                left[first] = left[first][sent:]

    def _fill(self, room: memoryview, descriptors: list[int] | None = None) -> None:
        while len(room):
            try:
                if descriptors is None:
                    count = self._socket.recv_into(room, 0, socket.MSG_WAITALL)
                else:
                    data, given, _, _ = socket.recv_fds(self._socket, len(room), 2)
                    descriptors.extend(given)
                    count = len(data)
                    room[:count] = data
            except BlockingIOError:
                self._keep_waiting()
                continue
            except OSError as error:
                raise LostError from error
            if not count:
                raise LostError
            room = room[count:]

    def receive(self, descriptors: list[int] | None = None) -> Message:
        """The caller then reads the whole payload, with `read` and `read_into`."""
        lengths = bytearray(_LENGTHS.size)
        self._fill(memoryview(lengths), descriptors)
        text_bytes, self.payload_bytes = _LENGTHS.unpack(lengths)
        text = bytearray(text_bytes)
        self._fill(memoryview(text))
        message: Message = {} if text_bytes == len("{}") else json.loads(text)
        if "refused" in message:
            raise RefusedError(message["refused"])
        if message.get("op") == "finish":
            raise FinishedError
        return message

    def read_into(self, array: np.ndarray) -> None:
        self._fill(bytes_of(array))

    def read(self, shape: tuple[int, ...], dtype: type) -> np.ndarray:
        array = np.empty(shape, dtype)
        self.read_into(array)
        return array
