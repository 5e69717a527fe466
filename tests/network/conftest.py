from contextlib import ExitStack

import pytest

from tests.network.sites import OPEN_RANGE, Authority, Site
from tests.support.server import EVERYTHING


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def trusting(authority):
    """The variables of a machine that trusts the tests' sites."""
    names = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
    return dict.fromkeys(names, authority.file)


@pytest.fixture(scope="module")
def open_server(serve_module, trusting):
    """Every feature on, and the sites at `OPEN` and `OTHER` allowed."""
    return serve_module(**EVERYTHING, **trusting, ABX_AGENTS_ALLOW_HOSTS=OPEN_RANGE)


@pytest.fixture
def site():
    """`site(...)` starts a `Site` that lasts for this test."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Site(*args, **options))
