"""Codex is given no authorities to parse, which must not change what its commands trust."""

import re

import pytest

from tests.network.shells import Shell
from tests.support.server import EVERYTHING

_SHOW = (
    'echo "ours=${SSL_CERT_FILE-unset}";'
    r" tr '\0' '\n' < /proc/$PPID/environ | sed -n 's/^SSL_CERT_FILE=/theirs=/p'"
)


@pytest.mark.parametrize("is_named", [False, True])
def test_commands_keep_the_machines_authorities(serve, model, tmp_path, is_named):
    (bundle := tmp_path / "bundle.pem").touch()
    server = serve(**EVERYTHING, SSL_CERT_FILE=bundle if is_named else None)

    seen = dict(re.findall(r"(ours|theirs)=(\S+)", Shell(server, model).run(_SHOW)))

    assert seen == {
        "ours": str(bundle) if is_named else "unset",
        "theirs": "/agent/scratch/no_authority.pem",
    }
