"""Real JupyterLab and TensorBoard."""

import base64
import contextlib
import json
import os
import socket
from urllib.parse import urlsplit

import psutil
import pytest
import websocket

from harness import until
from notebook_harness import Browser, jupyter_settings

pytestmark = pytest.mark.slow


def state(wherry):
    return wherry.get("notebook", "work-lab")["status"]["progress"]["state"]


def check_only_the_proxy_gets_in(wherry, browser):
    for process in wherry.processes("work-lab-0"):
        with contextlib.suppress(psutil.NoSuchProcess):
            assert psutil.CONN_LISTEN not in [each.status for each in process.net_connections()]
    token = wherry.get("secrets")["items"][-1]["data"]["token"]
    assert base64.b64decode(token).decode() not in wherry.logs("work-lab")
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        browser.socket("api/events/subscribe", origin="http://127.0.0.1:1")
    with pytest.raises(websocket.WebSocketBadStatusException, match="401"):
        browser.socket("api/events/subscribe", cookie=None)


def check_submitting(wherry, kernel, terminal):
    """pipelines#7777, #9774"""
    listing = "import kfp; print(kfp.Client().list_experiments().total_size)"
    experiment = {"apiVersion": "wherry.dev/v1", "kind": "Experiment", "metadata": {"name": "a"}}
    wherry.apply(experiment)
    assert kernel.run(listing) == "1\n"
    terminal.run("wherry run --name inner -- sh -c 'echo $((6 * 7))nd'", "42nd")
    wherry("wait", "inner")


def check_culling(wherry, browser, kernel):
    """Jupyter's own answers. test_notebook_proxy.py has the cases that must be spared."""
    kernel.send("import os, time\nwhile not os.path.exists('rest'): time.sleep(0.05)")
    until(lambda: browser.get("api/kernels").json()[0]["execution_state"] == "busy")
    (wherry.home / "config.yaml").write_text("notebooks: {idleTime: 1s}")
    wherry("stop")
    # The cookie outlives the server, whose port another test may have taken meanwhile.
    browser.base = wherry("notebook").stdout.partition("?")[0]
    until(lambda: browser.get("api/status").ok)
    assert browser.get("api/terminals").json()[0]["last_activity"]
    wherry.write("rest", "")
    until(lambda: state(wherry) == "Suspended")
    assert not wherry.processes("work-lab-0")


@pytest.mark.timeout(300)
def test_a_day_in_a_notebook(tmp_path, make_wherry):
    """kubeflow#6124: a terminal outlasts the proxy's only timeout, which ends a silent stranger."""
    wherry = make_wherry()
    wherry.env |= jupyter_settings(tmp_path) | {"HOME": str(tmp_path), "COLOUR": "teal"}
    wherry.write("random.py", "raise SystemExit('the user has a file of this name')")
    started = wherry("notebook", env={"SSH_CONNECTION": "192.0.2.1 5 192.0.2.2 2222"})
    (wherry.folder / "random.py").unlink()
    port = urlsplit(started.stdout).port
    assert f"ssh -N -L {port}:127.0.0.1:{port} -p 2222 " in started.stderr
    browser = Browser(started.stdout)
    assert "JupyterLab" in browser.get("lab").text
    check_only_the_proxy_gets_in(wherry, browser)

    terminal, quiet = browser.terminal(), browser.terminal()
    stranger = socket.create_connection(("127.0.0.1", port), timeout=60)
    kernel = browser.kernel()
    said = kernel.run("import os; print(os.getcwd(), os.getenv('COLOUR'), os.getenv('NB_PREFIX'))")
    assert said.split() == [str(wherry.folder), "teal", "/notebook/default/work-lab"]
    check_submitting(wherry, kernel, terminal)
    assert not (tmp_path / ".config" / "kfp").exists()
    saved = tmp_path / ".config" / "kfp" / "context.json"
    saved.parent.mkdir(parents=True)
    saved.write_text('{"namespace": "old", "other": "kept"}')
    kernel.run("kfp.Client().set_user_namespace('new')")
    assert json.loads(saved.read_text()) == {"namespace": "new", "other": "kept"}
    large = os.urandom(12 << 20)
    upload = {"type": "file", "format": "base64", "content": base64.b64encode(large).decode()}
    assert browser.put("api/contents/large", json=upload).status_code == 201
    assert "suspend" in wherry("notebook", "--memory", "1Gi", status=1).stderr
    with stranger:
        assert stranger.recv(1) == b""
    quiet.run("echo $((2 + 1))rd", "3rd")

    check_culling(wherry, browser, kernel)
    assert (wherry.folder / "large").read_bytes() == large


def test_tensorboard_shows_two_jobs(wherry):
    wherry.write(
        "train.py",
        """
        import os
        from tensorboard.summary import Writer
        writer = Writer(os.environ["WHERRY_OUTPUT"])
        writer.add_scalar("loss", 0.5, 1)
        writer.close()
        """,
    )
    # TensorBoard can do without TensorFlow, which is slow to import.
    wherry.write(
        "site/sitecustomize.py",
        "import sys; sys.modules['tensorflow'] = None",
    )
    wherry.env["PYTHONPATH"] = str(wherry.folder / "site")
    for name in ("small", "large"):
        wherry("run", "-d", "--name", name, "--", "python", "train.py")
    wherry("wait", "small", "large")
    browser = Browser(wherry("tensorboard", "small", "large").stdout)
    assert "/tensorboard/default/small-board-" in browser.base
    until(lambda: sorted(browser.get("data/runs").json()) == ["large/.", "small/."])
    assert "TensorBoard" in browser.get("").text
    assert Browser(wherry("tensorboard", "small", "large").stdout).base == browser.base
    assert len(wherry.get("tensorboards")["items"]) == 1
