"""Restart policies, the backoff limit, and restarting as a group."""

import pytest

from harness import condition, gate, job, role, until

GROUP = {"wherry.dev/restart": "group"}


def starts(wherry, name="a"):
    return wherry.logs(name).count("started")


def test_a_failed_worker_fails_the_job_and_stops_the_master(wherry):
    """trainer#1579"""
    wherry.apply(job("a", "PyTorchJob", Master=role("exec sleep 3600"), Worker=role("exit 1")))
    failed = condition(wherry.finish("a"), "Failed")
    assert failed["message"] == "worker-0 exited with code 1"
    assert wherry.processes("a") == []


def test_logs_and_exit_code_outlive_the_pods(wherry):
    """kubeflow/kubeflow#1039"""
    wherry.apply(job("a", policy={"cleanPodPolicy": "All"}, Worker=role("echo why; exit 7")))
    wherry.finish("a")
    assert wherry.pods("a") == {}
    assert wherry.logs("a") == "why\n"
    assert wherry.why("a")["exitCode"] == 7
    wherry("delete", "a")
    until(lambda: not list((wherry.home / "logs").iterdir()))


@pytest.mark.parametrize("restart", ["OnFailure", "ExitCode", "Always"])
@pytest.mark.parametrize("limit", [0, 2])
def test_backoff_limit_gives_every_policy_the_same_starts(wherry, restart, limit):
    """trainer#2045"""
    worker = role("echo started; exit 137", restart=restart)
    wherry.apply(job("a", policy={"backoffLimit": limit}, Worker=worker))
    progress = wherry.finish("a")["status"]["progress"]
    assert (progress["reason"], progress["retries"]) == ("BackoffLimitExceeded", limit)
    assert starts(wherry) == limit + 1


def test_the_count_of_retries_survives_the_server(wherry):
    """trainer#2045"""
    go = wherry.folder / "go"
    script = f"echo started; {gate(go)}; rm {go}; exit 137"
    wherry.apply(job("a", policy={"backoffLimit": 2}, Worker=role(script, restart="ExitCode")))
    for count in (1, 2, 3):
        until(lambda count=count: starts(wherry) == count)
        wherry.kill_server()
        go.touch()
    assert wherry.finish("a")["status"]["progress"]["reason"] == "BackoffLimitExceeded"
    assert starts(wherry) == 3


def test_a_low_exit_code_is_final_and_the_ttl_then_works(wherry):
    """trainer#2044"""
    master = role("echo started; exit 1", restart="ExitCode")
    wherry.apply(job("a", "PyTorchJob", policy={"backoffLimit": 3}, Master=master))
    finished = wherry.finish("a")
    assert finished["status"]["conditions"][-1]["type"] == "Failed"
    assert "completionTime" in finished["status"]
    assert starts(wherry) == 1
    policy = {"backoffLimit": 3, "ttlSecondsAfterFinished": 0}
    wherry.apply(job("a", "PyTorchJob", policy=policy, Master=master))
    until(lambda: wherry.get("jobs")["items"] == [])


@pytest.mark.parametrize("restart", ["OnFailure", "ExitCode"])
def test_a_retry_can_succeed(wherry, restart):
    mark = wherry.folder / "mark"
    wherry.apply(job("a", Worker=role(f"[ -e {mark} ] || {{ :>{mark}; exit 143; }}", 1, restart)))
    finished = wherry.finish("a")
    assert [c["type"] for c in finished["status"]["conditions"]][-1] == "Succeeded"
    assert condition(finished, "Restarting") == {}
    assert finished["status"]["progress"]["retries"] == 1


def test_a_deleted_pod_returns_under_its_name(wherry):
    """trainer#999"""
    done = wherry.folder / "done"
    worker = role(f"echo started; trap exit TERM; {gate(done)}", 2, "OnFailure")
    wherry.apply(job("a", policy={"backoffLimit": 0}, Worker=worker))
    until(lambda: starts(wherry) == 2)
    wherry("delete", "pod/a-worker-0")
    until(lambda: starts(wherry) == 3)
    assert set(wherry.pods("a")) == {"a-worker-0", "a-worker-1"}
    done.touch()
    assert wherry.finish("a")["status"]["progress"]["state"] == "Succeeded"


def three_ranks(wherry, annotations):
    """Rank 1 fails once, when all have started; the others block until it has been retried."""
    folder = wherry.folder
    script = f"""
        echo "started $RANK"; :>{folder}/up$RANK; trap 'echo "stopped $RANK"; exit 1' TERM
        {gate(folder / "up0")}; {gate(folder / "up2")}
        if [ $RANK = 1 ]; then
            [ -e {folder}/failed ] || {{ :>{folder}/failed; exit 1; }}
            :>{folder}/retried
        fi
        {gate(folder / "retried")}"""
    roles = {"Master": role(script, 1, "OnFailure"), "Worker": role(script, 2, "OnFailure")}
    wherry.apply(job("a", "PyTorchJob", annotations=annotations, **roles))
    progress = wherry.finish("a")["status"]["progress"]
    words = [line.split()[1] for line in wherry.logs("a").splitlines()]
    return progress, [word for word in words if word in ("started", "stopped")]


def test_a_group_stops_whole_and_starts_whole(wherry):
    """trainer#2000"""
    progress, events = three_ranks(wherry, GROUP)
    assert events == ["started"] * 3 + ["stopped"] * 2 + ["started"] * 3
    assert (progress["state"], progress["retries"], progress["attempt"]) == ("Succeeded", 1, 1)


def test_without_opting_in_only_the_failed_rank_restarts(wherry):
    """trainer#2000"""
    progress, events = three_ranks(wherry, None)
    assert events == ["started"] * 4
    assert (progress["state"], progress["retries"], progress["attempt"]) == ("Succeeded", 1, 0)


def test_deleting_one_pod_restarts_its_group(wherry):
    worker = role('echo "started $WHERRY_ATTEMPT"; exec sleep 9999', 2, "OnFailure")
    wherry.apply(job("a", annotations=GROUP, Worker=worker))
    until(lambda: starts(wherry) == 2)
    wherry("delete", "pod/a-worker-1")
    until(lambda: wherry.logs("a").count("started 1") == 2)
    assert wherry.get("jobs", "a")["status"]["progress"]["retries"] == 1


def test_a_dynamic_job_outlives_a_failed_worker(wherry):
    done = wherry.folder / "done"
    spec = {"enableDynamicWorker": True}
    wherry.apply(job("a", spec=spec, Chief=role(gate(done)), Worker=role("exit 1")))
    until(lambda: any("worker-0 failed" in note for note in wherry.why("a")["notes"]))
    done.touch()
    assert wherry.finish("a")["status"]["progress"]["state"] == "Succeeded"
