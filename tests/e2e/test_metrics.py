"""`wherry metrics` and its route. tests/unit/history has the kinds of line."""

import csv
import json
import re

import pytest
import requests

from harness import Wherry, gate, job, role, until
from pseudo_terminal import Terminal


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    wherry = Wherry(tmp_path_factory.mktemp("metrics"))
    falling = "for i in 1 2 3 4 5 6 7 8; do echo step=${i}0 loss=$((9 - i)) lr=0.5; done"
    wherry.apply(
        job("falling", kind="PyTorchJob", Worker=role(falling, replicas=2)),
        job("diverging", Worker=role("echo 'Epoch 1, loss: 2.5'; printf 'Epoch 2, loss: nan'")),
        job("silent", Worker=role("echo listening on localhost:8080")),
    )
    wherry("wait", "falling", "diverging", "silent")
    yield wherry
    faults = wherry.close()
    assert not faults, "\n".join(faults)


def curves(wherry, name, *flags, source="log"):
    (item,) = json.loads(wherry("metrics", name, "-o", "json", *flags).stdout)["items"]
    return {(c["replica"], c["name"]): c for c in item["curves"] if c["source"] == source}


def test_jobs_are_compared_in_a_table(server):
    table = server("metrics", "diverging", "falling", "--name", "loss", "--replica", "worker-0")
    assert [re.split("  +", line) for line in table.stdout.splitlines()] == [
        ["METRIC", "JOB", "REPLICA", "LAST", "MIN", "MAX", "POINTS", "AT"],
        ["loss", "diverging", "worker-0", "nan", "2.5", "2.5", "2 (1 not finite)", "epoch 2"],
        ["loss", "falling", "worker-0", "1", "1", "8", "8", "step 80"],
    ]
    assert table.stderr == ""


def test_a_terminal_gets_sparklines(server):
    terminal = Terminal(server, ["metrics", "pod/diverging-worker-0", "falling"], {})
    assert terminal.wait() == 0
    terminal.close()
    assert {"█▇▆▅▄▃▂▁", "▁▁▁▁▁▁▁▁", "▁!"} <= {line.split()[-1] for line in terminal.screen()}


def test_csv_has_a_row_for_each_point(server):
    text = server("metrics", "diverging", "--name", "loss", "-o", "csv").stdout
    first, second = csv.DictReader(text.splitlines())
    assert re.fullmatch(r"20\d\d-.*\.\d{6}Z", first.pop("time"))
    assert ",".join(first) == "job,replica,source,artifact,metric,axis,step,value,attempt"
    assert ",".join(first.values()) == "diverging,worker-0,log,,loss,epoch,1,2.5,0"
    assert second["value"] == "NaN"


def test_what_is_missing_is_explained(server):
    assert "lines such as `step=10 loss=0.25`" in server("metrics", "silent").stderr
    assert "did you mean loss?" in server("metrics", "falling", "--name", "los").stderr
    assert "--points" in server("metrics", "falling", "--points", "1", status=2).stderr


def test_the_route(server):
    status = server.status()
    with requests.Session() as http:
        http.trust_env = False
        url = status["url"] + "/wherry/v1/namespaces/default/pytorchjobs/falling/metrics"
        assert http.get(url).status_code == 401
        http.headers["Authorization"] = f"Bearer {status['token']}"
        assert http.get(url.replace("falling", "absent")).status_code == 404
        assert "5 or more" in http.get(url, params={"points": "x"}).json()["message"]
        answer = http.get(url, params={"points": 5, "name": "loss,other"}).json()
    assert {"loss", "lr"} <= set(answer["names"])
    assert answer["truncated"] is False
    curve = next(each for each in answer["curves"] if each["replica"] == "worker-1")
    assert len(answer["curves"]) == 2
    assert len(curve.pop("times")) == 4
    assert curve == {
        "name": "loss",
        "replica": "worker-1",
        "source": "log",
        "axis": "step",
        "count": 8,
        "notFinite": 0,
        "last": 1,
        "min": 1,
        "max": 8,
        "steps": [10, 20, 70, 80],
        "values": [8, 7, 2, 1],
        "attempts": [0, 0, 0, 0],
    }


def test_a_curve_grows_across_attempts_and_no_line_is_read_twice(server):
    script = f"""
        [ $WHERRY_ATTEMPT = 0 ] || {{ echo loss=1; exit; }}
        printf 'loss=3\\nloss=2'; {gate("more")}; echo .5; {gate("never")}
    """

    def values():
        return curves(server, "growing").get(("worker-0", "loss"), {}).get("values")

    server.apply(job("growing", Worker=role(script)))
    assert until(values) == [3]
    (log,) = [path for path in server.home.glob("logs/*") if b"F loss=3\n" in path.read_bytes()]
    with log.open("r+b") as file:
        file.seek(log.read_bytes().index(b"loss=3"))
        file.write(b"loss=7")
    server.write("more", "")
    until(lambda: values() == [3, 2.5])
    server("suspend", "growing")
    server("resume", "growing")
    server("wait", "growing")
    curve = curves(server, "growing")["worker-0", "loss"]
    assert (curve["values"], curve["steps"]) == ([3, 2.5, 1], [1, 2, 3])
    assert curve["attempts"] == [0, 0, 1]


def test_cpu_and_memory_are_kept_as_long_as_the_job(wherry):
    busy = "import os\nheld = b'x' * 50_000_000\nwhile not os.path.exists('enough'): pass"
    wherry("run", "-d", "--name", "busy", "--", "python", "-c", busy)

    def greatest(name):
        return curves(wherry, "busy", source="usage").get(("master-0", name), {}).get("max", 0)

    until(lambda: greatest("memory") > 50_000_000 and greatest("cpu") > 0)
    wherry.write("enough", "")
    wherry("wait", "busy")
    wherry("delete", "pod", "busy-master-0", "--ignore-not-found")
    wherry("stop")
    assert re.search(r"^memory +master-0 .* MiB", wherry("metrics", "busy").stdout, re.M)
    (samples,) = wherry.home.glob("usage/*")
    assert samples.read_text().startswith("wherry-usage 1\n")
    wherry("delete", "busy")
    until(lambda: not samples.exists())
