"""Codex is given no authorities to parse, which must not change what its commands trust."""

import re

import pytest

from agent_sandbox.runtime.adapters.codex import certificates
from tests.network.shells import Shell
from tests.support.server import EVERYTHING

_SHOW = (
    'echo "command=${SSL_CERT_FILE-unset}";'
    r" tr '\0' '\n' < /proc/$PPID/environ | sed -n 's/^SSL_CERT_FILE=/codex=/p'"
)


def bundles(server, model):
    return dict(re.findall(r"(command|codex)=(\S+)", Shell(server, model).run(_SHOW)))


@pytest.mark.parametrize("is_named", [False, True])
def test_commands_keep_the_machines_authorities(serve, model, tmp_path, is_named):
    (bundle := tmp_path / "bundle.pem").touch()
    server = serve(**EVERYTHING, SSL_CERT_FILE=bundle if is_named else None)

    assert bundles(server, model) == {
        "command": str(bundle) if is_named else "unset",
        "codex": "/agent/scratch/no_authority.pem",
    }


def test_codex_keeps_them_where_it_calls_the_provider_by_itself(serve, model, tmp_path):
    (bundle := tmp_path / "bundle.pem").write_bytes(certificates.FILE.read_bytes())
    server = serve(**EVERYTHING, SSL_CERT_FILE=bundle, ABX_AGENTS_CLI_LOGIN=1, OPENAI_API_KEY=None)
    (server.home / ".codex").mkdir()
    (server.home / ".codex/auth.json").write_text('{"OPENAI_API_KEY": "the-login"}')

    assert bundles(server, model) == {"command": str(bundle), "codex": str(bundle)}
