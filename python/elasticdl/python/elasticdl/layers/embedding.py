"""The Keras layer whose table grows on demand."""

from wherry.elastic.keras_embedding import Embedding

__all__ = ["Embedding"]
