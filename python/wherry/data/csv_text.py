"""Turns a part of a CSV file into whole lines, and lines into rows."""

from __future__ import annotations

import _csv
import codecs
import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wherry.data.csv_options import advice
from wherry.data.reader import DataError
from wherry.data.source import Source

MAX_ROW_BYTES = 16 << 20

# The module's own limit is less than one encoded image.
csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


class Place(NamedTuple):
    """The start of a line."""

    offset: int
    line: int


class Row(NamedTuple):
    line: int
    last_line: int
    fields: list[str]


class OpenQuoteError(DataError):
    """The text ends inside a quoted field, which more text may close."""


def unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike str.splitlines, this knows only CR and LF."""
    return io.StringIO(text, newline="").readlines()


@dataclass(frozen=True)
class Dialect:
    path: str
    encoding: str
    sep: str = ","
    is_spaced: bool = False  # a space follows each separator

    def error(self, line: int, what: str) -> DataError:
        return DataError(f"{self.path}: line {line} {what}")

    def decode(self, data: bytes, line: int, is_whole: bool = True) -> str:
        try:
            return codecs.getincrementaldecoder(self.encoding)().decode(data, is_whole)
        except UnicodeDecodeError as error:
            line += unify_newlines(data[: error.start].decode(self.encoding)).count("\n")
            raise self.error(
                line,
                f"is not {self.encoding} text (byte {data[error.start]:#x}); save the file as "
                f"CSV UTF-8, or {advice('its encoding, such as encoding=cp1252,')}",
            ) from None

    def whole_lines(self, source: Source, place: Place, size: int) -> str:
        """The lines that end within `size` bytes, or else the first one."""
        while True:
            is_last = place.offset + size >= source.size
            text = self.decode(source.read(place.offset, place.offset + size), place.line, is_last)
            if is_last:
                return text
            # A CR at the very end may be half of a CRLF.
            if end := max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1:
                return text[:end]
            if size >= MAX_ROW_BYTES:
                raise self.error(place.line, "is over 16 MiB long; check that the file is CSV")
            size *= 2

    def after(self, place: Place, text: str) -> Place:
        offset = place.offset + len(text.encode(self.encoding))
        return Place(offset, place.line + unify_newlines(text).count("\n"))

    def reader(self, lines: list[str]) -> _csv.Reader:
        return csv.reader(lines, delimiter=self.sep, skipinitialspace=self.is_spaced, strict=True)

    def rows(self, lines: list[str], first_line: int) -> Iterator[Row]:
        """All but the empty rows."""
        reader = self.reader(lines)
        line = first_line
        try:
            for fields in reader:
                following = first_line + reader.line_num
                if "".join(fields).strip():
                    yield Row(line, following - 1, fields)
                line = following
        except csv.Error as error:
            if "end of data" in str(error):
                raise OpenQuoteError(
                    f"{self.path}: line {line} opens a quote that is never closed; "
                    'close it, and write a quote inside a field as ""'
                ) from None
            raise self.error(
                line, f'is not valid CSV ({error}); write a quote inside a quoted field as ""'
            ) from None

    def whole_rows(self, source: Source, place: Place, size: int) -> tuple[list[str], list[Row]]:
        """Like `whole_lines`, but it never ends inside a quoted field."""
        while True:
            lines, rows = split_lines(self.whole_lines(source, place, size)), []
            try:
                for row in self.rows(lines, place.line):
                    rows.append(row)
                return lines, rows
            except OpenQuoteError:
                if rows:
                    return lines[: rows[-1].last_line + 1 - place.line], rows
                if size >= MAX_ROW_BYTES or place.offset + size >= source.size:
                    raise
            size *= 2
