"""Each session's private CLI home.

While the home of a short-lived session is not in use, it is only a small archive of the CLI's
history. A server that was frozen may wake in the middle of such a change, after another has taken
the session. So each step that counts comes just after a look at the lease.
"""

import asyncio
import logging
import os
import secrets
import shutil
import tarfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from agent_sandbox.runtime.disk.caching import revalidate
from agent_sandbox.runtime.disk.removal import remove, remove_or_warn
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.store.cluster import Cluster
from agent_sandbox.runtime.store.store import LeaseLost

log = logging.getLogger(__name__)

LARGEST_ARCHIVE = 64 * 1024 * 1024  # packing cannot be cancelled, so it must be short


class Homes:
    def __init__(self, root: Path, cluster: Cluster) -> None:
        self._root = root
        self._cluster = cluster

    @asynccontextmanager
    async def occupied(self, session: Session, history: Sequence[str]) -> AsyncIterator[Path]:
        """`history` names the directories in a home that a thread is resumed from."""
        home = self._root / session.id
        revalidate(self._root)  # another machine may have packed or unpacked it
        if _archive(home).exists():
            await run_to_end(lambda: _unpack(home, self._cluster))
        home.mkdir(mode=0o700, exist_ok=True)
        try:
            yield home
        finally:
            if session.short_lived:
                await run_to_end(lambda: _pack(home, history, self._cluster))

    async def remove(self, session_id: str) -> None:
        home = self._root / session_id
        _archive(home).unlink(missing_ok=True)
        for directory in (_annex(home), home):
            await asyncio.to_thread(remove, directory)


@asynccontextmanager
async def annex_of(home: Path, cluster: Cluster) -> AsyncIterator[Path]:
    """An empty directory beside a home, for the programs that must stay out of the CLI's files."""
    annex = _annex(home)
    await run_to_end(lambda: remove(annex))  # left by a crash
    annex.mkdir()
    try:
        yield annex
    finally:
        if cluster.has_lease:
            await run_to_end(lambda: remove_or_warn(annex))


def copy_homes(
    session_ids: Iterable[str], root: Path, target: Path, copy_tree: Callable[[Path, Path], None]
) -> None:
    """Copy each home in one whole form, while servers pack and unpack them. None is held up."""
    target.mkdir()
    for id in session_ids:
        while not _copy_home(root / id, target / id, copy_tree):
            remove(target / id)
            remove(_archive(target / id))


def _copy_home(home: Path, target: Path, copy_tree: Callable[[Path, Path], None]) -> bool:
    """False if the home changed its form meanwhile, so that the copy may lack any part of it."""
    revalidate(home.parent)
    # In this order: a directory is whole if no archive is found after it.
    with _held(home) as directory, _held(_archive(home)) as archive:
        source, held = (home, directory) if archive is None else (_archive(home), archive)
        if held is None:  # it has none yet, or no more, or it has just been unpacked
            return not (home.exists() or _archive(home).exists())
        try:
            if archive is None:
                copy_tree(home, target)
            else:
                shutil.copyfile(source, _archive(target))
        except OSError:
            if _is_still(home, source, held):
                raise
            return False
        return _is_still(home, source, held)


def _is_still(home: Path, form: Path, held: int) -> bool:
    """Each change of form makes a new file, which cannot get the inode of one that is held open."""
    revalidate(home.parent)
    with suppress(OSError):
        is_packed = _archive(home).exists()
        return is_packed == (form != home) and os.path.samestat(form.stat(), os.fstat(held))
    return False


@contextmanager
def _held(path: Path) -> Iterator[int | None]:
    descriptor = None
    with suppress(FileNotFoundError):
        descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _archive(home: Path) -> Path:
    """While it exists it is the truth, and the directory beside it is half made or half gone."""
    return home.with_suffix(".tar.gz")


def _annex(home: Path) -> Path:
    return home.with_suffix(".annex")


def _draft(home: Path) -> Path:
    """In the home, so that one which a crash has left goes with that."""
    return home / "archive.draft"


def _pack(home: Path, history: Sequence[str], cluster: Cluster) -> None:
    if not cluster.has_lease:
        return
    try:
        remove(_draft(home))  # the agent may have put a link there
        _write_archive(_draft(home), home, history)
        if cluster.has_lease:
            _draft(home).rename(_archive(home))
    except (OSError, RecursionError) as error:
        remove_or_warn(_draft(home))
        log.warning("%s stays unpacked: %s", home, error)
    else:
        if cluster.has_lease:
            remove(home)


def _write_archive(target: Path, home: Path, history: Sequence[str]) -> None:
    size = 0

    def kept(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        nonlocal size
        size += max(member.size, 4096)
        if size > LARGEST_ARCHIVE:
            raise OSError("its history is too large")
        return member if member.isfile() or member.isdir() else None

    with tarfile.open(target, "w:gz", compresslevel=1) as archive:
        for name in history:
            # The agent can write here, so a link is never followed and never kept.
            if (home / name).exists() and (home / name).resolve() == home.resolve() / name:
                archive.add(home / name, name, filter=kept)


def _unpack(home: Path, cluster: Cluster) -> None:
    def check_lease() -> None:
        if not cluster.has_lease:
            raise LeaseLost

    check_lease()
    remove(home)
    home.mkdir(mode=0o700)
    (aside := home / secrets.token_hex(8)).mkdir()
    shutil.unpack_archive(_archive(home), aside, "gztar")
    check_lease()
    for part in list(aside.iterdir()):
        part.rename(home / part.name)
    aside.rmdir()
    _archive(home).unlink()
