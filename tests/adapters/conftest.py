import pytest

from tests.support.mcp import McpServer


@pytest.fixture
def mcp():
    with McpServer() as server:
        yield server
