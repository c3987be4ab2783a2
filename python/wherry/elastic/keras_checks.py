"""Refuses a Keras model that would train otherwise here than under `fit`."""

from __future__ import annotations

import keras

from wherry.elastic.faults import RefusedError


def check_model(model: keras.Model) -> None:
    if keras.backend.backend() != "tensorflow":
        raise RefusedError("Keras must run on TensorFlow here; set KERAS_BACKEND=tensorflow")
    for method in "train_step", "compute_loss":
        if getattr(type(model), method) is not getattr(keras.Model, method):
            raise RefusedError(
                f"{type(model).__name__} has its own {method}, which elastic training never calls; "
                "put the objective in loss() and add_loss, or use `wherry run`"
            )
    if any(layer.dtype_policy.name == "mixed_float16" for layer in model._flatten_layers()):
        raise RefusedError(
            "mixed_float16 needs loss scaling, which the parameter server lacks; use mixed_bfloat16"
        )
