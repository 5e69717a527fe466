from contextlib import ExitStack

import pytest

from tests.executors.executor import RemoteSession
from tests.support.server import EVERYTHING

EXECUTORS = EVERYTHING | {"ABX_AGENTS_FEATURES": "all,executors"}


@pytest.fixture(scope="module")
def host(serve_module):
    """With one slot, so that a held turn which took it would stop every other."""
    return serve_module(**EXECUTORS, ABX_AGENTS_MAX_TURNS=1)


@pytest.fixture
def remote(request, tmp_path_factory):
    """`remote()` makes a session that takes an executor. Its executors end with the test."""
    with ExitStack() as exits:

        def make(server=None, **options):
            server = server or request.getfixturevalue("host")
            return RemoteSession(server, tmp_path_factory.mktemp("caller"), exits, **options)

        yield make
