"""Skills: unpacked from a caller's archives, or found in capability directories."""

import io
import lzma
import stat
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

import yaml

from agent_sandbox.runtime.disk.tree import walk
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paths import Parts
from agent_sandbox.runtime.workspaces.recipes import NewFile, Skill, check_paths, refusal

_MANIFEST = "SKILL.md"
_MAX_ENTRIES = 1000
_MAX_HEADER_BYTES = 16 * 1024
_SEARCH_DEPTH = 5
_BAD_ARCHIVE = (
    BadZipFile,
    EOFError,
    OSError,
    RuntimeError,  # encrypted, or compressed by a method that Python lacks
    ValueError,
    lzma.LZMAError,
    zlib.error,
)


def check_skills(skills: Sequence[Skill], limit: int) -> None:
    """Refuse what could not be installed, or what a CLI would pass over without a word."""
    names = set()
    for skill in skills:
        if skill.info.name in names:
            raise refusal("agents.invalid_skill", "Two skills have this name.", skill, "name")
        names.add(skill.info.name)
        _unpack(skill, limit)


def install(skill: Skill, directory: Path, limit: int) -> None:
    for file, executable in _unpack(skill, limit):
        path = directory.joinpath(skill.info.name, *file.parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)
        path.chmod(0o755 if executable else 0o644)


def discover(workspace: str, directory: Parts) -> Iterator[Path]:
    """The skills in a capability directory, which may be one itself."""
    with suppress(OSError):
        for entry in walk(workspace, directory, depth=len(directory) + _SEARCH_DEPTH):
            if entry.parts[-1] == _MANIFEST:
                yield Path(workspace, *entry.parts[:-1])


def _unpack(skill: Skill, limit: int) -> list[tuple[NewFile, bool]]:
    """Each file below the directory that holds the manifest, and whether it is executable."""
    try:
        with ZipFile(io.BytesIO(skill.archive)) as archive:
            members = _members(archive, skill, limit)
            top = _top(list(members), skill)
            unpacked = [
                (
                    _file(skill, parts[len(top) :], _read(archive, info)),
                    bool(info.external_attr >> 16 & stat.S_IXUSR),
                )
                for parts, info in members.items()
            ]
    except _BAD_ARCHIVE as error:
        raise _invalid(skill, "is not a ZIP archive that can be read") from error
    try:
        check_paths([file for file, _ in unpacked])
    except Invalid as error:
        raise _invalid(skill, "has paths that are too long or collide") from error
    _check_manifest(next(file.data for file, _ in unpacked if file.parts == (_MANIFEST,)), skill)
    return unpacked


def _members(archive: ZipFile, skill: Skill, limit: int) -> dict[Parts, ZipInfo]:
    infos = [info for info in archive.infolist() if not info.filename.endswith("/")]
    if len(infos) > _MAX_ENTRIES or sum(info.file_size for info in infos) > limit:
        raise _invalid(skill, f"unpacks to more than {_MAX_ENTRIES} files or {limit} bytes")
    members = {}
    for info in infos:
        path = PurePosixPath(info.filename)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise _invalid(skill, "has a path that leads out of it")
        if stat.S_ISLNK(info.external_attr >> 16):
            raise _invalid(skill, "holds a symbolic link")
        if path.parts[0] != "__MACOSX":  # the Finder adds it to every archive
            members[path.parts] = info
    return members


def _read(archive: ZipFile, info: ZipInfo) -> bytes:
    # Asking for the stated size keeps an entry that lies about it from filling the memory.
    with archive.open(info) as member:
        return member.read(info.file_size)


def _file(skill: Skill, parts: Parts, data: bytes) -> NewFile:
    # Front matter counts only at the very start of the file.
    clean = data.removeprefix(BOM_UTF8) if parts == (_MANIFEST,) else data
    return NewFile(param=skill.param, parts=parts, data=clean)


def _top(paths: list[Parts], skill: Skill) -> Parts:
    if (_MANIFEST,) in paths:
        return ()
    tops = {parts[:-1][:1] for parts in paths}
    if len(tops) == 1 and (*(top := tops.pop()), _MANIFEST) in paths:
        return top
    raise _invalid(skill, f"needs a {_MANIFEST} at its top, or in its only directory")


def _check_manifest(manifest: bytes, skill: Skill) -> None:
    header = None
    with suppress(ValueError, RecursionError, yaml.YAMLError):
        if manifest.startswith(b"---"):
            text = manifest[3:_MAX_HEADER_BYTES].partition(b"\n---")[0].decode()
            header = yaml.load(text, yaml.BaseLoader)
    if not isinstance(header, dict) or not header.get("description"):
        raise _invalid(skill, f"needs YAML front matter with a description in its {_MANIFEST}")
    if header.get("name") != skill.info.name:
        raise _invalid(skill, f"has another name in its {_MANIFEST} than in the request")


def _invalid(skill: Skill, fault: str) -> Invalid:
    return refusal("agents.invalid_skill", f"The skill's archive {fault}.", skill, "source.data")
