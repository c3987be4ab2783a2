"""The server dies at each named point on a step's way, and no step is lost or repeated."""

import signal

from kfp import dsl
from pipeline_harness import Run, compile_kfp2, shell

from harness import gate, until

# In the order in which a step passes them.
POINTS = [
    "pod-planned",
    "pod-committed",
    "start-committed",
    "shim-started",
    "exit-seen",
    "exit-committed",
    "result-read",
    "result-committed",
]
NAMES = [f"step{number}" for number in range(50)]

append = shell("append", 'echo "$name" >> "$file"', name=str, file=str)
wait = shell("wait", gate("$flag"), flag=str)


@dsl.pipeline
def chain(file: str, flag: str):
    last = wait(flag=flag)
    for name in NAMES:
        last = append(name=name, file=file).after(last)


def test_fifty_steps_each_run_once(wherry):
    file, flag = wherry.folder / "names", wherry.folder / "flag"
    package = compile_kfp2(chain, wherry.folder / "chain.yaml")
    wherry("pipeline", "run", package, "--name=chain", "-d", f"-pfile={file}", f"-pflag={flag}")
    until(lambda: wherry.processes("chain"))
    wherry.kill_server()
    flag.touch()

    for passes in (1, 3):
        for point in POINTS:
            server = wherry.start("serve", env={"WHERRY_CRASH": f"{point}:{passes}"})
            assert server.wait() == -signal.SIGKILL
            assert f"crash point {point}" in server.stderr

    run = Run(wherry, "chain").finish("Succeeded")
    assert file.read_text().split() == NAMES
    assert run.progress["steps"]["succeeded"] == len(NAMES) + 1
    assert wherry.pods("chain") == {}
