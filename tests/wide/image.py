"""Builds the Dockerfile with buildah and runs it with runc. Neither needs an engine or a registry.

The base is a stand-in made of Debian's packages, unless JOINWATCH_TEST_BASE names an image.
"""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from joinwatch.sandbox.binaries import cache_folder
from tests.deploy.tools import ROOT
from tests.wide.environments import run

STAND_IN = "localhost/joinwatch-stand-in:bookworm"
_PACKAGES = "python3,python3-venv,python-is-python3,ca-certificates,passwd,libstdc++6"
_TRUST = "/etc/ssl/certs/ca-certificates.crt"
_MASKS = ["nosuid", "nodev"]


def require_tools():
    if missing := [name for name in ("buildah", "mmdebstrap", "runc") if not shutil.which(name)]:
        pytest.fail(f"Install Debian's {', '.join(missing)}.")
    if os.geteuid():
        pytest.fail("Building and running the image needs root.")


def buildah(*arguments):
    """With a store of its own, so that the developer's images stay as they are."""
    store = cache_folder() / "images"
    return run("buildah", f"--root={store}/root", f"--runroot={store}/run", *arguments)


def base():
    if chosen := os.environ.get("JOINWATCH_TEST_BASE"):
        return chosen
    if STAND_IN not in buildah("images", "--format={{.Name}}:{{.Tag}}"):
        _make_stand_in()
    return STAND_IN


def _make_stand_in():
    mirror = os.environ.get("DEBIAN_MIRROR", "").split()
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "root.tar")
        options = "--variant=essential", f"--include={_PACKAGES}"
        run("mmdebstrap", *options, "bookworm", archive, *mirror)
        container = buildah("from", "scratch")
        buildah("add", container, archive, "/")
    buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
    buildah("commit", "--rm", container, STAND_IN)


def own_trust():
    """The developer's certificate bundle, which a mirror of PyPI or conda-forge may need."""
    bundle = os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE")
    return {_TRUST: Path(bundle)} if bundle else {}


def build(target):
    """The image's name. pip's settings are mounted for the build, and reach no layer."""
    name = f"localhost/joinwatch:{target}"
    index = os.environ.get("PIP_INDEX_URL")
    with tempfile.NamedTemporaryFile("w") as pip:
        pip.write(f"[global]\ncert = {_TRUST}\n" + (f"index-url = {index}\n" if index else ""))
        pip.flush()
        mounts = own_trust() | {"/etc/pip.conf": pip.name}
        buildah(
            *("build", "--isolation=chroot", "--layers", f"--build-arg=BASE={base()}"),
            *(f"--volume={source}:{place}:ro" for place, source in mounts.items()),
            *(f"--target={target}", f"--tag={name}", ROOT),
        )
    return name


class Container:
    """It has no capabilities and cannot gain any. It shares the network of whoever starts it."""

    def __init__(self, image, workspace):
        self._workspace = workspace
        self._name = buildah("from", f"--name=joinwatch-{secrets.token_hex(4)}", image)
        self._runc = [shutil.which("runc"), f"--root={workspace.folder}/runc"]
        self.root = Path(buildah("mount", self._name))
        self.config = json.loads(buildah("inspect", self._name))["OCIv1"]["config"]

    def named_volume(self, place):
        """As Docker makes one: a copy of the folder that it covers, with that folder's owner."""
        volume = self._workspace.folder / f"volume-{Path(place).name}"
        run("cp", "--archive", self.root / place.lstrip("/"), volume)
        return volume

    def start(self, *, args=(), env=None, user=None, read_only, writable, readable, tmpfs=()):
        """`writable` and `readable` map a place in the container to a file or folder here."""
        uid, gid = user or map(int, self.config["User"].split(":"))
        variables = dict(each.split("=", 1) for each in self.config["Env"]) | (env or {})
        mounts = [
            _mount("/proc", "proc", "proc"),
            _mount("/dev", "tmpfs", "tmpfs", "nosuid", "mode=755"),
            _mount("/dev/shm", "tmpfs", "shm", *_MASKS, "noexec", "mode=1777"),
            *(_mount(place, "tmpfs", "tmpfs", *_MASKS, "noexec", "mode=1777") for place in tmpfs),
            *(_mount(place, "bind", source, "rbind") for place, source in writable.items()),
            *(_mount(place, "bind", source, "rbind", "ro") for place, source in readable.items()),
        ]
        specification = {
            "ociVersion": "1.0.2",
            "root": {"path": str(self.root), "readonly": read_only},
            "process": {
                "args": [*self.config["Entrypoint"], *(args or self.config["Cmd"])],
                "env": [f"{name}={value}" for name, value in variables.items()],
                "cwd": self.config["WorkingDir"],
                "user": {"uid": uid, "gid": gid},
                "capabilities": {},
                "noNewPrivileges": True,
            },
            "mounts": mounts,
            "linux": {"namespaces": [{"type": kind} for kind in ("pid", "ipc", "mount")]},
        }
        self._workspace.write("config.json", json.dumps(specification))
        # The shell reports the container's exit status, which a Workspace does not keep.
        script = '"$@"; echo "exit status $?"'
        self._workspace.start(
            "container", ["sh", "-c", script, "sh", *self._runc, "run", self._name]
        )

    def wait_until(self, ready):
        self._workspace.wait_until("container", ready)

    @property
    def output(self):
        return self._workspace.log("container")

    def execute(self, *command):
        """Run another program in it, as a health check does."""
        command = [*self._runc, "exec", self._name, *command]
        return subprocess.run(command, capture_output=True, text=True)

    def stop(self):
        """As an engine does, with SIGTERM. It must end by itself, and cleanly."""
        run(*self._runc, "kill", self._name, "TERM")
        self.wait_until(lambda: "exit status" in self.output[-20:])
        assert self.output.endswith("exit status 0\n"), self.output
        assert "Traceback" not in self.output
        self._workspace.stop("container")
        self._workspace.log_file("container").write_text("")

    def remove(self):
        subprocess.run([*self._runc, "delete", "--force", self._name], capture_output=True)
        buildah("rm", self._name)


def _mount(place, kind, source, *options):
    return {"destination": place, "type": kind, "source": str(source), "options": options}
