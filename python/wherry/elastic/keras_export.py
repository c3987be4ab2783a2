"""Saves a Keras model in forms that need nothing of Wherry's to load."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from wherry.elastic.keras_embedding import Embedding
from wherry.elastic.shards import Rows


def _fixed_table(table: Rows) -> Callable[[tf.Tensor], tf.Tensor]:
    """Unknown ids find a last row, of zeros."""
    last = len(table.ids)
    known = tf.Variable(np.append(table.ids, np.iinfo(np.int64).max), trainable=False)
    rows = tf.Variable(np.pad(table.values, [(0, 1), (0, 0)]), trainable=False)

    def look_up(ids: tf.Tensor) -> tf.Tensor:
        places = tf.searchsorted(known, ids)
        return tf.gather(rows, tf.where(tf.gather(known, places) == ids, places, last))

    return look_up


def export_keras(
    model: keras.Model, features: object, tables: list[tuple[Embedding, Rows]], folder: Path
) -> None:
    for layer, table in tables:
        layer.look_up = _fixed_table(table)
    # It is there for callbacks alone, and has none of the servers' state.
    optimizer, model.optimizer = getattr(model, "optimizer", None), None
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda given: model(given, training=False), [features])
    archive.write_out(str(folder), verbose=False)
    if not tables:
        model.save_weights(folder / "model.weights.h5")
        try:
            model.save(folder / "model.keras")
        except (NotImplementedError, TypeError, ValueError) as error:
            (folder / "model.keras").unlink(missing_ok=True)
            print(f"there is no model.keras beside the SavedModel, since Keras says: {error}")
    model.optimizer = optimizer
