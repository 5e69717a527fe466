import pytest

from tests.support.mcp import McpServer
from tests.vaults.desk import Desk


@pytest.fixture
def mcp():
    with McpServer() as mcp:
        yield mcp


@pytest.fixture
def desk_on(model, mcp):
    return lambda server: Desk(server, model, mcp)


@pytest.fixture
def desk(desk_on, full_server):
    return desk_on(full_server)
