"""runPolicy: time limits, suspension, and leaving a job to another manager."""

from datetime import datetime, timezone

from harness import condition, job, role, until


def test_ttl_fires_with_no_further_request(wherry):
    """trainer#1533"""
    wherry.apply(job("a", policy={"ttlSecondsAfterFinished": 2}, Worker=role("echo hi")))
    ended = wherry.finish("a")["status"]["progress"]["completionTime"]
    # The folder is watched, since a request could be what wakes the server.
    assert list((wherry.home / "logs").iterdir())
    until(lambda: not list((wherry.home / "logs").iterdir()), timeout=20)
    age = datetime.now(timezone.utc) - datetime.fromisoformat(ended.replace("Z", "+00:00"))
    assert age.total_seconds() >= 2
    assert wherry.get("jobs")["items"] == []


def test_a_ttl_that_expired_while_the_server_was_down(wherry):
    """trainer#1533"""
    wherry.apply(job("a", policy={"ttlSecondsAfterFinished": 2}, Worker=role("true")))
    ended = wherry.finish("a")["status"]["progress"]["completionTime"]
    wherry.kill_server()
    ended = datetime.fromisoformat(ended.replace("Z", "+00:00"))
    until(lambda: (datetime.now(timezone.utc) - ended).total_seconds() > 2)
    until(lambda: wherry.get("jobs")["items"] == [])


def test_the_deadline_has_a_timer(wherry):
    wherry.apply(job("a", policy={"activeDeadlineSeconds": 1}, Worker=role("exec sleep 9999")))
    assert wherry("wait", "a", status=1).returncode == 1
    assert wherry.why("a")["cause"] == "DeadlineExceeded"
    wherry.finish("a")
    assert wherry.processes("a") == []


def test_suspend_and_resume(wherry):
    script = """
        trap 'echo saving; exit 0' TERM; echo "attempt $WHERRY_ATTEMPT"
        while [ $WHERRY_ATTEMPT = 0 ]; do sleep 0.05; done"""
    wherry.apply(job("a", policy={"backoffLimit": 0}, Worker=role(script, 2)))
    until(lambda: wherry.logs("a").count("attempt 0") == 2)
    wherry("suspend", "a")
    until(lambda: wherry.get("jobs", "a")["status"]["progress"]["stopped"])
    suspended = wherry.get("jobs", "a")
    assert suspended["status"]["conditions"][-1]["type"] == "Suspended"
    assert "startTime" not in suspended["status"]
    assert wherry.pods("a") == {}
    assert wherry.logs("a").count("saving") == 2

    wherry("resume", "a", "-d")
    finished = wherry.finish("a")
    assert finished["status"]["progress"]["state"] == "Succeeded"
    assert condition(finished, "Suspended")["reason"] == "TFJobResumed"
    assert wherry.logs("a").count("attempt 1") == 2


def test_a_job_that_starts_suspended_makes_no_pod(wherry):
    wherry.apply(job("a", policy={"suspend": True}, Worker=role("echo $WHERRY_ATTEMPT")))
    wherry.until_state("a", "Suspended")
    assert wherry.pods("a") == {}
    assert wherry("resume", "a").stdout == "0\n"


def test_a_job_managed_elsewhere_is_left_alone(wherry):
    elsewhere = job("a", policy={"managedBy": "kueue.x-k8s.io/multikueue"}, Worker=role("true"))
    wherry.apply(elsewhere)
    wherry.apply(job("b", Worker=role("true")))
    wherry.finish("b")
    assert "status" not in wherry.get("jobs", "a")
    assert wherry.pods("a") == {}
