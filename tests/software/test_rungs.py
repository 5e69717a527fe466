"""Packages and stdio servers need no root, and no user namespace."""

import pytest

from tests.isolation.machines import USERS, as_in_docker, give_to_user_of, server_of
from tests.software.test_stdio import kit, result_of, session_with, shell
from tests.support.server import EVERYTHING
from tests.workspaces.calls import settled


@pytest.fixture(scope="module", autouse=True)
def published(index):
    index.add_python("pyhello", "def main(): print('python')")
    index.add_npm("jshello", "console.log('npm')")
    index.add_system("debhello", "echo system")


@pytest.mark.parametrize(("user", "landlock"), [("plain", False), (USERS[0], True)])
def test_a_stdio_server_runs_installed_programs(index, model, user, landlock):
    with server_of(user, model, **EVERYTHING) as server:
        server.configure(**index.settings_in(server.home))
        give_to_user_of(server, server.root)
        (as_in_docker(server) if landlock else server).start()
        packages = {"python": ["pyhello"], "npm": ["jshello"], "system": ["debhello"]}
        session = session_with(server, kit(), packages=packages)
        assert settled(server.client, session.get().environment.id).error is None

        script = (
            "echo $(pyhello; jshello; debhello; echo >> $(command -v pyhello) || echo read-only)"
        )

        assert "python npm system read-only" in result_of(session, model, shell(script))
