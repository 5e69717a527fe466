"""The last lines that a process wrote, for the message that says why it failed."""

import asyncio
import codecs
from collections import deque

from agent_sandbox.runtime.secrets.redaction import Redactor

_CHUNK_BYTES = 64 * 1024
_SHOWN_CHARACTERS = 2000


class Tail:
    """The end of a command's output. It is redacted before it is cut, so no cut splits a secret."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._characters: deque[str] = deque(maxlen=_SHOWN_CHARACTERS)

    @property
    def quoted(self) -> str:
        """To follow a sentence. Empty if there was no output."""
        text = "".join(self._characters).strip()
        return f" Its output ends:\n{text}" if text else ""

    async def follow(self, pipe: asyncio.StreamReader) -> None:
        decoder, stream = codecs.getincrementaldecoder("utf-8")("replace"), self._redactor.stream()
        while chunk := await pipe.read(_CHUNK_BYTES):
            self._characters += stream.feed(decoder.decode(chunk))[-_SHOWN_CHARACTERS:]
        self._characters += stream.flush()
