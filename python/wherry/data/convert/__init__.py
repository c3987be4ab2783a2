"""`wherry convert`: packs arrays or a folder as RecordIO of tf.train.Example."""
