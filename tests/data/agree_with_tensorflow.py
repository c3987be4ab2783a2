"""Checks TFRecord and Example against TensorFlow's own, in the working folder."""

import numpy as np
import tensorflow as tf

from wherry.data import open_reader, parse_example
from wherry.data.example import pack_example

rng = np.random.RandomState(0)


def random_features():
    size = rng.choice([0, 1, 3, 100])
    integers = rng.randint(-(2**63), 2**63 - 1, size) >> rng.randint(64, size=size)
    texts = [rng.bytes(rng.choice([0, 5, 900])) for _ in range(size)]
    return {"größe": rng.randn(size).astype(np.float32), "ids": integers, "texts": texts}


def as_tensorflows(features):
    example = tf.train.Example()
    example.features.feature["größe"].float_list.value.extend(features["größe"])
    example.features.feature["ids"].int64_list.value.extend(features["ids"])
    example.features.feature["texts"].bytes_list.value.extend(features["texts"])
    return example


def as_lists(features):
    return {name: list(values) for name, values in features.items()}


records = []
types = {"größe": tf.float32, "ids": tf.int64, "texts": tf.string}
for _ in range(200):
    features = random_features()
    records.append(as_tensorflows(features).SerializeToString())
    assert as_lists(parse_example(records[-1])) == as_lists(features)
    ours = pack_example(features)
    assert as_lists(parse_example(ours)) == as_lists(features)
    parsed = tf.io.parse_single_example(ours, {n: tf.io.VarLenFeature(t) for n, t in types.items()})
    assert as_lists({n: each.values.numpy() for n, each in parsed.items()}) == as_lists(features)

for compression in ("", "GZIP", "ZLIB"):
    path = f"records-{compression}"
    with tf.io.TFRecordWriter(path, compression) as writer:
        for record in records:
            writer.write(record)
    reader = open_reader(path, {})
    assert reader.shards() == [(path, 0, len(records))]
    for start in rng.permutation(range(0, len(records), 10)).tolist():
        assert reader.read(path, start, start + 10) == records[start : start + 10]
print("agreed")
