"""Servers for the tests: two that all share, and a factory for one of a test's own."""

from contextlib import ExitStack

import pytest

from tests.support.model import ScriptedModel
from tests.support.server import EVERYTHING, Server

CLI_SPECIFIC = {"adapters", "isolation"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Qwen Code takes ten times as long as Codex to start, so where the CLI is not the subject of
    a test, its Qwen Code case is left to the thorough run."""
    for item in items:
        on_qwen = "qwen" in item.name.partition("[")[2]
        needed = item.path.parent.name in CLI_SPECIFIC or item.get_closest_marker("each_cli")
        if on_qwen and not needed:
            item.add_marker(pytest.mark.thorough)


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="session")
def server(model, tmp_path_factory):
    """Every setting at its default."""
    with Server(tmp_path_factory.mktemp("server"), model.url) as server:
        yield server


@pytest.fixture(scope="session")
def full_server(model, tmp_path_factory):
    """Every feature on, and loopback URLs allowed."""
    with Server(tmp_path_factory.mktemp("full_server"), model.url, **EVERYTHING) as server:
        yield server


def _factory(model, tmp_path_factory):
    with ExitStack() as stack:

        def serve(*, start=True, **options):
            server = Server(tmp_path_factory.mktemp("server"), model.url, **options)
            stack.callback(server.close)
            return server.start() if start else server

        yield serve


@pytest.fixture
def serve(model, tmp_path_factory):
    """`serve(**env)` starts a server that lasts for this test. See `Server` for the options."""
    yield from _factory(model, tmp_path_factory)


@pytest.fixture(scope="module")
def serve_module(model, tmp_path_factory):
    """The same, for a module's fixtures."""
    yield from _factory(model, tmp_path_factory)
