"""The package mirrors that this machine's pip, npm and apt are configured with.

A sandbox is told of each without its password, which the proxy adds.
"""

import configparser
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from string import Template

from msgspec.structs import replace
from yarl import URL

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.net.proxy.targets import PORTS, Target, parse_url

_URL = re.compile(r"https?://[^\s\"']+")
# A password, or a proxy that a sandbox could not reach.
_NOT_FOR_SANDBOXES = re.compile(
    r"://[^/\s]*@|_(auth|authToken|password)\s*=|^\s*(https?[-_])?proxy\s*[=:]", re.MULTILINE
)
_APT_LOGIN = re.compile(r"machine\s+(?:\w+://)?([^\s/]+)\S*\s+login\s+(\S+)\s+password\s+(\S+)")
_PIP_URLS = ("index-url", "extra-index-url")
_PIP_FILES = ("etc/xdg/pip/pip.conf", "etc/pip.conf")
_NPM_FILES = ("etc/npmrc", "usr/etc/npmrc", "usr/local/etc/npmrc")


class Mirrors:
    def __init__(self, environ: Mapping[str, str], root: Path = Path("/")) -> None:
        self.targets: set[Target] = set()
        self.logins: dict[tuple[str, Target], bytes] = {}  # an Authorization, by scheme and host
        self.variables: dict[str, str] = {}  # for settings whose source a sandbox does not see
        self.hidden_files: list[Path] = []
        self._environ = environ
        self._root = root
        self._home = Path(environ.get("HOME", "/nonexistent"))
        self._read_pip()
        self._read_npm()
        self._read_apt()

    def hidden_in(self, config: Config) -> Config:
        """The settings for a launcher. With the host's network, programs need those files."""
        hidden = self.hidden_files if config.network == "proxy" else ()
        return replace(config, private_files=(*config.private_files, *hidden))

    def _read_pip(self) -> None:
        config = Path(self._environ.get("XDG_CONFIG_HOME") or self._home / ".config")
        files = [self._root / name for name in _PIP_FILES]
        files += [self._home / ".pip/pip.conf", config / "pip/pip.conf"]
        files += [Path(name)] if (name := self._environ.get("PIP_CONFIG_FILE")) else []
        for path in files:
            self._take_pip(_pip_settings(_text(path)), visible=self._check(path))
        self._take_pip(_prefixed(self._environ, "pip_"), visible=False)

    def _take_pip(self, settings: Mapping[str, str], *, visible: bool) -> None:
        for name in (*_PIP_URLS, "find-links", "trusted-host"):
            words = settings.get(name, "").split()
            if name != "trusted-host":
                words = list(self._open(words))
            if words and not visible:
                self.variables[f"PIP_{name.upper().replace('-', '_')}"] = " ".join(words)

    def _read_npm(self) -> None:
        given = _prefixed(self._environ, "npm_config_")
        files = [self._root / name for name in _NPM_FILES]
        files += [Path(given["globalconfig"])] if "globalconfig" in given else []
        files.append(Path(given.get("userconfig") or self._home / ".npmrc"))
        sources = [(self._npm_settings(_text(path)), self._check(path)) for path in files]
        merged = {name: value for settings, _ in sources for name, value in settings.items()}
        for settings, visible in (*sources, (given, False)):
            for name, value in settings.items():
                for url in self._open([value] if name.rpartition(":")[2] == "registry" else []):
                    self._log_in(url, _npm_login(url, merged))
                    if not visible:
                        self.variables[f"npm_config_{name}"] = url

    def _npm_settings(self, text: str) -> dict[str, str]:
        pairs = re.findall(r"^[ \t]*([^#;=\s]+)[ \t]*=[ \t]*(.*?)\s*$", text, re.MULTILINE)
        return {k: Template(v.strip("\"'")).safe_substitute(self._environ) for k, v in pairs}

    def _read_apt(self) -> None:
        apt = self._root / "etc/apt"
        sources = [apt / "sources.list", *apt.glob("sources.list.d/*.list")]
        sources += apt.glob("sources.list.d/*.sources")
        lines = (line for path in sources for line in _text(path).splitlines())
        entries = (line.partition("#")[0] for line in lines)
        urls = list(self._open(url for entry in entries for url in _URL.findall(entry)))
        for path in (apt / "auth.conf", *apt.glob("auth.conf.d/*.conf")):
            for machine, user, password in _APT_LOGIN.findall(_text(path)):
                for url in urls:
                    if machine in (URL(url).host, URL(url).raw_authority):
                        self._log_in(url, basic(user, password))

    def _check(self, path: Path) -> bool:
        """Whether a sandbox sees this file. One that it must not see is noted."""
        if _NOT_FOR_SANDBOXES.search(_text(path)):
            self.hidden_files.append(path)
            return False
        return path.parent == self._root / "etc"

    def _open(self, words: Iterable[str]) -> Iterator[str]:
        """Note each word that is a URL, and give it back without its user and password."""
        for word in words:
            with suppress(ValueError):
                url = URL(word)
                bare = str(url.with_user(None))
                self.targets.add(parse_url(bare).target)
                if url.user or url.password:
                    self._log_in(bare, basic(url.user or "", url.password or ""))
                yield bare

    def _log_in(self, url: str, authorization: bytes | None) -> None:
        if authorization:
            scheme, target, _ = parse_url(url)
            self.logins[scheme, target] = authorization


def basic(user: str, password: str) -> bytes:
    return b"Basic " + b64encode(f"{user}:{password}".encode())


def _npm_login(url: str, settings: Mapping[str, str]) -> bytes | None:
    """npm keys a login by the registry's URL without its scheme, or by the start of that."""
    scheme, target, path = parse_url(url)
    place = f"//{str(target).removesuffix(f':{PORTS[scheme]}')}{path.rstrip('/')}/"
    login = {}
    for key in sorted(settings, key=len):
        prefix, _, name = key.rpartition(":")
        if prefix.startswith("//") and place.startswith(f"{prefix.rstrip('/')}/"):
            login[name] = settings[key]
    match login:
        case {"_authToken": token}:
            return f"Bearer {token}".encode()
        case {"_auth": pair}:
            return f"Basic {pair}".encode()
        case {"username": user, "_password": encoded}:
            with suppress(ValueError):
                return basic(user, b64decode(encoded).decode())
    return None


def _pip_settings(text: str) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
    sections = (parser[name] for name in ("global", "install") if name in parser)
    return {name.replace("_", "-"): value for each in sections for name, value in each.items()}


def _prefixed(environ: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {
        name.lower().removeprefix(prefix).replace("_", "-"): value
        for name, value in environ.items()
        if name.lower().startswith(prefix)
    }


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
