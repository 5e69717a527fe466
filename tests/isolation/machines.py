"""The machines that a server may find itself on, made without changing this one."""

import os
import platform
import pwd
import shutil
import site
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.isolation.agents import plant, run_inside
from tests.support.server import PINNED_CLIS, REPOSITORY, SYSTEM_PATH, Server

USERS = ("root", "plain") if os.geteuid() == 0 else ("plain",)
PLAIN = pwd.getpwnam("daemon") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())

# Runs a command under a seccomp filter, whose steps are the first argument.
FILTERED = """
import ast, ctypes, os, struct, sys

code = [*ast.literal_eval(sys.argv[1]), (6, 0, 0, 0x7FFF0000)]
steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in code))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
assert prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(code), ctypes.addressof(steps))) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""
DOCKERS_CAPABILITIES = """
import ctypes, os, sys

for capability in range(41):
    if not 0xA80425FB >> capability & 1:
        ctypes.CDLL(None).prctl(24, ctypes.c_ulong(capability))
os.execv(sys.argv[1], sys.argv[1:])
"""
AS_PLAIN_USER = f"""
import os, sys

os.setgroups([]); os.setgid({PLAIN.pw_gid}); os.setuid({PLAIN.pw_uid})
os.execv(sys.argv[1], sys.argv[1:])
"""


def _missing(call):
    return [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50026)]


def _filtered(server, steps):
    return run_inside(server, sys.executable, "-c", FILTERED, repr(steps))


def without_user_namespaces(server):
    """As in Docker: `clone` and `unshare` refuse CLONE_NEWUSER, and there is no `clone3`."""
    refusal = [(0x20, 0, 0, 16), (0x45, 0, 1, 0x10000000), (6, 0, 0, 0x50001)]
    steps = _missing(435)
    for call in {"x86_64": (56, 272), "aarch64": (220, 97)}[platform.machine()]:
        steps += [(0x20, 0, 0, 0), (0x15, 0, len(refusal), call), *refusal]
    return _filtered(server, steps)


def as_in_docker(server):
    """With no user namespaces, and for root only the capabilities that Docker gives by default."""
    if os.geteuid() == 0:
        run_inside(server, sys.executable, "-c", DOCKERS_CAPABILITIES)
    return without_user_namespaces(server)


def without_landlock(server):
    return _filtered(server, _missing(444))


def with_failing_bubblewrap(server):
    """Like one that is too old."""
    script = "#!/bin/sh\necho 'bwrap: Unknown option --bind-fd' >&2; exit 1\n"
    program = plant(server.root / "programs/bwrap", script)
    program.chmod(0o755)
    server.configure(PATH=f"{program.parent}:{server.env['PATH']}")
    return server


def believing(server, facts):
    """`facts` are Python expressions, by the names in the runtime that they replace."""
    lines = ["import importlib, pathlib, runpy"]
    for name, value in facts.items():
        module, _, attribute = f"agent_sandbox.runtime.{name}".rpartition(".")
        lines.append(f"importlib.import_module({module!r}).{attribute} = {value}")
    lines.append("runpy.run_module('agent_sandbox.server', run_name='__main__')")
    server._command = lambda *args: [sys.executable, "-c", "\n".join(lines), *map(str, args)]
    return server


def with_oldest_landlock(server):
    """Linux 6.8, as Ubuntu 24.04 has it."""
    server.configure(ABX_AGENTS_ISOLATION="landlock")
    return believing(server, {"isolation.ruleset.landlock_version": "lambda: 4"})


def outside_linux(server):
    facts = {"disk.ownership.can_hand_over": "lambda: False", "isolation.choice.ON_LINUX": False}
    return believing(server, facts)


def path_without_bubblewrap(directory):
    directory.mkdir()
    for system in SYSTEM_PATH.split(":"):
        for program in Path(system).glob("*"):
            if program.name != "bwrap" and not (directory / program.name).is_symlink():
                (directory / program.name).symlink_to(program)
    return f"{PINNED_CLIS}:{directory}"


@contextmanager
def server_of(user, model, **options):
    """Not yet started. It lies outside pytest's directory, which a plain user cannot enter."""
    root = Path(tempfile.mkdtemp(prefix="server-")).resolve()
    server = Server(root, model.url, **options)
    server.uid = 0 if user == "root" else PLAIN.pw_uid
    if server.uid != os.geteuid():
        python = _python_for_plain_user()
        server.configure(PYTHONPATH=":".join([str(REPOSITORY / ".dev"), *site.getsitepackages()]))
        server._command = lambda *args: [python, "-m", "agent_sandbox.server", *map(str, args)]
        run_inside(server, sys.executable, "-c", AS_PLAIN_USER)
        give_to_user_of(server, root)
    try:
        yield server
    finally:
        server.close()
        shutil.rmtree(root)


def give_to_user_of(server, *paths):
    """So that nothing but the sandbox keeps the agent from them."""
    if server.uid != os.geteuid():
        subprocess.run(["chown", "-hR", f"{PLAIN.pw_name}:", *paths], check=True)


def _python_for_plain_user():
    """This one may be installed in root's home."""
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        trial = [sys.executable, "-c", AS_PLAIN_USER, python, "-c", "import sqlite3"]
        if subprocess.run(trial, capture_output=True, check=False).returncode == 0:
            return python
    raise AssertionError(f"{PLAIN.pw_name} can run no Python of this version. Install one in /usr.")
