"""What the agents were really given, learnt without asking the server."""

import os
import re
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.chaos import codex
from tests.support import standin
from tests.support.model import ScriptedModel
from tests.support.server import PINNED_CLIS

TAG = re.compile(r"tag-[0-9a-f]{12}")
"""Every input holds one of its own."""


class Witness(ScriptedModel):
    """The model of the real Codex, and the reader of the stand-in's reports."""

    def __init__(self, directory):
        super().__init__(record=False)
        self.directory = directory
        self.history = {}  # by tag, the tags that the model could read when it first saw that one
        self.counted = Counter()
        self._copies = Counter()
        _install(directory)
        self._reports = os.open(directory / "witness", os.O_RDWR | os.O_NONBLOCK)

    def __exit__(self, *_):
        os.close(self._reports)
        super().__exit__()

    def reply(self, request):
        tags = Counter(TAG.findall(" ".join(request.said("user"))))
        with self._lock:
            # Every request repeats the conversation, so input runs when one holds a further copy.
            self.counted.update(list(tags - self._copies))
            self._copies |= tags
            for tag in tags:
                self.history.setdefault(tag, set(tags))
        return super().reply(request)

    def runs(self):
        """How often each tag has reached an agent."""
        with self._lock:
            with suppress(BlockingIOError):
                self.counted.update(TAG.findall(os.read(self._reports, 1 << 20).decode()))
            return self.counted.copy()


def _install(directory):
    shebang = (standin.install(directory) / "codex").read_text().partition("\n")[0]
    (directory / "codex").write_text(f"{shebang}\n{Path(codex.__file__).read_text()}")
    shutil.copy(standin.__file__, directory)
    [native] = PINNED_CLIS.parent.glob("@openai/codex-*/vendor/*/bin/codex")
    (directory / "native").symlink_to(native)
    os.mkfifo(directory / "witness")
