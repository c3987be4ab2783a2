"""Tells from the start of a CSV file how it is written, and refuses what is ambiguous."""

from __future__ import annotations

import codecs
import contextlib
import itertools
import re
from collections import Counter
from dataclasses import dataclass, replace

from wherry.data.csv_options import SEPARATORS, Options, advice
from wherry.data.csv_text import Dialect, Place, Row, split_lines
from wherry.data.reader import DataError
from wherry.data.source import Source

_SAMPLE_BYTES = 64 << 10
_SEPARATOR_SAMPLE_ROWS = 50
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "packed by gzip",
}
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]*', re.I)
_NUMBER = re.compile(r"\s*[-+]?(\d([\d.,]|\s\d{3})*|[.,]\d+)([eE][-+]?\d+)?\s*")
_ONE_NUMBER_WITH_COMMA = re.compile(
    r"\s*[-+]?((\d[\d.\s]*)?,\d+|\d{1,3}(,\d{3})+(\.\d+)?)([eE][-+]?\d+)?\s*"
)
_MISSING = {"", "na", "n/a", "nan", "null", "none", "?", "-"}


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: list[str] | None
    header: list[str] | None  # the header's fields as they are written
    width: int
    first_line: int  # of the row that gave the width
    data: Place


def _start(source: Source, options: Options) -> tuple[Dialect, Place]:
    head = source.read(0, 1024)
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return Dialect(source.path, encoding), Place(len(mark), 1)
    for magic, name in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise DataError(f"{source.path} is {name}, not text; save or unpack it as CSV")
    if b"\0" in head and not options.encoding.startswith(("utf-16", "utf-32")):
        raise DataError(
            f"{source.path}: byte {head.index(0)} is zero, so this is not CSV, or it is UTF-16 "
            f"without a byte-order mark; in that case {advice('encoding=utf-16-le')}"
        )
    return Dialect(source.path, options.encoding), Place(0, 1)


def _first_line(source: Source, dialect: Dialect, place: Place) -> str:
    return "".join(split_lines(dialect.whole_lines(source, place, 256))[:1])


def _fitness(dialect: Dialect, lines: list[str]) -> tuple[bool, float]:
    """Whether this separator splits the first row, and the share of rows that it splits alike."""
    widths = []
    with contextlib.suppress(DataError):
        for row in itertools.islice(dialect.rows(lines, 1), _SEPARATOR_SAMPLE_ROWS):
            widths.append(len(row.fields))
    if not widths:
        return False, 0
    width, count = Counter(widths).most_common(1)[0]
    return widths[0] > 1, count / len(widths) if width > 1 else 0


def _find_separator(dialect: Dialect, lines: list[str]) -> str:
    fitness = {sep: _fitness(replace(dialect, sep=sep), lines) for sep in SEPARATORS.values()}
    # Of equals the first wins: a comma is likelier inside a field than a tab or a semicolon is.
    best = max(fitness, key=lambda sep: (sum(fitness[sep]), fitness[sep]))
    splits_first, share = fitness[best]
    return best if splits_first or share > 0.5 else ","


def _number_columns(rows: list[Row]) -> list[int]:
    columns = itertools.zip_longest(*(row.fields for row in rows), fillvalue="")
    present = (
        [text for text in texts if text.strip().lower() not in _MISSING] for texts in columns
    )
    return [at for at, texts in enumerate(present) if texts and all(map(_NUMBER.fullmatch, texts))]


def _has_header(dialect: Dialect, rows: list[Row], options: Options) -> bool:
    if options.header is not None:
        return options.header
    first = [field.strip() for field in rows[0].fields]
    if options.columns and set(options.columns) <= set(first):
        return True
    above_numbers = [first[at] for at in _number_columns(rows[1:]) if at < len(first)]
    words = [t for t in above_numbers if not _NUMBER.fullmatch(t) and t.lower() not in _MISSING]
    if options.lines:
        return bool(words) and not any(map(_NUMBER.fullmatch, first))
    if not words and any(map(_NUMBER.fullmatch, above_numbers or first)):
        raise dialect.error(
            rows[0].line,
            "should name the columns, but holds numbers; "
            f"{advice('header=False')} if it is data, or header=True if those are the names",
        )
    return True


def _refuse_unclear_numbers(dialect: Dialect, rows: list[Row], unused: set[int]) -> None:
    for at in sorted(set(_number_columns(rows)) - unused):
        texts = [
            (row.line, text) for row in rows for text in row.fields[at : at + 1] if "," in text
        ]
        if texts and all(_ONE_NUMBER_WITH_COMMA.fullmatch(text) for _, text in texts):
            line, text = texts[0]
            raise dialect.error(
                line,
                f"has {text!r} in column {at + 1}; if that is a decimal comma, "
                f"{advice('decimal=comma')}; if commas group thousands, save the file "
                "without them; decimal=point leaves such fields as they are",
            )


def _choose_separator(
    source: Source, dialect: Dialect, place: Place, options: Options, declared: str | None
) -> Dialect:
    lines = split_lines(dialect.whole_lines(source, place, _SAMPLE_BYTES))
    sep = options.sep or declared or _find_separator(dialect, lines)
    if options.lines and not options.sep and sep != "," and not source.path.endswith(".tsv"):
        name = next((name for name, known in SEPARATORS.items() if known == sep), sep)
        raise DataError(
            f"{source.path} separates its fields with {sep!r}, and `feed` gets whole lines; "
            f"{advice(f'sep={name}')} if it splits them so, or save the file with commas"
        )
    first = next((line for line in lines if line.strip(f"{sep} \t\r\n")), "")
    is_spaced = 0 < first.count(sep) == first.count(sep + " ")
    return replace(dialect, sep=sep, is_spaced=is_spaced)


def read_layout(source: Source, options: Options) -> Layout | None:
    """None if the file has no rows."""
    dialect, place = _start(source, options)
    if declared := _SEPARATOR_LINE.fullmatch(_first_line(source, dialect, place)):
        place = dialect.after(place, declared[0])
    while place.line <= options.skip_lines and place.offset < source.size:
        place = dialect.after(place, _first_line(source, dialect, place))
    dialect = _choose_separator(source, dialect, place, options, declared[1] if declared else None)
    while True:
        lines, rows = dialect.whole_rows(source, place, _SAMPLE_BYTES)
        if rows:
            return _describe(dialect, place, lines, rows, options)
        if not lines:
            return None
        place = dialect.after(place, "".join(lines))


def _describe(
    dialect: Dialect, place: Place, lines: list[str], rows: list[Row], options: Options
) -> Layout:
    first, names, header = rows[0], options.columns, None
    width = len(first.fields)
    if _has_header(dialect, rows, options):
        header, names = first.fields, [field.strip() for field in first.fields]
        while not names[-1]:
            names.pop()  # spreadsheets save columns that were once used
        width, rows = len(names), rows[1:]
        place = dialect.after(place, "".join(lines[: first.last_line + 1 - place.line]))
    elif names and len(names) != width:
        raise dialect.error(
            first.line, f"has {width} fields; without a header, `columns` must name them all"
        )
    if options.decimal is None and not options.lines:
        used = options.columns or names or []
        unused = {at for at, name in enumerate(names or []) if name not in used}
        _refuse_unclear_numbers(dialect, rows, unused)
    return Layout(dialect, names, header, width, first.line, place)
