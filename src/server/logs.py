"""Log lines, for a terminal or as JSON, with the request's id and without secrets."""

import logging
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime

import msgspec

from agent_sandbox.handlers.call import Json
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.server.settings import HttpConfig

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_ALWAYS_ON = ("agent_sandbox.audit", "agent_sandbox.start")


class Lines(logging.Formatter):
    """A record's `fields` extra becomes keys in JSON, and `key=value` on a terminal."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets: list[str] = []
        self._redactor = Redactor(())

    def conceal(self, secrets: Iterable[str]) -> None:
        self._secrets += secrets
        self._redactor = Redactor(self._secrets)

    def format(self, record: logging.LogRecord) -> str:
        extra: Json = {**getattr(record, "fields", {}), "request_id": request_id.get()}
        fields = {name: value for name, value in extra.items() if value is not None}
        message = self._redactor.redact(super().format(record))
        moment = datetime.fromtimestamp(record.created, UTC)
        source = record.name.removeprefix("agent_sandbox.")
        level = record.levelname.lower()
        if self._as_json:
            text = message.encode(errors="backslashreplace").decode()
            line = {"time": moment.isoformat(), "level": level, "logger": source, "message": text}
            return msgspec.json.encode(line | fields).decode()
        # Indented, so that text from a CLI or an upstream cannot pass for a line of ours.
        text = "\n    ".join(message.splitlines())
        pairs = "".join(f" {name}={value}" for name, value in fields.items())
        return f"{moment.astimezone():%H:%M:%S} {level:7} {source}: {text}{pairs}"


def start_logging(http: HttpConfig) -> Lines:
    """Libraries log only warnings: their debug lines quote headers and bodies."""
    lines = Lines(as_json=http.log_format == "json")
    handler = logging.StreamHandler()
    handler.setFormatter(lines)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # or a log on a full disk would fill with its own failures
    logging.getLogger("agent_sandbox").setLevel(http.log_level.upper())
    for name in _ALWAYS_ON:
        logging.getLogger(name).setLevel(logging.INFO)
    return lines
