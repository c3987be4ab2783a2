"""The user's model file, by ElasticDL's model-zoo contract."""

from __future__ import annotations

import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from wherry.data import Reader, custom_reader, open_reader
from wherry.elastic.faults import RefusedError
from wherry.elastic.wire import Message

_USUAL_NAMES = {
    "loss": ("loss",),
    "optimizer": ("optimizer",),
    "datasetFn": ("dataset_fn", "feed"),
    "evalMetricsFn": ("eval_metrics_fn",),
    "averagedState": ("averaged_state",),
    "callbacks": ("callbacks",),
    "customDataReader": ("custom_data_reader",),
    "predictionOutputsProcessor": ("PredictionOutputsProcessor",),
}


def parse_params(text: str) -> dict[str, Any]:
    """`k=v; k=v`. As in ElasticDL, a value is Python where it can be, and otherwise text."""
    params = {}
    for pair in filter(str.strip, text.split(";")):
        key, has_value, value = (part.strip() for part in pair.partition("="))
        if not has_value:
            raise RefusedError(f"the parameter {pair.strip()!r} has no value; write NAME=VALUE")
        try:
            params[key] = eval(value, {})
        except Exception:
            params[key] = value
    return params


class Zoo:
    def __init__(self, settings: Message) -> None:
        self._settings = settings
        self._folder = Path(settings.get("modelZoo") or ".").resolve()
        self._modules: dict[str, ModuleType] = {}
        # Zoo files import their siblings both as x and as model_zoo.x.
        sys.path.insert(0, str(self._folder))
        sys.path.append(str(self._folder.parent))
        # A checkout of ElasticDL has a package of the same name as ours.
        sys.path.insert(0, str(Path(__file__).parents[2]))
        self._main, _, self._model_name = settings["modelDef"].rpartition(".")
        self._module(self._main)

    def _module(self, name: str) -> ModuleType:
        if name not in self._modules:
            path = self._folder.joinpath(*name.split(".")).with_suffix(".py")
            spec = importlib.util.spec_from_file_location(name, path)
            if not (name and path.is_file() and spec and spec.loader):
                raise RefusedError(f"there is no file {path}; check --model_zoo and --model_def")
            self._modules[name] = importlib.util.module_from_spec(spec)
            sys.modules.setdefault(name, self._modules[name])
            spec.loader.exec_module(self._modules[name])
        return self._modules[name]

    def _lack(self, module: str, name: str) -> RefusedError:
        found = self._module(module)
        defined = [
            key for key, value in vars(found).items() if getattr(value, "__module__", "") == module
        ]
        return RefusedError(f"{found.__file__} has no {name}; it defines {', '.join(defined)}")

    def _names(self, setting: str) -> tuple[str, ...]:
        given = self._settings.get(setting) or (
            setting == "datasetFn" and self._settings.get("feed")
        )
        return (given,) if given else _USUAL_NAMES[setting]

    def find(self, setting: str) -> Any:  # noqa: ANN401
        """None if the file lacks it, unless the user named it."""
        for dotted in self._names(setting):
            module, _, name = dotted.rpartition(".")
            found = getattr(self._module(module or self._main), name, None)
            if found is not None:
                return found
            if dotted not in _USUAL_NAMES[setting]:
                raise self._lack(module or self._main, name)
        return None

    def need(self, setting: str) -> Any:  # noqa: ANN401
        found = self.find(setting)
        if found is None:
            raise self._lack(self._main, " or ".join(self._names(setting)))
        return found

    def make_model(self) -> Any:  # noqa: ANN401
        make = getattr(self._module(self._main), self._model_name, None)
        if make is None:
            raise self._lack(self._main, self._model_name)
        return make(**parse_params(self._settings.get("modelParams", "")))

    def open_data(self, origin: str) -> Reader:
        params = parse_params(self._settings.get("dataReaderParams", ""))
        make = self.find("customDataReader")
        if make is None:
            name = getattr(self.need("datasetFn"), "__name__", "")
            is_feed = name == "feed" or "feed" in self._settings
            return open_reader(origin, params, lines=is_feed)
        accepted = inspect.signature(make).parameters
        if "records_per_task" in accepted or any(
            p.kind == p.VAR_KEYWORD for p in accepted.values()
        ):
            size = self._settings["minibatchSize"] * self._settings["minibatchesPerTask"]
            params = {"records_per_task": size, **params}
        return custom_reader(make(origin, **params))
