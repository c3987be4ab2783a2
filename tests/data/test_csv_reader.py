import csv
import io
import random

import pytest
from record_files import read_all, refusal

from wherry.data import csv_file, open_reader

CLEAN = 'name,size,note\nZoë,1.5,"two\nlines"\n007,-2,"a ""b"", c; d"\nx,1000,\n'
NAMES = ["name", "size", "note"]
ROWS = [["Zoë", "1.5", "two\nlines"], ["007", "-2", 'a "b", c; d'], ["x", "1000", ""]]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


TABS = written([NAMES, *ROWS], delimiter="\t")
SEMICOLONS = written([NAMES, *ROWS], delimiter=";")
FORMS = {
    "clean": (CLEAN, {}),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), {}),
    "utf-16": (TABS.encode("utf-16"), {}),
    "utf-16 big-endian": (("\ufeff" + CLEAN).encode("utf-16-be"), {}),
    "crlf": (CLEAN.replace("\n", "\r\n"), {}),
    "cr": (CLEAN.replace("\n", "\r"), {}),
    "no last newline": (CLEAN[:-1], {}),
    "semicolons": (SEMICOLONS, {}),
    "tabs": (TABS, {}),
    "all quoted": (written([NAMES, *ROWS], quoting=csv.QUOTE_ALL), {}),
    "sep line": ("\ufeffsep=;\r\n" + SEMICOLONS, {}),
    "empty rows": (written([[], [""] * 3, NAMES, [], ROWS[0], [" ", ""], *ROWS[1:], []]), {}),
    "empty columns": (written([[*row, "", ""] for row in [NAMES, *ROWS]]), {}),
    "joined files": (written([NAMES, ROWS[0], NAMES, *ROWS[1:]]), {}),
    "spaces": (CLEAN.replace(",", ", ").replace(",  c", ", c"), {}),
    "title": ("Sizes,,\n\n" + CLEAN, {"skip_lines": 1}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "own separator": (written([NAMES, *ROWS], delimiter="^"), {"sep": "^"}),
    "no header": (written(ROWS), {"header": False, "columns": NAMES}),
    "spaced thousands": (
        SEMICOLONS.replace("1.5", "1,5").replace("1000", "1\xa0000"),
        {"decimal": ","},
    ),
    "decimal commas": (
        SEMICOLONS.replace("1.5", "1,5").replace("1000", "1.000"),
        {"decimal": "comma", "sep": "semicolon"},
    ),
}


@pytest.mark.parametrize(("content", "params"), FORMS.values(), ids=FORMS)
def test_each_form_reads_as_the_clean_file(save, content, params):
    path = save(content)
    assert read_all(path, **params) == ROWS
    assert open_reader(str(path), params).metadata.column_names == NAMES


@pytest.mark.parametrize("seed", range(12))
def test_any_range_reads_exactly(save, monkeypatch, seed):
    monkeypatch.setattr(csv_file, "BLOCK_BYTES", 61)
    rng = random.Random(seed)
    texts = [
        "",
        "é",
        "😀",
        "a\u2028b\x0c",
        *["plain"] * 20 * (1 + seed // 6 * 9),
        'q"\n\n,',
        "long\n" * 40,
    ]
    rows = [[f"r{number}", rng.choice(texts)] for number in range(300)]
    padded = [each for row in rows for each in [row, *rng.choice([[]] * 20 + [[[]], [["", ""]]])]]
    text = written([["id", "text"], *padded]).replace("\r\n", "\n")
    text = text.replace("\n", ["\n", "\r\n", "\r"][seed % 3])
    path = str(save(text.encode(["utf-8", "utf-16"][seed % 2])))
    fields, lines = open_reader(path, {}), open_reader(path, {"header": True}, lines=True)
    for _ in range(30):
        start, end = sorted(rng.choices(range(301), k=2))
        assert fields.read(path, start, end) == rows[start:end]
        assert list(csv.reader(lines.read(path, start, end))) == rows[start:end]
    assert fields.shards() == [(path, 0, 300)]


def test_columns_are_chosen_by_name_in_each_file(save):
    save("", "0.csv")
    save("a,b,c\n1,2,3\n", "1.csv")
    folder = save("c;a;b\n6;4;5\n", "2.CSV").parent
    assert read_all(folder) == [["1", "2", "3"], ["4", "5", "6"]]
    assert read_all(folder, columns=["c", "a"]) == [["3", "1"], ["6", "4"]]
    save("a,b\n7,8\n", "3.csv")
    assert "3.csv: line 1 has no columns named 'c'" in refusal(folder)


def test_reader_type_overrides_the_name(save):
    assert read_all(save(CLEAN, "part-0"), reader_type="CSV", sep=",", columns=NAMES) == ROWS


def test_fields_are_left_as_they_are(save):
    assert read_all(save("text\na;b\nc\ntext\n")) == [["a;b"], ["c"], ["text"]]
    assert read_all(save("ids\tn\n1,2\t 05\n3,4,5\t1e3\n")) == [["1,2", " 05"], ["3,4,5", "1e3"]]
    assert read_all(save("a;b\n1,5;2\n"), decimal="point") == [["1,5", "2"]]
    assert read_all(save("a;b\n1,5;2\n"), columns=["b"]) == [["2"]]
    assert read_all(save("a,b\n1," + "x" * 200_000)) == [["1", "x" * 200_000]]


def test_feed_gets_lines(save):
    lines = ["1,a\n", '2,"b\nc"\n', "3,d\n"]
    assert read_all(save('\ufeff1,a\r\n\r\n2,"b\r\nc"\r\n3,d'), lines=True) == lines
    with_header = save("n,text\n" + "".join(lines))
    assert read_all(with_header, lines=True) == lines
    assert read_all(with_header, lines=True, header=False) == ["n,text\n", *lines]
    assert read_all(with_header, lines=True, columns=["n"]) == [["1"], ["2"], ["3"]]
    assert read_all(save("NA,a\n2,b\n"), lines=True) == ["NA,a\n", "2,b\n"]
    assert "sep=semicolon" in refusal(save("1;a\n2;b\n"), lines=True)
    assert read_all(save("1;a\n2;b\n"), lines=True, sep="semicolon") == ["1;a\n", "2;b\n"]


MANY = "a,b\n" + "1,2\n" * 30_000


@pytest.mark.parametrize(
    ("content", "params", "message"),
    [
        (MANY + "3\n", {}, "data.csv: line 30002 has 1 fields, but line 1 has 2"),
        (MANY + "3\n4,5,6\n", {}, "line 30002 has 1 fields"),
        ('a,b\n1,"x\ny"\n\n1,2,3\n', {}, "line 5 has 3 fields"),
        (MANY + '3,"x\n' + MANY, {}, "line 30002 opens a quote that is never closed"),
        ('a,b\n1,"x"y\n', {}, "line 2 is not valid CSV"),
        (MANY.encode() + b"3,\xe9\n", {}, "line 30002 is not utf-8 text (byte 0xe9)"),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, "encoding=utf-16-le"),
        (b"PK\x03\x04", {}, "is a workbook"),
        ("Sizes\n\na;b\n1;2\n3;4\n", {}, "skip_lines=2"),
        ("Sizes,,\na,b,c\n1,2,3\n", {}, "skip_lines=1"),
        ("a;b\n2;1\n3;1,5\n", {}, "line 3 has '1,5' in column 2; if that is a decimal comma"),
        ("a;b\n1 210,5;1\n", {}, "decimal=comma"),
        ('a,b\n"1,210.5",1\n', {}, "commas group thousands"),
        ("1,cat\n2,dog\n", {}, "header=False"),
        ("a,b\n", {}, "holds no records"),
        ("a,b\n1,2\n", {"columns": ["c"]}, "no columns named 'c'; split at ',', it has a, b"),
        ("a;b\n1;2\n", {"sep": ",", "columns": ["a"]}, "split at ',', it has a;b"),
        ("a,a,b\n1,2,3\n", {"columns": ["a"]}, "2 columns named 'a'"),
        ("1,2\n", {"header": False, "columns": ["a"]}, "must name them all"),
        (CLEAN, {"sep": "::"}, "sep is '::'"),
        (CLEAN, {"header": "maybe"}, "True or False"),
        (CLEAN, {"encoding": "hex"}, "encoding is 'hex'"),
        (CLEAN, {"skip_lines": -1}, "a whole number"),
        (CLEAN, {"columns": 3}, "a list of names"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_the_message_names_the_cause(save, content, params, message):
    assert message in refusal(save(content), **params)
