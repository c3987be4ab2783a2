"""Counts the rows of a CSV file once, with a mark for each block, and then reads any range."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left, bisect_right
from typing import Any

from wherry.data.csv_layout import Layout, read_layout
from wherry.data.csv_options import Options, advice
from wherry.data.csv_text import Place, Row, split_lines, unify_newlines
from wherry.data.listing import some_of
from wherry.data.source import Source

BLOCK_BYTES = 32 << 10

_WITH_DECIMAL_COMMA = re.compile(
    r"\s*[-+]?([1-9]\d{0,2}([.\s]\d{3})+|\d+|(?=,))(,\d+)?([eE][-+]?\d+)?\s*"
)


def _with_decimal_point(field: str) -> str:
    is_number = _WITH_DECIMAL_COMMA.fullmatch(field)
    return re.sub(r"[.\s]", "", field).replace(",", ".") if is_number else field


def _positions(layout: Layout, columns: list[str] | None) -> list[int] | None:
    """Where the wanted columns are. None means all, as they come."""
    if columns is None or layout.names is None or columns == layout.names:
        return None
    for name in columns:
        if (count := layout.names.count(name)) != 1:
            raise layout.dialect.error(
                layout.first_line,
                f"has {count or 'no'} columns named {name!r}; split at {layout.dialect.sep!r}, it "
                f"has {some_of(layout.names)}; correct the header, or `columns`, `sep` or "
                "`skip_lines` in --data_reader_params",
            )
    return [layout.names.index(name) for name in columns]


class CsvFile:
    def __init__(self, source: Source, options: Options, columns: list[str] | None) -> None:
        self.count = 0
        self._numbers, self._offsets, self._lines = array("Q"), array("Q"), array("Q")
        if (layout := read_layout(source, options)) is None:
            return
        self._layout, self._options, self._dialect = layout, options, layout.dialect
        self._positions = None if options.lines else _positions(layout, columns)
        sep = self._dialect.sep
        self._empty_row = re.compile(rf"\n(?:[^\S\n]|{re.escape(sep)})*\n")
        # Files that were joined repeat their header. With one column, that could be a value.
        self._header = layout.header if layout.width > 1 else None
        place = layout.data
        while True:
            self._numbers.append(self.count)
            self._offsets.append(place.offset)
            self._lines.append(place.line)
            if place.offset >= source.size:
                break
            text, count = self._count_block(source, place)
            place, self.count = self._dialect.after(place, text), self.count + count

    def _is_row_a_line(self, text: str) -> bool:
        """Whether rows can be found without parsing: most files have no quotes or empty rows."""
        framed = "\n" + text
        if self._header and "\n" + self._header[0] + self._dialect.sep in framed:
            return False
        return text.endswith("\n") and '"' not in text and not self._empty_row.search(framed)

    def _count_block(self, source: Source, place: Place) -> tuple[str, int]:
        text = self._dialect.whole_lines(source, place, BLOCK_BYTES)
        if self._is_row_a_line(unified := unify_newlines(text)):
            count = unified.count("\n")
            if unified.count(self._dialect.sep) == count * (self._layout.width - 1):
                return text, count
        lines, rows = self._dialect.whole_rows(source, place, BLOCK_BYTES)
        return "".join(lines), len(
            [self._fields(row) for row in rows if row.fields != self._header]
        )

    def _fields(self, row: Row) -> list[str]:
        fields, width = row.fields, self._layout.width
        if len(fields) == width:
            return fields
        if len(fields) > width and not "".join(fields[width:]).strip():
            return fields[:width]
        first, sep = self._layout.first_line, self._dialect.sep
        fix = f"correct the row, and put quotes around a field that holds {sep!r}"
        if len(fields) > width and row.line <= first + 5:
            fix += f"; if line {first} is a title, {advice(f'skip_lines={row.line - 1}')}"
        raise self._dialect.error(
            row.line, f"has {len(fields)} fields, but line {first} has {width}; {fix}"
        )

    def _parse(self, text: str, line: int, wanted: slice) -> list[Any]:
        lines = split_lines(text)
        rows = [row for row in self._dialect.rows(lines, line) if row.fields != self._header]
        records = [self._fields(row) for row in rows[wanted]]
        if not self._options.lines:
            return records
        spans = (lines[row.line - line : row.last_line + 1 - line] for row in rows[wanted])
        return ["".join(span).rstrip("\n") + "\n" for span in spans]

    def _parse_quickly(self, text: str, count: int, wanted: slice) -> list[Any] | None:
        """Parses only the wanted lines. None unless each line is one row of the right width."""
        lines = text.removesuffix("\n").split("\n")
        if len(lines) != count:
            return None
        records = list(self._dialect.reader(lines[wanted]))
        if set(map(len, records)) != {self._layout.width}:
            return None
        return [line + "\n" for line in lines[wanted]] if self._options.lines else records

    def read(self, source: Source, start: int, end: int) -> list[Any]:
        first, last = bisect_right(self._numbers, start) - 1, bisect_left(self._numbers, end)
        number, line = self._numbers[first], self._lines[first]
        data = source.read(self._offsets[first], self._offsets[last])
        text = unify_newlines(self._dialect.decode(data, line))
        wanted = slice(start - number, end - number)
        records = self._parse_quickly(text, self._numbers[last] - number, wanted)
        records = records or self._parse(text, line, wanted)
        if len(records) != end - start:
            raise source.changed()
        if self._positions:
            records = [[fields[at] for at in self._positions] for fields in records]
        if self._options.decimal == "," and not self._options.lines:
            records = [list(map(_with_decimal_point, fields)) for fields in records]
        return records

    def weight(self) -> int:
        return 24 * len(self._offsets)
