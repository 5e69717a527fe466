import pytest


@pytest.fixture
def responses(server):
    """The SDK's resource. It is not strict, which would refuse `command_execution` items."""
    return server.client_for(None, strict=False).responses


@pytest.fixture
def full_responses(full_server):
    return full_server.client_for(None, strict=False).responses


@pytest.fixture(params=["codex", "qwen-code"])
def cli(request):
    return request.param
