"""Reads ranges of records from RecordIO, TFRecord and CSV files. See docs/elastic-data.md."""

from wherry.data.custom import custom_reader
from wherry.data.example import parse_example
from wherry.data.files import open_reader
from wherry.data.reader import DataError, Metadata, Reader

__all__ = ["DataError", "Metadata", "Reader", "custom_reader", "open_reader", "parse_example"]
