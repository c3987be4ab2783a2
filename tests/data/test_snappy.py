import ctypes
import mmap
import random
import subprocess

import pytest
from record_files import SNAPPY_START, chunk, frame, masked_crc, read_all, refusal, varint

from wherry.data import native


def random_block(rng):
    """A raw Snappy block that uses every kind of element, and what it stands for."""
    plain, elements = bytearray(), bytearray()
    for _ in range(rng.randrange(1, 30)):
        kind = rng.randrange(4) if plain else 0
        if kind == 0:
            text = rng.randbytes(rng.choice([1, 2, 7, 8, 9, 60, 61, 200]))
            extra = rng.randint(0 if len(text) <= 60 else 1, 4)
            length = (len(text) - 1).to_bytes(extra, "little") if extra else b""
            elements += bytes([(59 + extra if extra else len(text) - 1) << 2]) + length + text
            plain += text
            continue
        distance = rng.randint(1, min(len(plain), rng.choice([9, 2047])))
        size = rng.randint(4, 11) if kind == 1 else rng.randint(1, 64)
        if kind == 1:
            elements += bytes([distance >> 8 << 5 | size - 4 << 2 | 1, distance & 255])
        else:
            elements += bytes([size - 1 << 2 | kind]) + distance.to_bytes(2 * kind - 2, "little")
        for _ in range(size):
            plain.append(plain[-distance])
    return varint(len(plain)) + elements, bytes(plain)


def test_the_checksum_is_crc32c():
    crc = 0xE3069283  # the published check value
    assert native.checksum(b"123456789") == ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32
    for size in range(40):
        data = random.Random(size).randbytes(size)
        assert native.checksum(data).to_bytes(4, "little") == masked_crc(data)


def test_random_blocks_unpack():
    rng = random.Random(1)
    for _ in range(500):
        block, plain = random_block(rng)
        stream = SNAPPY_START + frame(0, masked_crc(plain) + block)
        assert native.unpack_snappy(stream, len(plain)) == (plain, len(stream), None)
        assert native.unpack_snappy(stream, len(plain) - 1) == (b"", len(SNAPPY_START), None)


class Fenced:
    """Memory between two pages that crash the process when they are touched."""

    SIZE = 16 * mmap.PAGESIZE

    def __init__(self):
        self.memory = mmap.mmap(-1, self.SIZE + 2 * mmap.PAGESIZE)
        self.start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory)) + mmap.PAGESIZE
        for page in (self.start - mmap.PAGESIZE, self.start + self.SIZE):
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page), mmap.PAGESIZE, 0) == 0

    def span(self, size, at_end):
        return ctypes.c_void_p(self.start + at_end * (self.SIZE - size)), ctypes.c_size_t(size)


def test_damaged_blocks_stay_in_bounds_and_never_give_wrong_bytes(library):
    unpack = ctypes.CDLL(str(library)).records_unpack_snappy
    rng, source, target, faults = random.Random(2), Fenced(), Fenced(), set()
    progress = (ctypes.c_uint64 * 2)()
    for _ in range(150):
        block, plain = random_block(rng)
        for _ in range(40):
            damaged = bytearray(block[: rng.choice([None, None, rng.randint(1, len(block))])])
            for _ in range(rng.randrange(3)):
                damaged[rng.randrange(len(damaged))] = rng.randrange(256)
            stream = frame(0, masked_crc(plain) + damaged)
            given, room = source.span(len(stream), True), target.span(len(plain), rng.randrange(2))
            ctypes.memmove(given[0], stream, len(stream))
            faults.add(unpack(*given, *room, progress))
            assert ctypes.string_at(room[0], progress[1]) in (b"", plain)
    assert faults == {0, 1, 2}


def test_the_library_needs_no_other(library):
    listing = subprocess.check_output(["readelf", "-W", "-d", "--dyn-syms", library], text=True)
    assert "records_checksum" in listing
    assert "NEEDED" not in listing
    assert not [line for line in listing.splitlines() if " UND " in line and "LOCAL" not in line]


@pytest.fixture
def no_library(monkeypatch, tmp_path):
    monkeypatch.setattr(native, "LIBRARY", tmp_path / "missing.so")
    native._library.cache_clear()


def test_only_snappy_misses_the_library(no_library, tmp_path):
    (tmp_path / "others").write_bytes(chunk([b"a"], 0) + chunk([b"b"], 2))
    (tmp_path / "snappy").write_bytes(chunk([b"c"], 1))
    assert read_all(tmp_path / "others") == [b"a", b"b"]
    assert "wherry carry python" in refusal(tmp_path / "snappy")
