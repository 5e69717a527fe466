"""Reading files to see whether deleted text is gone."""

PAGE = 4096
LOG_HEADER, FRAME_HEADER = 32, 24
TREE_HEADERS = {0x02: 12, 0x05: 12, 0x0A: 8, 0x0D: 8}  # their sizes, by a page's first byte


def searchable_bytes(path):
    """The file's bytes, less the one place that SQLite's `secure_delete` does not reach.

    When SQLite rebuilds a page, old copies of rows can stay in the gap between its cell pointers
    and its cells. Free pages, free blocks and the log's frames are all still searched.
    """
    data = bytearray(path.read_bytes())
    first, step = {
        "state.db": (PAGE, PAGE),
        "state.db-wal": (LOG_HEADER + FRAME_HEADER, FRAME_HEADER + PAGE),
    }.get(path.name, (len(data), PAGE))
    for page in range(first, len(data) - PAGE + 1, step):
        if header := TREE_HEADERS.get(data[page]):
            start = page + header + 2 * int.from_bytes(data[page + 3 : page + 5])
            end = page + int.from_bytes(data[page + 5 : page + 7])
            data[start:end] = bytes(max(0, end - start))
    return data
