"""The `codex` of a chaos run: the real one in a marked workspace, and elsewhere the stand-in.

It is installed beside `standin.py`, `native` (a link to the real binary) and `witness`, a pipe to
which the stand-in reports each prompt that it runs. A pipe, since a full disk must not hide a run.
"""

import os
import sys
from pathlib import Path

MARK = "use-real-codex"


def is_marked():
    return Path("/workspace", MARK).exists()


def become_real():
    native = Path(__file__).with_name("native").readlink()
    os.execv(native, [native, *sys.argv[1:]])


def requests():
    """A spare has no workspace yet. If it is given a marked one, the real Codex takes over."""
    heard = []
    for line in os.fdopen(0, "rb", buffering=0, closefd=False):
        heard.append(line)
        if is_marked():
            theirs, ours = os.pipe()
            if os.fork() == 0:
                os.dup2(ours, 1)
                os.write(1, b"".join([*heard[:2], line]))  # the handshake, and not the dry run
                os.execvp("cat", ["cat"])
            os.dup2(theirs, 0)
            become_real()
        yield line


def main():
    here = Path(__file__).parent
    if is_marked() or "app-server" not in sys.argv:
        become_real()
    sys.path.append(str(here))
    import standin

    class Turn(standin.Turn):
        def play(self, words):
            with (here / "witness").open("w") as witness:
                witness.write(" ".join(words) + "\n")
            super().play(words)

    standin.Turn = Turn
    sys.stdin = requests()
    standin.serve()


if __name__ == "__main__":
    main()
