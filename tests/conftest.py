import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from dashboard_harness import Visitor, chromium
from harness import SHARED, Wherry
from s3_server import S3Server

# A shell starts background jobs with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So would they a hang-up that `nohup` ignores. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

os.environ["NO_GCE_CHECK"] = "true"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Manifests name public images, which an engine on this machine would pull.
os.environ["WHERRY_CONTAINER_ENGINE"] = "none"


@pytest.fixture
def make_wherry(tmp_path):
    """Makes installations, each with a home and a working folder of its own."""
    made = []

    def make(config=None, **options):
        made.append(Wherry(tmp_path / f"w{len(made)}", config, **options))
        return made[-1]

    yield make
    faults = [fault for wherry in made for fault in wherry.close()]
    assert not faults, "\n".join(faults)


@pytest.fixture
def wherry(make_wherry):
    return make_wherry()


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the outside manifests and data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Tests share its bucket, so each keeps to a folder of its own."""
    with contextlib.closing(S3Server(tmp_path_factory.mktemp("s3"))) as server:
        server.await_start()
        yield server


@pytest.fixture(scope="session")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def make_visitor(browser):
    """Makes browser profiles, and fails the test if a page in one misbehaves."""
    made = []

    def make(**options):
        made.append(Visitor(browser, **options))
        return made[-1]

    yield make
    faults = [fault for visitor in made for fault in visitor.close()]
    assert not faults, "\n".join(faults)


@pytest.fixture
def page(wherry, make_visitor):
    """The dashboard of `wherry`, with its owner logged in."""
    return make_visitor().log_in(wherry)
