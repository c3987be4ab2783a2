import collections
import gzip
import os
import random
import struct
import tracemalloc
import zlib

import pytest
from record_files import (
    SNAPPY_START,
    chunk,
    chunk_around,
    frame,
    masked_crc,
    read_all,
    refusal,
    tfrecords,
)

from wherry.data import DataError, open_reader, parse_example, source

FORMATS = {
    "recordio": chunk,
    "recordio-snappy": lambda records: chunk(records, 1),
    "recordio-gzip": lambda records: chunk(records, 2),
    "tfrecord": tfrecords,
    "tfrecord-gzip": lambda records: gzip.compress(tfrecords(records), 1),
    "tfrecord-zlib": lambda records: zlib.compress(tfrecords(records), 1),
}
each_format = pytest.mark.parametrize("pack", FORMATS.values(), ids=FORMATS)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data"


@each_format
def test_any_range_reads_exactly(file, pack):
    rng = random.Random(1)
    sizes = [rng.choice([0, 0, 1, 5, 300, 3000]) for _ in range(600)]
    sizes[0], sizes[200], sizes[-1] = 0, 150_000, 0
    records = [rng.randbytes(size) for size in sizes]
    file.write_bytes(pack(records[:1]) + pack([]) + pack(records[1:450]) + pack(records[450:]))
    reader = open_reader(str(file), {})
    for _ in range(60):
        start, end = sorted(rng.choices(range(601), k=2))
        assert reader.read(str(file), start, end) == records[start:end]
    assert reader.shards() == [(str(file), 0, 600)]
    assert read_all(file) == records
    with pytest.raises(DataError, match="has 600 records"):
        reader.read(str(file), 590, 601)


@pytest.mark.parametrize("codec", range(3))
def test_a_task_reads_little_of_a_large_chunk(file, codec, monkeypatch):
    records = [random.Random(number).randbytes(1000) for number in range(1000 + 2500 * codec)]
    file.write_bytes(chunk(records, codec))
    reader, sizes, pread = open_reader(str(file), {}), [], os.pread
    reader.read(str(file), 0, 1)
    monkeypatch.setattr(os, "pread", lambda *call: sizes.append(call[1]) or pread(*call))
    assert reader.read(str(file), len(records) - 20, len(records) - 10) == records[-20:-10]
    assert 0 < sum(sizes) < file.stat().st_size / 4


def test_indexes_are_dropped_and_made_again(file, monkeypatch):
    monkeypatch.setattr(source, "CACHE_BYTES", 20_000)
    records = [b"%d" % number for number in range(1000)]
    file.write_bytes(b"".join(chunk([record]) for record in records))
    reader = open_reader(str(file), {})
    tracemalloc.start()
    assert all(reader.read(str(file), 0, 1000) == records for _ in range(2))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 200_000


@each_format
def test_any_damage_is_refused_or_harmless(file, pack):
    records = [b"first", b"", b"third" * 5]
    first = pack(records[:2])
    whole = first + pack(records[2:])
    tracemalloc.start()
    for at in range(len(whole)):
        flipped = whole[:at] + bytes([whole[at] ^ 0x82]) + whole[at + 1 :]
        for kind, data in (("flipped", flipped), ("cut", whole[:at])):
            path = file.with_name(f"{kind}-{at}")
            path.write_bytes(data)
            try:
                found = read_all(path)
            except DataError as error:
                assert str(path) in str(error)
                assert "byte" in str(error) or not data
            else:
                # A cut between two records or chunks leaves a valid file.
                assert found == records or data in (first, tfrecords(records[:1]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20


ONE = b"\x01\0\0\0a"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (chunk([b"abc"])[:-1] + b"x", "chunk at byte 25 does not match its checksum"),
        (chunk([b"abc"])[:-1], "chunk at byte 25 is cut off after 6 of 7 bytes"),
        (chunk([b"abc"])[:9], "chunk at byte 25 is cut off in its header"),
        (b"\0" * 30, "no RecordIO chunk starts at byte 25"),
        (chunk_around(ONE, 7, 1), "unknown compression 7"),
        (chunk_around(ONE, 0, 2**32 - 1), "claims 4294967295 records in 5 bytes"),
        (chunk_around(ONE, 0, 0), "claims 0 records, but holds 1"),
        (chunk_around(ONE * 2, 0, 1), "claims 1 records, but holds 2"),
        (chunk_around(b"\xff\xff\xff\xffa", 0, 1), "record 1 is cut off at byte 50"),
        (chunk_around(SNAPPY_START + frame(1, b"1234" + ONE), 1, 1), "byte 55 does not match"),
        (chunk_around(frame(0, b"1234\xff\xff\xff\xff\x0f"), 1, 1), "byte 45 is malformed"),
        (chunk_around(frame(2, b""), 1, 1), "frame at byte 45 is malformed"),
        (chunk_around(frame(1, masked_crc(ONE) + ONE)[:-1], 1, 1), "byte 45 runs past its chunk"),
        (chunk_around(gzip.compress(ONE)[:-4], 2, 1), "gzip data is cut off at byte"),
        (struct.pack("<5I", 0x01020304, 1, 0xCAFEF00D, 1, 5) + ONE, "older RecordIO format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_chunk_is_placed(file, second, message):
    file.write_bytes(chunk([b"a"]) + second)
    assert message in refusal(file)


def test_a_large_tfrecord_is_checked_when_read(file):
    data = bytearray(tfrecords([b"a", b"b" * 100_000]))
    data[90_000] ^= 1
    file.write_bytes(data)
    assert "record at byte 17 does not match its checksum" in refusal(file)


def test_a_replaced_file_is_indexed_again(file):
    file.write_bytes(chunk([b"a", b"b"]))
    reader = open_reader(str(file), {})
    assert reader.read(str(file), 0, 2) == [b"a", b"b"]
    file.write_bytes(chunk([b"longer", b"c"]))
    assert reader.read(str(file), 0, 2) == [b"longer", b"c"]
    file.unlink()
    with pytest.raises(DataError, match="No such file"):
        reader.read(str(file), 0, 2)


def test_upstreams_files(shared):
    examples = [parse_example(record) for record in read_all(shared / "data" / "mnist-recordio")]
    assert collections.Counter(int(e["label"][0]) for e in examples) == dict.fromkeys(range(10), 60)
    assert all(e["image"].shape == (784,) and 250 < e["image"].max() <= 255 for e in examples)


def test_a_folder_is_sorted_and_its_litter_skipped(tmp_path):
    for name in ("b", "c-1", "a"):
        (tmp_path / name).write_bytes(chunk([name.encode()]))
    for name in (".DS_Store", "_SUCCESS", "a~", "README.md", "Thumbs.db", "info.json"):
        (tmp_path / name).write_text("not records")
    (tmp_path / "empty").touch()
    (tmp_path / "lost+found").mkdir()
    assert read_all(tmp_path) == [b"a", b"b", b"c-1"]
    assert read_all(tmp_path / "c-*") == [b"c-1"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no data files"),
        ({"README": "x"}, "only README"),
        ({"a": ""}, "holds no records"),
        ({"train/a": "", "test/a": ""}, "holds folders (test, train)"),
        ({"a.txt": "x,y\n1,2\n"}, "reader_type=CSV"),
        ({"a.npz": "PK"}, "wherry convert"),
        ({"a.xlsx": "PK"}, "save the sheet as CSV"),
        ({"a.csv.gz": "x"}, "unpack it"),
        ({"a.csv": "x\n1\n", "b": ""}, "*.csv"),
    ],
)
def test_what_is_not_data_is_named(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert message in refusal(tmp_path)


@pytest.mark.parametrize(
    ("origin", "params", "message"),
    [
        ("no/such", {}, "there is no file or folder 'no/such' in /"),
        ("iris", {"reader_type": "ODPS"}, "ODPS (MaxCompute)"),
        ("iris", {"partition": "day=1"}, "ODPS (MaxCompute)"),
        ("odps://project/tables/iris", {}, "ODPS (MaxCompute)"),
        ("s3://bucket/data", {}, "is a URL"),
        (__file__, {"reader_type": "Parquet"}, "RecordIO, TFRecord, CSV"),
        (__file__, {"reader_type": "recordio"}, "no RecordIO chunk starts at byte 0"),
        (__file__, {"colums": ["a"]}, "has colums"),
    ],
)
def test_a_wrong_origin_or_parameter_is_named(origin, params, message):
    assert message in refusal(origin, **params)
