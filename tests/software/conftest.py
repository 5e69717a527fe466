import pytest

from tests.software.index import Index
from tests.support.server import EVERYTHING


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index")) as index:
        yield index


@pytest.fixture(scope="module")
def mirrored(serve_module, index):
    """Every feature on, and the tests' own index in the place of each public one."""
    return serve_module(**EVERYTHING, **index.settings)
