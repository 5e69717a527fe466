import pytest

from tests.support import standin
from tests.support.server import PINNED_CLIS, SYSTEM_PATH


@pytest.fixture
def serve_standin(serve, tmp_path):
    """`serve`, with a stand-in for Codex that misbehaves on request."""
    path = f"{standin.install(tmp_path / 'bin')}:{PINNED_CLIS}:{SYSTEM_PATH}"
    return lambda **env: serve(PATH=path, **env)
