"""The parameter servers, as one worker sees them."""

from __future__ import annotations

import math
import mmap
import os
import socket
import threading
from typing import NamedTuple, Union

import numpy as np

from wherry.elastic.faults import LostError, crash_point
from wherry.elastic.wire import Channel, Message, bytes_of, dial

_PADDING = memoryview(bytes(4))
_WHOLE, _ROWS, _PRODUCT = range(3)


class Rows(NamedTuple):
    """The gradient of some rows of a tensor. An id may come more than once."""

    ids: np.ndarray
    values: np.ndarray


class Product(NamedTuple):
    """The gradient `left.T @ right`, for the shard to multiply out."""

    left: np.ndarray
    right: np.ndarray


Piece = Union[np.ndarray, Rows, Product]
# By the tensor's place in the model's description.
Push = dict[int, Piece]


def _dtype(tensor: Message) -> np.dtype:
    return np.dtype("int64" if tensor["role"] == "count" else "float32")


def _view(memory: mmap.mmap, tensor: Message) -> np.ndarray:
    flat = np.frombuffer(memory, _dtype(tensor), math.prod(tensor["shape"]), tensor["offset"])
    return flat.reshape(tensor["shape"])


def _connect(address: Message) -> socket.socket:
    """The unix socket can be reached only from the shard's own network namespace."""
    local = socket.socket(socket.AF_UNIX)
    if local.connect_ex("\0" + address["socket"]) == 0:
        return local
    local.close()
    try:
        return dial(address["host"], address["port"])
    except OSError as error:
        print(f"cannot reach a parameter server at {address['host']}:{address['port']}: {error}")
        raise LostError from error


class _Shard:
    def __init__(self, index: int, invitation: Message, master: Channel) -> None:
        connection = _connect(invitation["shards"][index])
        self.channel = Channel(connection, master)
        self.stamp = 0
        self.channel.greet(session=invitation["session"], generation=invitation["generation"])
        descriptors: list[int] = []
        self.channel.receive(descriptors)
        size = invitation["model"]["bytes"][index]
        shared = [mmap.mmap(descriptor, size) for descriptor in descriptors]
        for descriptor in descriptors:
            os.close(descriptor)
        self.is_near = connection.family == socket.AF_UNIX
        self.weights = shared[0] if self.is_near else mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        self.slot = shared[1] if self.is_near else None


class Shards:
    """`weights` has an array for each tensor but a table, which stays in place. Beside its shard it
    is the shard's own memory, and changes as others push. Nobody may write to it."""

    def __init__(self, invitation: Message, master: Channel) -> None:
        self._tensors: list[Message] = invitation["model"]["tensors"]
        self._shards = [_Shard(i, invitation, master) for i in range(len(invitation["shards"]))]
        self._slots: dict[int, np.ndarray] = {}
        # A framework may look rows up from several threads.
        self._lookup_lock = threading.Lock()
        self.is_lost = False
        self.weights: dict[int, np.ndarray] = {}
        for index, tensor in enumerate(self._tensors):
            if tensor["role"] != "table":
                shard = self._shards[tensor["shard"]]
                self.weights[index] = _view(shard.weights, tensor)
                if shard.slot is not None:
                    self._slots[index] = _view(shard.slot, tensor)

    def describe_route(self) -> str:
        ways = {"shared memory" if shard.is_near else "TCP" for shard in self._shards}
        return " and ".join(sorted(ways))

    def close(self) -> None:
        for shard in self._shards:
            shard.channel.close()

    def pull(self, sequence: int) -> None:
        """Returns once the weights have had the master's first `sequence` orders."""
        for shard in self._shards:
            shard.channel.send({"op": "pull", "sequence": sequence, "since": shard.stamp})
        for shard in self._shards:
            reply = shard.channel.receive()
            shard.stamp = reply.get("stamp", 0)
            for index, rows in reply.get("changes", ()):
                weights = self.weights[index]
                if rows < 0:
                    shard.channel.read_into(weights)
                else:
                    ids = shard.channel.read((rows,), np.int64)
                    weights[ids] = shard.channel.read((rows, *weights.shape[1:]), np.float32)

    def _split(self, ids: np.ndarray) -> list[np.ndarray | slice]:
        """Which of `ids` each shard has."""
        if len(self._shards) == 1:
            return [slice(None)]
        owners = ids % len(self._shards)
        return [np.flatnonzero(owners == index) for index in range(len(self._shards))]

    def _pieces(self, push: Push) -> list[list[tuple[int, Piece]]]:
        pieces: list[list[tuple[int, Piece]]] = [[] for _ in self._shards]
        for index, given in push.items():
            tensor = self._tensors[index]
            if isinstance(given, Rows) and tensor["role"] == "table":
                for mine, part in zip(pieces, self._split(given.ids)):
                    mine.append((index, Rows(given.ids[part], given.values[part])))
            else:
                pieces[tensor["shard"]].append((index, given))
        return pieces

    def _pack(self, pieces: list[tuple[int, Piece]]) -> list[memoryview]:
        triples: list[int] = []
        arrays: list[tuple[np.ndarray, np.dtype]] = []
        for index, given in pieces:
            if isinstance(given, Rows):
                triples += (index, _ROWS, len(given.ids))
                arrays += ((given.ids, np.int64), (given.values, np.float32))
            elif isinstance(given, Product):
                triples += (index, _PRODUCT, len(given.left))
                arrays += ((given.left, np.float32), (given.right, np.float32))
            elif index in self._slots:
                triples += (index, _WHOLE, 0)
                self._slots[index][...] = given
                crash_point("worker-mid-push")
            else:
                triples += (index, _WHOLE, 0)
                arrays.append((given, _dtype(self._tensors[index])))
        parts = [bytes_of(np.array(triples, np.int64))]
        for array, dtype in arrays:
            parts.append(bytes_of(np.ascontiguousarray(array, dtype)))
            if len(parts[-1]) % 8:
                parts.append(_PADDING)
        return parts

    def push(self, push: Push) -> None:
        """The shards hold it, and apply it only if the master accepts the commit that follows."""
        for shard, pieces in zip(self._shards, self._pieces(push)):
            parts = self._pack(pieces)
            shard.channel.send({"op": "push", "pieces": len(pieces)}, parts)
            if shard is self._shards[0]:
                crash_point("worker-between-shards")
        for shard in self._shards:
            shard.channel.receive()

    def look_up(self, table: int, ids: np.ndarray, only_known: bool) -> np.ndarray:
        """With `only_known`, rows that training has not touched are zeros."""
        ids = np.ascontiguousarray(ids, np.int64)
        width = self._tensors[table]["shape"][0]
        rows = np.empty((len(ids), width), np.float32)
        parts = self._split(ids)
        request = {"op": "lookup", "table": table, "known": only_known}
        with self._lookup_lock:
            # A framework may wrap the error in one of its own.
            was_lost, self.is_lost = self.is_lost, True
            if was_lost:
                raise LostError
            for shard, part in zip(self._shards, parts):
                shard.channel.send(request, [bytes_of(ids[part])])
            for shard, part in zip(self._shards, parts):
                count = shard.channel.receive()["rows"]
                rows[part] = shard.channel.read((count, width), np.float32)
            self.is_lost = False
        return rows

    def whole_table(self, table: int) -> Rows:
        """Sorted by id."""
        width = self._tensors[table]["shape"][0]
        ids, values = [], []
        for shard in self._shards:
            shard.channel.send({"op": "lookup", "table": table, "all": True})
            count = shard.channel.receive()["rows"]
            ids.append(shard.channel.read((count,), np.int64))
            values.append(shard.channel.read((count, width), np.float32))
        order = np.argsort(np.concatenate(ids))
        return Rows(np.concatenate(ids)[order], np.concatenate(values)[order])
