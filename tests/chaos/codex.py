"""The `codex` of a chaos run: the real one in a marked workspace, and elsewhere the stand-in.

It is installed beside `standin.py`, `native` (a link to the real binary) and `witness`, a pipe to
which the stand-in reports each prompt that it runs. A pipe, since a full disk must not hide a run.
"""

import os
import sys
from pathlib import Path

MARK = "use-real-codex"


def main():
    here = Path(__file__).parent
    if Path(MARK).exists() or "app-server" not in sys.argv:
        native = (here / "native").readlink()
        os.execv(native, [native, *sys.argv[1:]])
    sys.path.append(str(here))
    import standin

    class Turn(standin.Turn):
        def play(self, words):
            with (here / "witness").open("w") as witness:
                witness.write(" ".join(words) + "\n")
            super().play(words)

    standin.Turn = Turn
    standin.serve()


if __name__ == "__main__":
    main()
