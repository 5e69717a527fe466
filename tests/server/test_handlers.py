"""Each operation of the spec is bound to exactly one handler."""

import sys

import pytest

# The command line, with the modules in the working directory's `more/` among the handlers.
WITH_MORE_HANDLERS = """
import os, sys
from agent_sandbox import handlers
from agent_sandbox.server.cli import main

handlers.__path__.append(os.path.abspath("more"))
sys.exit(main())
"""


@pytest.fixture
def with_module(serve, monkeypatch):
    def command(*args):
        return [sys.executable, "-c", WITH_MORE_HANDLERS, *map(str, args)]

    def server_with(source):
        server = serve(start=False)
        monkeypatch.setattr(server, "_command", command)
        (server.root / "more").mkdir()
        (server.root / "more" / "second.py").write_text(source)
        return server

    return server_with


def test_two_handlers_with_one_name_stop_the_start(with_module):
    result = with_module("async def agents_models_list(call): ...").run("serve", "--port", 0)

    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    assert "agents_models_list has more than one handler" in result.stderr
    assert "agent_sandbox.handlers.models and agent_sandbox.handlers.second" in result.stderr


def test_a_handler_that_another_module_imports_is_still_one_handler(with_module):
    server = with_module("from agent_sandbox.handlers.models import agents_models_list").start()

    assert "codex" in {model.id for model in server.client.models.list()}
