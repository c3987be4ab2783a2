"""Finds what would surely stop an elastic job, without running any of the user's code.

`wherry train` writes a JSON object to its standard input, and reads one back.
"""

from __future__ import annotations

import ast
import difflib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_MOST_NAMED = 12
_MOST_SEARCHED = 500
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

# With any of these, a module may have names that its source does not show.
_MAGIC = {"*", "__getattr__", "globals", "locals", "vars", "exec", "modules"}

# Each setting that names something beside the model: its flag, and what it is by default.
_HELPERS = {
    "loss": ("loss", "loss"),
    "optimizer": ("optimizer", "optimizer"),
    "datasetFn": ("dataset_fn", "dataset_fn"),
    "feed": ("feed", "feed"),
    "evalMetricsFn": ("eval_metrics_fn", "eval_metrics_fn"),
    "callbacks": ("callbacks", "callbacks"),
    "customDataReader": ("custom_data_reader", "custom_data_reader"),
    "predictionOutputsProcessor": ("prediction_outputs_processor", "PredictionOutputsProcessor"),
}
_NOT_MODELS = {usual for _, usual in _HELPERS.values()}


class RefusalError(Exception):
    """A sentence for the user."""


@dataclass(frozen=True)
class Module:
    """`names` is None where they cannot be told."""

    names: set[str] | None
    definitions: list[str]

    def may_have(self, name: str) -> bool:
        return self.names is None or name in self.names


def _mentions(node: ast.AST) -> Iterator[str]:
    """More than the node binds at the top level, which errs on the side of accepting."""
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and (node.id in _MAGIC or isinstance(node.ctx, ast.Store)):
        yield node.id
    elif isinstance(node, ast.Attribute) and node.attr == "modules":
        yield node.attr


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _DEFINITIONS):
            yield from _outside_definitions(child)


def _read(path: Path) -> Module:
    tree = ast.parse(path.read_bytes(), str(path))
    top = list(_outside_definitions(tree))
    names = {name for node in top for name in _mentions(node)}
    for node in ast.walk(tree):
        names.update(node.names if isinstance(node, ast.Global) else ())
        names.update(_MAGIC.intersection(_mentions(node)) if isinstance(node, ast.Name) else ())
    definitions = [node.name for node in top if isinstance(node, _DEFINITIONS)]
    return Module(None if names & _MAGIC else names, definitions)


def _some_of(names: list[str], wanted: str) -> str:
    """The nearest come first."""
    names = sorted(names, key=lambda name: -difflib.SequenceMatcher(None, wanted, name).ratio())
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _sources(zoo: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(zoo):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [] if is_environment else sorted(n for n in folders if n[0] != ".")
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".py"))


def _candidates(zoo: Path) -> list[str]:
    """Every value of --model_def that the zoo seems to offer."""
    found: dict[bool, list[str]] = {True: [], False: []}
    for _, path in zip(range(_MOST_SEARCHED), _sources(zoo)):
        try:
            definitions = _read(path).definitions
        except (OSError, SyntaxError, ValueError, RecursionError):
            continue
        stem = ".".join(path.relative_to(zoo).with_suffix("").parts)
        found[bool(_NOT_MODELS.intersection(definitions))] += [
            f"{stem}.{name}" for name in definitions if name not in _NOT_MODELS and name[0] != "_"
        ]
    return found[True] or found[False]


class Zoo:
    def __init__(self, folder: Path, shown: str, is_workers_python: bool):
        self.folder = folder
        self.shown = shown
        self.is_workers_python = is_workers_python

    def load(self, dotted: str) -> Module | None:
        """None if there is no such file."""
        stem = self.folder.joinpath(*dotted.split("."))
        for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
            if path.is_file():
                return self._read_or_refuse(path)
        return None

    def _read_or_refuse(self, path: Path) -> Module:
        try:
            return _read(path)
        except SyntaxError as error:
            # The workers' Python may be newer than this one.
            if self.is_workers_python:
                raise RefusalError(
                    f"{path}:{error.lineno}: {error.msg}; correct that line"
                ) from None
        except (OSError, ValueError, RecursionError):
            pass
        return Module(None, [])

    def file_of(self, dotted: str) -> str:
        return os.path.normpath(os.path.join(self.shown, *dotted.split("."))) + ".py"

    def find_model(self, model_def: str) -> Module:
        dotted, _, name = model_def.rpartition(".")
        is_dotted = dotted and all(model_def.split(".")) and "/" not in dotted and name != "py"
        module = self.load(dotted) if is_dotted else None
        if module and module.may_have(name):
            return module
        if module:
            fault = f"{self.file_of(dotted)} has no {name}"
        elif is_dotted:
            fault = f"there is no file {self.file_of(dotted)}"
        else:
            fault = "it must be FILE.NAME, with dots for slashes and no .py"
        found = _some_of(_candidates(self.folder), model_def)
        fix = f"found {found}" if found else f"{self.shown} holds no model, so check --model_zoo"
        raise RefusalError(f"--model_def is {model_def}, but {fault}; {fix}")

    def check_helper(self, flag: str, value: str, model_file: str, model: Module) -> None:
        dotted, _, name = value.rpartition(".")
        module = self.load(dotted) if dotted else model
        if module and not module.may_have(name):
            raise RefusalError(
                f"{self.file_of(dotted or model_file)} has no {name}; define it, or name another "
                f"with --{flag}; found {_some_of(module.definitions, name) or 'nothing'}"
            )


def _check_data(places: dict[str, str]) -> None:
    try:
        from wherry.data.listing import data_files
        from wherry.data.reader import DataError
    except ImportError:
        return  # Only the workers need numpy.
    for flag, path in places.items():
        try:
            if not any(map(os.path.getsize, data_files(path))):
                raise DataError(f"{path} is empty; name data that has records")
        except DataError as error:
            raise RefusalError(f"{flag}: {error}") from None


def check(question: dict[str, Any]) -> dict[str, bool]:
    settings = question["settings"]
    zoo = Zoo(Path(question["zoo"]), settings.get("modelZoo", "."), question["isWorkersPython"])
    model = zoo.find_model(settings["modelDef"])
    needed = ("loss", "optimizer") if settings["mode"] == "train" else ()
    for setting, (flag, usual) in _HELPERS.items():
        # ElasticDL's scripts spell out the usual names of what is optional.
        value = settings.get(setting, usual)
        if value != usual or setting in needed:
            zoo.check_helper(flag, value, settings["modelDef"].rpartition(".")[0], model)
    reader = settings.get("customDataReader", "custom_data_reader")
    may_have_reader = "." in reader or model.may_have(reader)
    if not may_have_reader:
        _check_data(question["data"])
    return {"mayHaveReader": may_have_reader}


def main() -> None:
    try:
        print(json.dumps(check(json.load(sys.stdin.buffer))))
    except RefusalError as refusal:
        print(json.dumps({"error": str(refusal).encode(errors="replace").decode()}))


if __name__ == "__main__":
    main()
