"""Plugins: archives in Codex's format, whose skills and stdio MCP servers either CLI gets."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paths import Parts
from agent_sandbox.runtime.workspaces import archives, skills
from agent_sandbox.runtime.workspaces.archives import Member, Refuse
from agent_sandbox.runtime.workspaces.recipes import Plugin, refusal

T = TypeVar("T")

_MANIFEST = (".codex-plugin", "plugin.json")
_UNSUPPORTED_FILES = ((".app.json",), ("hooks.json",), ("hooks", "hooks.json"))
_ROOT = re.compile(r"\$\{(CLAUDE_|CODEX_)?PLUGIN_ROOT\}")
_MAX_SERVERS = 16

_Text = Annotated[str, Meta(max_length=16384, pattern=r"^[^\x00]*$")]
_Label = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]
_Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")]


class PluginServer(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of `.mcp.json`."""

    command: Annotated[str, Meta(pattern=r"^[^-\x00][^\x00]*$")]
    args: tuple[_Text, ...] = ()
    cwd: _Text | None = None  # in the plugin; with none, it runs in the workspace
    env: dict[_Variable, _Text] = {}
    env_vars: tuple[str, ...] = ()
    enabled_tools: tuple[str, ...] | None = None
    type: Literal["stdio"] = "stdio"
    description: str = ""


class _Manifest(Struct, rename="camel"):
    name: str
    skills: str | list[str] | None = None
    mcp_servers: str | dict[str, Any] | None = None
    apps: Any = None
    hooks: Any = None


class _Contents(Struct):
    """What was found when the plugin was checked, kept beside its files."""

    skills: list[Parts]
    servers: dict[str, PluginServer]


class Installed(NamedTuple):
    root: Path
    skills: list[Path]
    servers: dict[str, PluginServer]  # by label

    def expand(self, text: str) -> str:
        return _ROOT.sub(lambda _: str(self.root), text)

    def cwd_of(self, server: PluginServer) -> Path | None:
        return None if server.cwd is None else self.root.joinpath(*_parts(server.cwd))


def check_plugins(plugins: Sequence[Plugin], limit: int) -> None:
    names: set[str] = set()
    labels: set[str] = set()
    for plugin in plugins:
        if plugin.info.name in names:
            raise refusal("agents.invalid_plugin", "Two plugins have this name.", plugin, "name")
        _, contents = _unpack(plugin, limit)
        if not labels.isdisjoint(contents.servers):
            raise _invalid(plugin, "has an MCP server with the label of an earlier plugin's")
        names.add(plugin.info.name)
        labels.update(contents.servers)


def install(plugin: Plugin, directory: Path, limit: int) -> None:
    members, contents = _unpack(plugin, limit)
    archives.write(members, directory / plugin.info.name)
    (directory / f"{plugin.info.name}.json").write_bytes(msgspec.json.encode(contents))


def installed(directory: Path, name: str) -> Installed:
    contents = msgspec.json.decode((directory / f"{name}.json").read_bytes(), type=_Contents)
    root = directory / name
    return Installed(root, [root.joinpath(*parts) for parts in contents.skills], contents.servers)


def _unpack(plugin: Plugin, limit: int) -> tuple[dict[Parts, Member], _Contents]:
    refuse = partial(_invalid, plugin)
    members = archives.unpack(plugin.archive, _MANIFEST, limit, refuse)
    manifest = _decode(members, _MANIFEST, _Manifest, refuse)
    if manifest.name != plugin.info.name:
        raise refuse("has another name in its plugin.json than in the request")
    if manifest.apps or manifest.hooks or any(path in members for path in _UNSUPPORTED_FILES):
        raise refuse("has apps or hooks, which this server does not run")
    found = _skills(members, manifest, refuse)
    for path in found:
        skills.read_manifest(members[path], refuse)
        members[path] = skills.without_bom(members[path])
    return members, _Contents([path[:-1] for path in found], _servers(members, manifest, refuse))


def _skills(members: Mapping[Parts, Member], manifest: _Manifest, refuse: Refuse) -> list[Parts]:
    """The path of each one's manifest."""
    named = [manifest.skills] if isinstance(manifest.skills, str) else manifest.skills or []
    found: set[Parts] = set()
    for top in map(_parts, named or ["skills"]):
        below = [path for path in members if path[: len(top)] == top]
        if named and not below:
            raise refuse("lacks a directory of skills that its plugin.json names")
        found.update(path for path in below if path[-1] == skills.MANIFEST)
    return sorted(found)


def _servers(
    members: Mapping[Parts, Member], manifest: _Manifest, refuse: Refuse
) -> dict[str, PluginServer]:
    listed = manifest.mcp_servers
    if listed is None and (".mcp.json",) not in members:
        return {}
    if not isinstance(listed, dict):
        listed = _decode(members, _parts(listed or ".mcp.json"), dict[str, Any], refuse)
    try:
        entries = listed.get("mcpServers", listed.get("mcp_servers", listed))
        servers = msgspec.convert(entries, dict[_Label, PluginServer])
    except msgspec.ValidationError as error:
        raise refuse(
            f"has an MCP server that cannot be run over stdio ({str(error)[:200]}). "
            "An HTTP server goes in the agent's tools"
        ) from None
    if len(servers) > _MAX_SERVERS:
        raise refuse(f"has more than {_MAX_SERVERS} MCP servers")
    for cwd in (_parts(server.cwd or ".") for server in servers.values()):
        if not any(path[:-1][: len(cwd)] == cwd for path in members):
            raise refuse("has an MCP server whose cwd is no directory of the plugin")
    return servers


def _decode(members: Mapping[Parts, Member], path: Parts, kind: type[T], refuse: Refuse) -> T:
    if path not in members:
        raise refuse("lacks a file that its plugin.json names")
    try:
        return msgspec.json.decode(members[path].data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise refuse(f"has a {path[-1]} that cannot be read ({error})") from None


def _parts(path: str) -> Parts:
    """One that leads out of the plugin matches none of its files."""
    return PurePosixPath(_ROOT.sub(".", path)).parts


def _invalid(plugin: Plugin, fault: str) -> Invalid:
    return refusal("agents.invalid_plugin", f"The plugin's archive {fault}.", plugin, "source.data")
