"""The --data_reader_params that concern CSV."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from typing import Any, TypeVar

from wherry.data.reader import DataError

NAMES = ("sep", "columns", "header", "skip_lines", "encoding", "decimal")

# Names, because ";" also separates the parameters themselves.
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|"}

_DECIMALS = {"comma": ",", ",": ",", "point": ".", ".": "."}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WITHOUT_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}

_Choice = TypeVar("_Choice")


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the file."""

    lines: bool
    sep: str | None
    columns: list[str] | None
    header: bool | None
    skip_lines: int
    encoding: str
    decimal: str | None


def advice(setting: str) -> str:
    return f"add {setting} to --data_reader_params"


def _refusal(name: str, value: object, allowed: str) -> DataError:
    return DataError(f"in --data_reader_params, {name} is {value!r}; use {allowed}")


def _choice(name: str, value: object, choices: dict[str, _Choice], allowed: str) -> _Choice | None:
    if value is not None and str(value).lower() not in choices:
        raise _refusal(name, value, allowed)
    return choices.get(str(value).lower())


def _separator(value: object) -> str | None:
    if isinstance(value, str) and len(value) == 1 and value not in '"\r\n':
        return value
    allowed = f"one character, or one of {', '.join(SEPARATORS)}"
    return _choice("sep", value, {**SEPARATORS, "\\t": "\t"}, allowed)


def _columns(value: object) -> list[str] | None:
    if value is None:
        return None
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, (list, tuple)) or not names:
        raise _refusal("columns", value, 'a list of names, such as ["age", "label"]')
    return [str(name).strip() for name in names]


def _encoding(value: object) -> str:
    try:
        "".encode(str(value))  # refuses codecs that are not for text
        name = codecs.lookup(str(value)).name
    except LookupError:
        raise _refusal("encoding", value, "a name such as utf-8 or cp1252") from None
    return _WITHOUT_MARK.get(name, name)


def parse(params: dict[str, Any], lines: bool) -> Options:
    skip_lines = params.get("skip_lines", 0)
    if not str(skip_lines).isdecimal():
        raise _refusal("skip_lines", skip_lines, "a whole number")
    columns = _columns(params.get("columns"))
    return Options(
        lines=lines and columns is None,
        sep=_separator(params.get("sep")),
        columns=columns,
        header=_choice("header", params.get("header"), _TRUTHS, "True or False"),
        skip_lines=int(skip_lines),
        encoding=_encoding(params.get("encoding", "utf-8")),
        decimal=_choice("decimal", params.get("decimal"), _DECIMALS, "comma or point"),
    )
