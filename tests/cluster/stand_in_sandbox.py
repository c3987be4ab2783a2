"""The file system that a container sees on the stand-in node, as a bubblewrap command."""

import os
from pathlib import Path

from stand_in_inputs import expand

CHECKOUT = Path(__file__).resolve().parents[2]
VENV = CHECKOUT / ".venv"
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys", "/etc/alternatives", "/etc/ssl"]
SYSTEM += ["/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/os-release"]
BIND_LIBRARY = "/.stand-in-bind.so"


def stock_files():
    """Every image is the system's programs, and the Python of .venv if this user can run it."""
    shared = list(SYSTEM)
    has_venv = os.access(VENV / "bin/python", os.X_OK)
    if has_venv:
        shared += [VENV, (VENV / "bin/python").resolve().parents[1]]
    options = [word for path in shared for word in ("--ro-bind-try", path, path)]
    options += ["--tmpfs", "/usr/local/bin"]
    options += ["--symlink", "/usr/bin/python3", "/usr/local/bin/python"]
    return options, (f"{VENV}/bin:" if has_venv else "") + "/usr/local/bin:/usr/bin:/bin"


def volume_options(pod, container, env):
    options = []
    for mount in sorted(container.get("volumeMounts", []), key=lambda m: len(m["mountPath"])):
        source, read_only = pod.volumes[mount["name"]]
        source /= mount.get("subPath") or expand(mount.get("subPathExpr", ""), env)
        if not source.exists():
            source.mkdir(parents=True, exist_ok=True)
        bind = "--ro-bind" if read_only or mount.get("readOnly") else "--bind"
        options += [bind, source, mount["mountPath"]]
    return options


def sandbox_command(pod, container, image, env, folder):
    """Returns bubblewrap's arguments and environment. `folder` belongs to this one run."""
    root = folder / "root"
    for name in ("etc", "root", "tmp"):
        (root / name).mkdir(parents=True)
    # No name leaves the machine.
    (root / "etc/nsswitch.conf").write_text("hosts: files\n")
    (root / "etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    (folder / "message").touch()
    security = pod.spec.get("securityContext", {}) | container.get("securityContext", {})
    working_folder = container.get("workingDir", "/")
    files, path = stock_files()

    options = ["--die-with-parent", "--unshare-pid", "--as-pid-1", "--unshare-ipc"]
    options += ["--unshare-uts", "--hostname", pod.hostname, "--cap-drop", "ALL"]
    if user := security.get("runAsUser", image["user"].partition(":")[0]):
        options += ["--unshare-user", "--uid", user]
    options += ["--bind", root, "/", "--proc", "/proc", "--dev", "/dev", *files]
    options += ["--ro-bind", pod.hosts_file, "/etc/hosts"]
    options += ["--ro-bind", pod.node.folder / "bind.so", BIND_LIBRARY]
    options += ["--setenv", "LD_PRELOAD", BIND_LIBRARY]
    for source, target in image["files"]:
        options += ["--ro-bind", source, target]
    options += volume_options(pod, container, env)
    options += ["--bind", folder / "message", container["terminationMessagePath"]]
    options += ["--dir", working_folder, "--chdir", working_folder]
    if security.get("readOnlyRootFilesystem"):
        options += ["--remount-ro", "/"]

    command = [expand(word, env) for word in container.get("command", [])] or image["entrypoint"]
    command = command + [expand(word, env) for word in container.get("args", [])] or ["python3"]
    defaults = {"PATH": path, "HOME": "/root", "LANG": "C.UTF-8", "HOSTNAME": pod.hostname}
    env = defaults | image["env"] | env | {"STAND_IN_POD_IP": pod.address}
    return [*map(str, options), "--", *command], env
