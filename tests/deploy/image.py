"""The image, built and run by buildah with no daemon, registry or cgroup. It takes root.

The server has the image's files and user, a seccomp profile and no capabilities. Its network is the
machine's, and no AppArmor profile binds it.
"""

import json
import os
import resource
import shutil
import sys
from pathlib import Path

import psutil

from tests.deploy.files import DEPLOY, run
from tests.support.server import MODEL_KEY, PATIENCE, REPOSITORY, Server

USER = 10001
_CACHE = REPOSITORY / "build" / "containers"
_BASE, _IMAGE = "localhost/debian", "localhost/agent-sandbox"
_BUILDAH = ("buildah", f"--root={_CACHE}/images", f"--runroot={_CACHE}/run")
_TOOLS = Path(shutil.which("buildah") or sys.exit("Run `make deploy-check`.")).parents[1]
_POLICY = f"--signature-policy={_TOOLS}/etc/containers/policy.json"
_OPTIONS = (
    *(_POLICY, "--isolation=chroot", "--pull=never"),
    # buildah's defaults may lie above this process's hard limits.
    "--ulimit=nofile={0}:{0}".format(resource.getrlimit(resource.RLIMIT_NOFILE)[1]),
    "--ulimit=nproc={0}:{0}".format(resource.getrlimit(resource.RLIMIT_NPROC)[1]),
)
_MASKED = (), ("setpriv", "--no-new-privs")
# buildah cannot leave all of /proc uncovered, so root mounts another before it gives way.
_UNMASKED = (
    ("--user=0", "--cap-add=CAP_SYS_ADMIN,CAP_SETUID,CAP_SETGID,CAP_SETPCAP"),
    (
        *("unshare", "--pid", "--fork", "--mount-proc", "setpriv", "--no-new-privs"),
        *(f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "--bounding-set=-all"),
        *("env", "HOME=/home/agent-sandbox"),
    ),
)
DEFAULT_PROFILE = os.getenv("SECCOMP", _TOOLS / "share/containers/seccomp.json")
"""Podman's, unless $SECCOMP names another, such as Docker's."""


def build():
    """Gives the image's configuration."""
    if _BASE not in run(*_BUILDAH, "images"):
        _bootstrap(_CACHE / "debian")
    source = f"--file={DEPLOY}/Containerfile", f"--build-arg=BASE={_BASE}", REPOSITORY
    run(*_BUILDAH, "build", *_OPTIONS, "--layers", f"--tag={_IMAGE}", *source)
    return json.loads(run(*_BUILDAH, "inspect", "--type=image", _IMAGE))["OCIv1"]["config"]


def _bootstrap(root):
    """Stands in for debian:trixie-slim, and trusts what this machine does, as behind a proxy."""
    run("debootstrap", "--variant=minbase", "--include=ca-certificates", "trixie", root)
    trusted = "usr/local/share/ca-certificates"
    shutil.copytree(Path("/", trusted), root / trusted, dirs_exist_ok=True)
    run("chroot", root, "sh", "-c", "update-ca-certificates && apt-get clean")
    container = run(*_BUILDAH, "from", "scratch").strip()
    run(*_BUILDAH, "add", container, root, "/")
    run(*_BUILDAH, "commit", _POLICY, "--rm", container, _BASE)
    shutil.rmtree(root)


class Container(Server):
    """A server in the image, on loopback. As when deployed, it can write only to two mounts."""

    def __init__(self, root, model_url, volume, seccomp, unmasked, command, **env):
        super().__init__(root, model_url)
        self.env = {"OPENAI_BASE_URL": model_url, "OPENAI_API_KEY": MODEL_KEY} | env
        for directory in (volume, self.temp_dir):
            directory.mkdir(exist_ok=True)
            os.chown(directory, USER, USER)
        options = "--cap-drop=all", f"--security-opt=seccomp={seccomp}"
        self._name = run(*_BUILDAH, "from", *_OPTIONS, *options, _IMAGE).strip()
        self._options, entry = _UNMASKED if unmasked else _MASKED
        self._program = *entry, *command
        self._mounts = [f"{volume}:/var/lib/agent-sandbox", f"{self.temp_dir}:/tmp"]
        self._mounts += [f"{self.home}:{path}:ro" for path in ("/home/agent-sandbox", "/var/tmp")]

    def _command(self, *args):
        options = [f"--env={name}={value}" for name, value in self.env.items()]
        options += [f"--volume={mount}" for mount in self._mounts]
        buildah = "env", f"PATH={os.environ['PATH']}", *_BUILDAH, "run", "--isolation=chroot"
        program = *self._program, *map(str, args)
        return [*buildah, *self._options, *options, self._name, "--", *program]

    def terminate(self):
        """SIGTERM to the container's first process, as a runtime sends it."""
        family = psutil.Process(self.process.pid).children(recursive=True)
        inside = (each for each in family if "buildah" not in each.cmdline()[0])
        next(each for each in inside if each.uids().real == USER).terminate()

    def stop(self):
        if self.process.poll() is None:
            self.terminate()
        return self.process.wait(PATIENCE)

    def close(self):
        super().close()
        run(*_BUILDAH, "rm", self._name)
