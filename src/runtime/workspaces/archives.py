"""The ZIP archives in which skills and plugins come."""

import io
import lzma
import stat
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paths import Parts
from agent_sandbox.runtime.workspaces.recipes import NewFile, check_paths

_MAX_ENTRIES = 1000
_SIP_BYTES = 64
_BAD_ARCHIVE = (
    BadZipFile,
    EOFError,
    OSError,
    RuntimeError,  # encrypted, or compressed by a method that Python lacks
    ValueError,
    lzma.LZMAError,
    zlib.error,
)

Refuse = Callable[[str], Invalid]
"""Makes the refusal from the end of a sentence that starts "The archive"."""


class Member(NamedTuple):
    data: bytes
    executable: bool


def unpack(data: bytes, manifest: Parts, limit: int, refuse: Refuse) -> dict[Parts, Member]:
    """Each file below the directory that holds `manifest`: the top, or the only one in it."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            entries = _entries(archive, limit, refuse)
            top = _top(list(entries), manifest, refuse)
            members = {parts[len(top) :]: _read(archive, info) for parts, info in entries.items()}
    except _BAD_ARCHIVE as error:
        raise refuse("is not a ZIP archive that can be read") from error
    try:
        check_paths([NewFile(param="", parts=parts) for parts in members])
    except Invalid as error:
        raise refuse("has paths that are too long or collide") from error
    return members


def write(members: Mapping[Parts, Member], directory: Path) -> None:
    for parts, member in members.items():
        path = directory.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(member.data)
        path.chmod(0o755 if member.executable else 0o644)


def pack(files: Mapping[str, bytes]) -> bytes:
    """An upload carries no modes, so a file is executable if it starts as a script does."""
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            info = ZipInfo(name)
            info.external_attr = (stat.S_IFREG | (0o755 if data.startswith(b"#!") else 0o644)) << 16
            archive.writestr(info, data, ZIP_DEFLATED)
    return buffer.getvalue()


def _entries(archive: ZipFile, limit: int, refuse: Refuse) -> dict[Parts, ZipInfo]:
    infos = [info for info in archive.infolist() if not info.filename.endswith("/")]
    if len(infos) > _MAX_ENTRIES or sum(info.file_size for info in infos) > limit:
        raise refuse(f"unpacks to more than {_MAX_ENTRIES} files or {limit} bytes")
    entries = {}
    for info in infos:
        path = PurePosixPath(info.filename)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise refuse("has a path that leads out of it")
        if stat.S_ISLNK(info.external_attr >> 16):
            raise refuse("holds a symbolic link")
        if path.parts[0] != "__MACOSX":  # the Finder adds it to every archive
            entries[path.parts] = info
    return entries


def _read(archive: ZipFile, info: ZipInfo) -> Member:
    """An entry that lies about its size must not fill the memory."""
    with archive.open(info) as member:
        if info.compress_type in (ZIP_STORED, ZIP_DEFLATED):
            data = member.read(info.file_size)
        else:
            # Of the other methods `zipfile` unpacks all that it reads, and 4 KiB can hold 4 GiB.
            member.MIN_READ_SIZE = _SIP_BYTES  # type: ignore[attr-defined]
            data = b"".join(iter(partial(member.read, _SIP_BYTES), b""))
    return Member(data, bool(info.external_attr >> 16 & stat.S_IXUSR))


def _top(paths: list[Parts], manifest: Parts, refuse: Refuse) -> Parts:
    if manifest in paths:
        return ()
    tops = {parts[:-1][:1] for parts in paths}
    if len(tops) == 1 and (*(top := tops.pop()), *manifest) in paths:
        return top
    raise refuse(f"needs a {'/'.join(manifest)} at its top, or in its only directory")
