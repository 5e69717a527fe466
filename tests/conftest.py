"""Servers for the tests: two that all share, and a factory for one of a test's own."""

from contextlib import ExitStack

import pytest

from tests.support import standin
from tests.support.model import ScriptedModel
from tests.support.postgres import Postgres
from tests.support.server import EVERYTHING, PINNED_CLIS, SYSTEM_PATH, Server


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgresql"],
        default="sqlite",
        help="where the tests' servers keep their state",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("database") == "postgresql":
        left_out = [item for item in items if item.get_closest_marker("sqlite_only")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def postgres():
    """One cluster for all. A test that stops PostgreSQL makes a `Postgres` of its own."""
    with Postgres() as postgres:
        yield postgres


@pytest.fixture(scope="session", autouse=True)
def database(request):
    """The value of `--database`, which every `Server` of the run follows."""
    name = request.config.getoption("database")
    with pytest.MonkeyPatch.context() as patch:
        if name == "postgresql":
            patch.setattr(Server, "postgres", request.getfixturevalue("postgres"))
        yield name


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


@pytest.fixture
def serve_standin(serve, tmp_path):
    """`serve`, with a stand-in for Codex that misbehaves on request."""
    path = f"{standin.install(tmp_path / 'bin')}:{PINNED_CLIS}:{SYSTEM_PATH}"
    return lambda **env: serve(PATH=path, **env)


@pytest.fixture(scope="module")
def serve_module(model, tmp_path_factory):
    """The same, for a module's fixtures."""
    yield from _factory(model, tmp_path_factory)
