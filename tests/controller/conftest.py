"""Every test here runs on each back end, and with delayed watches and injected conflicts."""

import pytest

from harness import PROGRAM


@pytest.fixture(params=["local", pytest.param("unsteady", marks=pytest.mark.slow)])
def wherry(request, make_wherry):
    if request.param == "unsteady":
        return make_wherry(program=PROGRAM.parent / "tests" / "controller" / "wherry-unsteady")
    return make_wherry()
