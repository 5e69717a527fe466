"""Adds a caller's files to a workspace: all or none, and over what is there only if asked."""

import errno
import os
import secrets
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from agent_sandbox.runtime.disk.ownership import account_for, give
from agent_sandbox.runtime.disk.syncing import sync
from agent_sandbox.runtime.disk.tree import mode_of, opened, read_file
from agent_sandbox.runtime.domain.paths import Parts
from agent_sandbox.runtime.store.store import StorageError
from agent_sandbox.runtime.workspaces.recipes import NewFile, refusal

_IN_THE_WAY = (
    "agents.file_exists",
    "Something else is already at this path, and it is never overwritten. Choose another path.",
)
_CLOSED = ("agents.path_refused", "The server's user may not write at this path.")
_REFUSALS: dict[int | None, tuple[str, str]] = {
    errno.EEXIST: _IN_THE_WAY,
    errno.EISDIR: _IN_THE_WAY,
    errno.ENOTDIR: ("agents.file_exists", "A file stands where this path needs a directory."),
    errno.ELOOP: ("agents.path_refused", "The path leads through a symbolic link."),
    errno.ENAMETOOLONG: ("agents.path_refused", "A name is too long for this file system."),
    errno.ENOENT: ("agents.path_refused", "A directory on the path was removed meanwhile."),
    errno.EACCES: _CLOSED,
    errno.EPERM: _CLOSED,
    errno.EROFS: _CLOSED,
}


class Addition:
    """What one request adds to the disk. It remembers enough to take exactly that back."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._root = Path(workspace).parts[1:]
        self._made: list[tuple[Parts, Callable[..., None]]] = []

    def make_workspace(self) -> None:
        with opened("/", self._root, self._make_directory):
            pass

    def add(self, files: Sequence[NewFile], content: Callable[[NewFile], bytes]) -> None:
        """Nothing is written before every file is known to fit. Content is held one at a time."""
        missing = [file for file in files if not self._holds(file, content(file))]
        for file in missing:
            data = content(file)
            with _blaming(file):
                try:
                    self._write(file, data)
                except FileExistsError:
                    if not self._holds(file, data):
                        raise
        for parts, file in {file.parts[:-1]: file for file in missing}.items():
            with _blaming(file), opened(self._workspace, parts) as directory:
                sync(".", directory)

    def replace(self, file: NewFile, data: bytes) -> None:
        """Write one file, over a regular one if it is there. That much cannot be undone."""
        name = file.parts[-1]
        with (
            _blaming(file),
            opened(self._workspace, file.parts[:-1], self._make_directory) as parent,
        ):
            former = None
            with suppress(FileNotFoundError):
                former = mode_of(parent, name)
            if former is not None and not stat.S_ISREG(former):
                raise refusal(*_IN_THE_WAY, file, "path")
            # A rename follows no link, and leaves the old file's other hard links alone.
            with _filled(parent, file, data, former) as link:
                link(draft := _draft_name(), src_dir_fd=parent, dst_dir_fd=parent)
                self._made.append(((*self._root, *file.parts[:-1], draft), os.unlink))
            os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
            sync(".", parent)

    def keep(self) -> None:
        """From now on there is nothing to undo."""
        self._made.clear()

    def undo(self) -> None:
        while self._made:
            parts, unmake = self._made.pop()
            with suppress(OSError), opened("/", parts[:-1]) as directory:
                unmake(parts[-1], dir_fd=directory)

    def _holds(self, file: NewFile, data: bytes) -> bool:
        """False if the path is free. Refuses if anything but these bytes is there."""
        with _blaming(file), suppress(FileNotFoundError):
            if read_file(self._workspace, file.parts, len(data)) != data:
                raise refusal(*_IN_THE_WAY, file, "path")
            with opened(self._workspace, file.parts[:-1]) as parent:
                runs = bool(mode_of(parent, file.parts[-1]) & stat.S_IXUSR)
            if file.executable not in (None, runs):
                raise refusal(*_IN_THE_WAY, file, "path")
            return True
        return False

    def _make_directory(self, parent: int, parts: Parts) -> None:
        with suppress(FileExistsError):
            os.mkdir(parts[-1], dir_fd=parent)
            self._made.append((parts, os.rmdir))
            give(account_for(parent), parts[-1], parent)
            sync(".", parent)

    def _write(self, file: NewFile, data: bytes) -> None:
        parts = file.parts
        # A link never replaces anything, and shows a running agent the whole file or none of it.
        with (
            opened(self._workspace, parts[:-1], self._make_directory) as parent,
            _filled(parent, file, data) as link,
        ):
            link(parts[-1], src_dir_fd=parent, dst_dir_fd=parent)
            self._made.append(((*self._root, *parts), os.unlink))


@contextmanager
def _filled(
    parent: int, file: NewFile, data: bytes, former: int | None = None
) -> Iterator[Callable[..., None]]:
    """The `os.link` of a finished draft. `former` is the mode of the file that it replaces."""
    with _draft(parent) as (descriptor, link):
        with os.fdopen(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
        mode, executable = (former or os.fstat(descriptor).st_mode) & 0o777, file.executable
        if executable is None and former is None and file.detect_script:
            executable = data.startswith(b"#!")
        if executable is not None:  # for whoever may read it
            mode = mode | (mode & 0o444) >> 2 if executable else mode & 0o666
        if mode != os.fstat(descriptor).st_mode & 0o777:
            os.fchmod(descriptor, mode)
        give(account_for(parent), descriptor)
        os.fsync(descriptor)
        yield link


def _draft_name() -> str:
    return f".upload-{secrets.token_hex(8)}"


@contextmanager
def _draft(parent: int) -> Iterator[tuple[int, Callable[..., None]]]:
    """A new file and its `os.link`. It has no name if it need not, so a crash leaves nothing."""
    with ExitStack() as stack:
        try:
            descriptor = os.open(".", os.O_WRONLY | os.O_TMPFILE, 0o666, dir_fd=parent)
            link = partial(os.link, f"/proc/self/fd/{descriptor}", follow_symlinks=True)
        except (AttributeError, OSError):  # not Linux, or a file system such as NFS
            name = _draft_name()
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent)
            stack.callback(os.unlink, name, dir_fd=parent)
            link = partial(os.link, name, follow_symlinks=False)
        stack.callback(os.close, descriptor)
        yield descriptor, link


@contextmanager
def _blaming(file: NewFile) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _REFUSALS:
            raise refusal(*_REFUSALS[error.errno], file, "path") from error
        raise StorageError(OSError(error.strerror)) from error  # without the caller's file name
