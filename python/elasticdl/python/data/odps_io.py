"""Zoos ask whether ODPS is set up before they write to it. Wherry cannot, and says so then."""

import os

from elasticdl.python.common.constants import MaxComputeConfig

_VARIABLES = (
    MaxComputeConfig.PROJECT_NAME,
    MaxComputeConfig.ACCESS_ID,
    MaxComputeConfig.ACCESS_KEY,
)


def is_odps_configured() -> bool:
    return os.environ.keys() >= set(_VARIABLES)


class ODPSWriter:
    def __init__(self, *arguments: object, **options: object) -> None:
        raise NotImplementedError(
            "Wherry does not write ODPS (MaxCompute) tables; "
            f"unset {MaxComputeConfig.PROJECT_NAME}, or write the table with the pyodps package"
        )
