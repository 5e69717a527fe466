"""Skills: unpacked from a caller's archives, or found in capability directories."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import yaml

from agent_sandbox.runtime.disk.tree import walk
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paths import Parts
from agent_sandbox.runtime.workspaces import archives
from agent_sandbox.runtime.workspaces.archives import Member, Refuse
from agent_sandbox.runtime.workspaces.recipes import Skill, SkillInfo, refusal

MANIFEST = "SKILL.md"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_MAX_HEADER_BYTES = 16 * 1024
_SEARCH_DEPTH = 5


def check_skills(skills: Sequence[Skill], limit: int) -> None:
    """Refuse what could not be installed, or what a CLI would pass over without a word."""
    names = set()
    for skill in skills:
        if skill.info.name in names:
            raise refusal("agents.invalid_skill", "Two skills have this name.", skill, "name")
        names.add(skill.info.name)
        _unpack(skill, limit)


def install(skill: Skill, directory: Path, limit: int) -> None:
    archives.write(_unpack(skill, limit), directory / skill.info.name)


def describe(archive: bytes, limit: int, refuse: Refuse) -> SkillInfo:
    """What the manifest says, in an archive that can be installed."""
    return read_manifest(archives.unpack(archive, (MANIFEST,), limit, refuse)[MANIFEST,], refuse)


def discover(workspace: str, directory: Parts) -> Iterator[Path]:
    """The skills in a capability directory, which may be one itself."""
    with suppress(OSError):
        for entry in walk(workspace, directory, depth=len(directory) + _SEARCH_DEPTH):
            if entry.parts[-1] == MANIFEST:
                yield Path(workspace, *entry.parts[:-1])


def read_manifest(manifest: Member, refuse: Refuse) -> SkillInfo:
    header, data = None, without_bom(manifest).data
    with suppress(ValueError, RecursionError, yaml.YAMLError):
        if data.startswith(b"---"):
            text = data[3:_MAX_HEADER_BYTES].partition(b"\n---")[0].decode()
            header = yaml.load(text, yaml.BaseLoader)
    match header:
        case {"name": str(name), "description": str(said)} if said and _NAME.fullmatch(name):
            return SkillInfo(name, said.encode(errors="replace").decode())
    raise refuse(
        f"needs YAML front matter in its {MANIFEST}, with a description and a name of up to 64 "
        "letters, digits, hyphens and underscores"
    )


def without_bom(manifest: Member) -> Member:
    """Front matter counts only at the very start of the file."""
    return manifest._replace(data=manifest.data.removeprefix(BOM_UTF8))


def _unpack(skill: Skill, limit: int) -> dict[Parts, Member]:
    refuse = partial(_invalid, skill)
    members = archives.unpack(skill.archive, (MANIFEST,), limit, refuse)
    if read_manifest(members[MANIFEST,], refuse).name != skill.info.name:
        raise refuse(f"has another name in its {MANIFEST} than in the request")
    return members | {(MANIFEST,): without_bom(members[MANIFEST,])}


def _invalid(skill: Skill, fault: str) -> Invalid:
    return refusal("agents.invalid_skill", f"The skill's archive {fault}.", skill, "source.data")
