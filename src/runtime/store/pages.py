"""Wipes the one place that SQLite's `secure_delete` misses.

When SQLite rebuilds a page, old copies of its rows stay in the unallocated gap between the cell
pointers and the cells, and outlive the rows. It never reads that gap, so zeros there change nothing
else. The offsets are those of https://sqlite.org/fileformat.html.
"""

import mmap
import os
import struct
from pathlib import Path

_LOG_HEADER, _FRAME_HEADER = 32, 24
_TREE_HEADERS = {0x02: 12, 0x05: 12, 0x0A: 8, 0x0D: 8}  # their sizes, by a page's first byte
_TREE = struct.Struct(">B2xHH")  # the first byte, how many cells, and where they start
_FILE = struct.Struct(">28xI20xI")  # how many pages, and whether auto-vacuum is on
# Other pages start with a page number, which only from here on can look like a tree's first byte.
_TOO_MANY_PAGES = 0x02 << 24


class Pages:
    """Close it after the connection: closing any descriptor of a file drops the process's locks."""

    def __init__(self, path: Path, log: Path, page_size: int) -> None:
        self._file = os.open(path, os.O_RDWR)
        self._log = log
        self._size = page_size

    def close(self) -> None:
        os.close(self._file)

    def wipe_gaps(self) -> None:
        """In every page that the log holds. A checkpoint must just have copied them all."""
        count, auto_vacuum = _FILE.unpack(os.pread(self._file, _FILE.size, 0))
        if count < _TOO_MANY_PAGES and not auto_vacuum:  # whose maps look like trees too
            for number in self._logged():
                if 1 <= number <= count:
                    self._wipe_gap((number - 1) * self._size)

    def _logged(self) -> set[int]:
        if not self._log.stat().st_size:
            return set()
        with self._log.open("r+b") as file, mmap.mmap(file.fileno(), 0) as log:
            frames = range(_LOG_HEADER, len(log), _FRAME_HEADER + self._size)
            return {int.from_bytes(log[frame : frame + 4]) for frame in frames}

    def _wipe_gap(self, offset: int) -> None:
        page = os.pread(self._file, self._size, offset)
        kind, cells, end = _TREE.unpack_from(page)
        if kind in _TREE_HEADERS:
            start = _TREE_HEADERS[kind] + 2 * cells
            zeros = bytes(len(page[start:end]))
            if page[start:end] != zeros:
                os.pwrite(self._file, zeros, offset + start)
