"""A zoo's logger. The worker sets the root logger's level and handler, which this one inherits."""

import logging

default_logger = logging.getLogger("elasticdl")
