from contextlib import ExitStack

import pytest

from tests.support.cluster import Cluster
from tests.support.server import EVERYTHING

SHORT_LEASE = {"ABX_AGENTS_LEASE_TIMEOUT": 5}


@pytest.fixture(scope="session")
def cluster(model, postgres, tmp_path_factory):
    """Two servers with every feature on: `one, other = cluster`. Leave them running."""
    with Cluster(tmp_path_factory.mktemp("cluster"), model.url, postgres, **EVERYTHING) as cluster:
        yield cluster


@pytest.fixture
def new_cluster(model, postgres, tmp_path_factory):
    """`new_cluster(size, **env)` starts servers that a test may kill, with a short lease."""
    with ExitStack() as stack:

        def start(size=2, postgres=postgres, **options):
            root = tmp_path_factory.mktemp("cluster")
            cluster = Cluster(root, model.url, postgres, size, **SHORT_LEASE | options)
            return stack.enter_context(cluster)

        yield start
