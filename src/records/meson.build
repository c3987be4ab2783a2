# The decoders that a worker loads.
