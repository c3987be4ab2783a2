import types

import pytest
from record_files import chunk

from elasticdl.python.data.odps_io import ODPSWriter
from elasticdl.python.data.reader.recordio_reader import RecordIODataReader
from elasticdl.python.elasticdl.feature_column import feature_column
from wherry.data import DataError, Metadata, custom_reader


class Earlier:
    records_output_types = (str, int)
    metadata = Metadata(["name", "number"])

    def create_shards(self):
        return {"b": (5, 2), "empty": (0, 0), "a": (0, 3)}

    def read_records(self, task):
        return ((task.shard_name, number) for number in range(task.start, task.end))


class Later:
    def records_output_types(self):
        return (str, int)

    def create_shards(self):
        return [("a", 0, 3), ("b", 5, 2)]

    def read_records(self, task):
        return [(task.shard.name, number) for number in range(task.shard.start, task.shard.end)]


@pytest.mark.parametrize(("kind", "names"), [(Earlier, ["name", "number"]), (Later, None)])
def test_readers_of_both_eras(kind, names):
    reader = custom_reader(kind())
    assert reader.shards() == [("a", 0, 3), ("b", 5, 2)]
    assert reader.read("b", 5, 7) == [("b", 5), ("b", 6)]
    assert reader.output_types == (str, int)
    assert reader.metadata.column_names == names


@pytest.mark.parametrize(
    ("shards", "records", "message"),
    [
        (None, [], "gave None; return {name"),
        ([], [], "gave no records"),
        ({"a": 3}, [], "gave ('a', 3)"),
        ([("a", 0, 2.5)], [], "gave ('a', 0, 2.5)"),
        ([("a", 0, -1)], [], "gave ('a', 0, -1)"),
        ([("a", 0, 2)], [1], "gave 1 records for 0 to 2 of a"),
        ([("a", 0, 2)], iter(int, 1), "gave more than 2 records"),
    ],
)
def test_a_broken_promise_is_named(shards, records, message):
    users = types.SimpleNamespace(create_shards=lambda: shards, read_records=lambda _: records)
    reader = custom_reader(users)
    with pytest.raises(DataError) as caught:
        reader.read(*reader.shards()[0])
    assert message in str(caught.value)


def test_a_forgotten_return_is_named():
    with pytest.raises(DataError, match="NoneType, which has no method create_shards"):
        custom_reader(None)


def test_a_zoo_extends_the_recordio_reader(tmp_path):
    class Shouting(RecordIODataReader):
        def read_records(self, task):
            return (record.upper() for record in super().read_records(task))

    (tmp_path / "data").write_bytes(chunk([b"a", b"", b"c"], 1))
    reader = custom_reader(Shouting(data_dir=str(tmp_path)))
    assert reader.read(*reader.shards()[0]) == [b"A", b"", b"C"]


def test_what_cannot_work_says_so_when_used():
    with pytest.raises(NotImplementedError, match="DenseFeatures"):
        feature_column.embedding_column(None, dimension=8)
    with pytest.raises(NotImplementedError, match="ODPS"):
        ODPSWriter("project")


def test_only_the_embedding_imports_a_framework(python):
    result = python(
        "-c",
        """if True:
        import importlib, pkgutil, sys, elasticdl
        for module in pkgutil.walk_packages(elasticdl.__path__, "elasticdl."):
            if not module.name.endswith((".embedding", ".client", ".__main__")):
                importlib.import_module(module.name)
        print(*sys.modules)""",
    )
    assert result.returncode == 0, result.stderr
    modules = set(result.stdout.split())
    assert "elasticdl.python.elasticdl.callbacks" in modules
    assert not modules & {"tensorflow", "keras", "torch"}
