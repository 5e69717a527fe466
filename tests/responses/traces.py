"""What a response says of itself, and what it leaves on the server's machine."""

import gzip
import os
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import openai
import pytest

from tests.support.server import eventually

LOOKUP = {
    "type": "function",
    "name": "lookup",
    "description": "Find a record.",
    "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
}


def marker(shown):
    return shown.model_extra["x_agent_sandbox"]


def rebuilt(response):
    return "history_rebuilt" in marker(response)["differences"]


def word():
    """Text that nothing else holds."""
    return f"word{uuid.uuid4().hex[:10]}"


def result(call, output):
    return {"type": "function_call_output", "call_id": call.call_id, "output": output}


def calls(response):
    return [item for item in response.output if item.type == "function_call"]


@contextmanager
def refused(status, code, param=None):
    with pytest.raises(openai.APIStatusError) as caught:
        yield
    assert (caught.value.status_code, caught.value.code, caught.value.param) == (
        status,
        code,
        param,
    )


def await_gone(server, text):
    eventually(lambda: not files_holding(server, text), "the text to leave the state directory")


def files_holding(server, text):
    """In the database and the state directory, archives included."""
    found = ["the database"] if text.encode() in server.stored else []
    for path in (Path(top, name) for top, _, names in os.walk(server.state_dir) for name in names):
        with suppress(OSError, EOFError):  # it is being moved
            if path.is_file() and not path.is_symlink() and path.name != "state.db":
                data = path.read_bytes()
                if text.encode() in (gzip.decompress(data) if path.suffix == ".gz" else data):
                    found.append(path)
    return found


def open_homes(server):
    """There is one for each live CLI."""
    return [path for path in (server.state_dir / "homes").iterdir() if path.is_dir()]


def is_running(text):
    """Whether a process has this text in its command line."""
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if text.encode() in command_line.read_bytes():
                return True
    return False
