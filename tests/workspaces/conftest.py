import pytest

from tests.support.server import Server
from tests.workspaces.calls import bound, create


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
def outside(tmp_path):
    """A directory beside the workspace, with a file that no caller may reach."""
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "private.txt").write_text("private")
    return tmp_path / "outside"


@pytest.fixture
def environment(client, workspace):
    return create(client, bound(workspace))


@pytest.fixture(scope="session")
def small_server(model, tmp_path_factory):
    """Two owners, and limits that are quick to reach."""
    tokens = [{"id": name, "token_env": name.upper(), "scopes": ["*"]} for name in ("ann", "bob")]
    with Server(
        tmp_path_factory.mktemp("small_server"),
        model.url,
        policy={"version": 1, "groups": {"agents": True}, "auth": {"tokens": tokens}},
        ANN="token-of-ann-0123456789",
        BOB="token-of-bob-0123456789",
        ABX_AGENTS_FEATURES="hosted_environments",
        ABX_AGENTS_MAX_FILE_BYTES=1000,
        ABX_AGENTS_MAX_ARTIFACT_BYTES=1000,
        ABX_AGENTS_MAX_UPLOAD_BYTES=2500,
        ABX_AGENTS_SETUP_TIMEOUT=2,
    ) as server:
        yield server


@pytest.fixture(scope="session")
def ann(small_server):
    return small_server.client_for(small_server.env["ANN"])


@pytest.fixture(scope="session")
def bob(small_server):
    return small_server.client_for(small_server.env["BOB"])
