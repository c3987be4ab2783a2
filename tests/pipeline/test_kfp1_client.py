"""kfp's REST API, through kfp 1.8's client."""

from pathlib import Path

import pytest
from kfp import dsl
from pipeline_harness import Run, kfp_client, shell

nothing = shell("nothing", "true")


@dsl.pipeline
def newer():
    nothing()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_upload_run_wait_list_stop_and_retry(server, kfp1):
    """pipelines#11248, pipelines#4692, pipelines#6101 and pipelines#11761"""
    client, status = kfp_client(server), server.status()
    other = client.create_run_from_pipeline_func(newer, run_name="newer")
    script = Path(__file__).with_name("kfp1_session.py")
    server.execute([kfp1, script, status["url"], status["token"], other.run_id], timeout=300)

    states = {run.display_name: run.state for run in client.list_runs().runs}
    assert (states["twice"], states["stopped"]) == ("SUCCEEDED", "FAILED")
    names = {
        run["spec"]["displayName"]: run["metadata"]["name"] for run in server.get("runs")["items"]
    }
    stopped = Run(server, names["stopped"]).finish()
    assert (server.folder / "farewell").exists()
    assert (server.folder / "attempts").read_text() == "began\n"
    assert not server.processes(stopped.name)
    server("stop")
    assert "last words" in server.logs(stopped.name)
