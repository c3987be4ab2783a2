"""Importable, so that other models in the same zoo file still load."""

from typing import NoReturn


def embedding_column(*arguments: object, **options: object) -> NoReturn:
    raise NotImplementedError(
        "embedding_column needs DenseFeatures, which Keras 3 does not have; turn the values into "
        "ids with keras.layers.Hashing or StringLookup, and give those to "
        "elasticdl.python.elasticdl.layers.embedding.Embedding"
    )
