"""The Python environment that `run` builds on a cluster."""

import pytest
from package_index import PackageIndex, wheel_of

from harness import TOOLS, until

VERSION = "import anchor; print(anchor.VERSION)"


@pytest.fixture
def index(cluster):
    index = PackageIndex()
    address = cluster.script("forward", index.server_port).stdout.strip()
    index.url = f"http://{address}/simple"
    index.flags = ["-e", f"PIP_INDEX_URL={index.url}", "-e", f"PIP_TRUSTED_HOST={address}"]
    yield index
    index.close()


def test_requirements_are_installed_once_for_all_replicas_and_runs(wherry, index):
    wherry.write("requirements.txt", "-r more/base.txt")
    wherry.write("more/base.txt", "anchor==1")
    first = wherry("run", *index.flags, "--workers", "3", "--", "anchor")
    assert first.stdout.count("anchor 1\n") == 3
    assert first.stderr.count("installing requirements.txt") == 1
    assert index.downloads == ["anchor-1"]

    index.requests.clear()
    wherry.write("train.py", VERSION)
    assert wherry("run", *index.flags, "--", "python", "train.py").stdout == "1\n"
    assert index.requests == []

    wherry.write("more/base.txt", "anchor==2")
    assert wherry("run", *index.flags, "--", "python", "train.py").stdout == "2\n"


@pytest.mark.thorough
def test_what_a_job_installs_is_its_own(wherry, index):
    wherry.write("requirements.txt", "anchor==1")
    script = """
        pip install -q --disable-pip-version-check anchor==2 buoy && anchor && buoy
        touch /wherry/cache/environments/x 2>/dev/null || echo read-only
    """
    assert wherry("run", *index.flags, "sh", "-c", script).stdout == "anchor 2\nbuoy 1\nread-only\n"
    result = wherry("run", *index.flags, "python", "-c", f"{VERSION}; import buoy", status=1)
    assert result.stdout.startswith("1\n") and "No module named 'buoy'" in result.stdout


@pytest.mark.thorough
def test_a_build_that_was_killed_is_never_used(wherry, index):
    wherry.write("requirements.txt", "anchor==1")
    index.is_open.clear()
    wherry("run", *index.flags, "--name", "killed", "--grace", "0", "-d", "anchor")
    until(lambda: index.downloads)
    wherry("delete", "killed")
    index.is_open.set()
    script = "anchor; ls -d /wherry/cache/environments/*-* | wc -l"
    assert wherry("run", *index.flags, "sh", "-c", script).stdout == "anchor 1\n1\n"


@pytest.mark.thorough
def test_an_image_with_its_own_user_and_commands(wherry, index, cluster):
    launcher = wherry.write("../launcher", f"#!/usr/bin/python3\n{VERSION}")
    launcher.chmod(0o755)
    # It takes the place of a command that the stand-in's images have.
    place = "/usr/local/bin/wheel" if cluster.node == "kubelet" else TOOLS / "wheel"
    cluster.script("image", "own:test", "--user", "1000", "--copy", f"{launcher}:{place}")
    wherry.write("requirements.txt", "anchor==1")
    script = "id -u && touch new && mkdir $HF_HOME && umask 77 && wheel > $WHERRY_OUTPUT/version"
    flags = [*index.flags, "--name", "a", "--image", "own:test"]
    assert wherry("run", *flags, "sh", "-c", script).stdout == "1000\n"
    assert wherry("cp", "a:version", "-").stdout == "1\n"


@pytest.mark.thorough
def test_a_failed_install_is_explained(wherry, index):
    wherry.write("requirements.txt", "anchor==3")
    result = wherry("run", *index.flags, "--name", "a", "--workers", "2", "anchor", status=1)
    why = wherry.why("a")
    assert why["cause"] == "InstallFailed"
    assert "could not install requirements.txt" in why["summary"]
    assert "anchor==3" in "\n".join(why["evidence"])
    assert why["fix"] in result.stderr and result.stdout == ""


@pytest.mark.thorough
def test_dependencies_of_a_project(wherry, index):
    wherry.write("pyproject.toml", '[project]\nname = "project"\ndependencies = ["anchor<2"]')
    assert wherry("run", *index.flags, "python", "-c", VERSION).stdout == "1\n"

    wherry.write("pyproject.toml", "[project\n")
    assert "line 1" in wherry("run", *index.flags, "true", status=1).stderr


@pytest.mark.thorough
def test_a_package_is_read_from_each_runs_folder(wherry, index):
    wherry.write("pyproject.toml", '[build-system]\nrequires = ["yard"]\nbuild-backend = "yard"')
    for word in ("first", "second"):
        wherry.write("src/project.py", f"print('{word}')")
        assert wherry("run", *index.flags, "python", "-m", "project").stdout == f"{word}\n"
    assert index.downloads == ["yard-1"]


@pytest.mark.thorough
@pytest.mark.skipif(not (TOOLS / "uv").exists(), reason="needs uv")
def test_a_lock_is_followed(wherry, index, cluster):
    # The kubelet's image has no uv, and so must fetch it.
    index.wheels.update([wheel_of("uv", 1, program=TOOLS / "uv")])
    wherry.write("requirements.txt", "not-this")
    wherry.write(
        "pyproject.toml", '[project]\nname = "a"\nversion = "1"\ndependencies = ["anchor"]'
    )
    lock = [TOOLS / "uv", "lock", "--no-config", "--no-cache", "--default-index", index.url]
    lock += ["--python", TOOLS / "python", "--upgrade-package", "anchor==1"]
    # With no variables, since this machine's may name another index.
    wherry.execute(cluster.command("exec", "env", "-i", "-C", wherry.folder, *lock))
    script = "anchor && uv run --quiet anchor"
    assert wherry("run", *index.flags, "sh", "-c", script).stdout == "anchor 1\n" * 2
