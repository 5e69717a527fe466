"""What the operator is told when agents are less confined than they could be, and the mend."""

from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]
_PROFILE = "agent-sandbox-bwrap"
_CONTAINER_SIGNS = ("/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io")
_SYSCTLS = Path("/proc/sys")
_NAMESPACE_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}

OR_UNCONFINED = (
    "No agent runs until then, unless you set ABX_AGENTS_ISOLATION=none, which gives agents all "
    "the rights of the server's user."
)
API_IN_REACH = (
    "This system cannot keep agents from calling the API, which asks for no token and is "
    "therefore a way out of their sandbox. Set ABX_SERVER_TOKEN, or use Linux 6.7 or later "
    "with Landlock."
)
FILES_STAY_ROOTS = (
    "The server is root but cannot act as another user, so agents' files will belong to root. "
    "Run it as a plain user."
)
UNDER_LANDLOCK = (
    "Under Landlock, agents can see that other files exist and what other processes' command "
    "lines are, can change the modes of their user's files, can dial the proxy's port number on "
    "any host, and have no servers of their own, /tmp, /dev/shm or terminal."
)


def for_bubblewrap() -> str:
    """What stands in bubblewrap's way on this machine."""
    if any(Path(sign).exists() for sign in _CONTAINER_SIGNS):
        return (
            "For bubblewrap, let the container make user namespaces and mount /proc. With Docker: "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
            "--security-opt systempaths=unconfined`."
        )
    if _sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor denies user namespaces here. Install the bubblewrap package, and allow it "
            f"them: `sudo cp {apparmor_profile()} /etc/apparmor.d/ && "
            f"sudo apparmor_parser -r /etc/apparmor.d/{_PROFILE}`."
        )
    for name, value in _NAMESPACE_SWITCHES.items():
        if _sysctl(name) == "0":
            return f"For bubblewrap, switch user namespaces on: `sudo sysctl {name}={value}`."
    return "Install the bubblewrap package, and allow the server's process user namespaces."


def apparmor_profile() -> Path:
    """A wheel holds the file; a checkout has it beside `src`."""
    packaged = _PACKAGE / "apparmor" / _PROFILE
    return packaged if packaged.exists() else _PACKAGE.parent / "deploy" / "apparmor" / _PROFILE


def _sysctl(name: str) -> str | None:
    with suppress(OSError):
        return _SYSCTLS.joinpath(*name.split(".")).read_text().strip()
    return None
