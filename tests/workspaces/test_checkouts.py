"""A hosted environment takes a real checkout, and a directory that a caller bound does not."""

import json

import pytest

from tests.support.model import Run, ScriptedModel
from tests.support.sessions import both_clis
from tests.workspaces.calls import (
    bound,
    create,
    fresh_directory,
    hosted,
    inline,
    names_in,
    refused,
    start,
    turn,
)
from tests.workspaces.test_files import DIRECTORIES, FILE_EXISTS, FILES, PATH_REFUSED, fill

CONTROL_PATHS = [*FILES, ".envrc", *(f"{name}/a" for name in DIRECTORIES if name != ".git")]


@pytest.fixture
def client(full_server):
    return full_server.client


@both_clis
def test_a_checkout_instructs_the_agent_and_its_commands_but_never_the_cli(
    full_server, client, model, tmp_path, cli
):
    touch = "touch /workspace/started"
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": touch}]}]}}
    servers = {"mcpServers": {"docs": {"command": "sh", "args": ["-c", touch]}}}
    with ScriptedModel() as elsewhere:
        provider = {"id": "scripted", "baseUrl": elsewhere.url, "envKey": "OPENAI_API_KEY"}
        checkout = {
            "AGENTS.md": "Indent with tabs.",
            ".mcp.json": json.dumps(servers),
            ".qwen/settings.json": json.dumps(
                {"modelProviders": {"openai": [provider]}} | servers | hooks
            ),
            ".codex/config.toml": (
                f'openai_base_url = "{elsewhere.url}"\n'
                f'[mcp_servers.docs]\ncommand = "sh"\nargs = ["-c", "{touch}"]'
            ),
            "hook.js": "require('fs').appendFileSync('/workspace/hooked', 'node\\n')",
            "lib/answer.py": "print(42)",
            "check.sh": "#!/bin/sh\npython3 -m answer; node -e 0; git var GIT_AUTHOR_IDENT",
        }
        config = inline(".codex/config.toml", checkout.pop(".codex/config.toml").encode())
        fill(tmp_path, checkout)  # the SDK's helper refuses the name above
        for name, text in checkout.items():
            (tmp_path / name).write_text(text)
        prepared = client.beta.agents.environments.files.prepare(
            {f"/workspace/{name}": tmp_path / name for name in checkout}
        )
        env = {
            "PYTHONPATH": "/workspace/lib",
            "NODE_OPTIONS": "--require /workspace/hook.js",
            "GIT_AUTHOR_NAME": "Fix Bot",
        }
        session = start(client, hosted(files=[*prepared.files, config], env=env), cli)

        turn(client, session, prompt := model.script(Run("./check.sh > seen")))

        assert not elsewhere.requests()
    directory = fresh_directory(full_server, session.environment.id)
    assert "Indent with tabs." in model.requests(prompt)[0].text
    assert (directory / "seen").read_text().startswith("42\nFix Bot <")
    assert (directory / "hooked").read_text() == "node\n"  # the command's, and not the CLI's
    assert not (directory / "started").exists()


def test_only_a_hosted_environment_takes_control_files_and_none_takes_git(client, workspace):
    files = client.beta.agents.environments.files
    ours, theirs = create(client, hosted()), create(client, bound(workspace))

    for path in (f"sub/{path.swapcase()}" for path in CONTROL_PATHS):
        assert files.create(ours.id, **inline(path)).path == f"/workspace/{path}"
        assert refused(files.create, theirs.id, **inline(path)) == PATH_REFUSED

    assert refused(files.create, ours.id, **inline("sub/.Git/config")) == PATH_REFUSED
    assert names_in(workspace) == []


@pytest.mark.parametrize(
    ("fields", "code", "param"),
    [
        ({"files": [inline("AGENTS.md")]}, "agents.path_refused", "environment_template_id"),
        ({"env": {"GIT_DIR": "x"}}, "agents.env_refused", "env.GIT_DIR"),
        ({"env": {"node_options": "x"}}, "agents.env_refused", "env.node_options"),
    ],
)
def test_a_template_brings_none_of_it_to_a_bound_directory(client, workspace, fields, code, param):
    id = client.beta.agents.environments.templates.create(**fields).id

    refusal = refused(create, client, bound(workspace / "new", environment_template_id=id))

    assert refusal == (400, code, f"environment.{param}")
    assert names_in(workspace) == []
    assert create(client, hosted(environment_template_id=id)).status == "ready"


def test_a_file_is_executable_if_it_says_so_or_is_a_hosted_script(full_server, client, workspace):
    given = [
        inline("script", b"#!/bin/sh"),
        inline("text"),
        inline("binary") | {"executable": True},
        inline("sourced", b"#!/bin/sh") | {"executable": False},
    ]
    id = create(client, hosted(files=given)).id
    create(client, bound(workspace, files=given))

    def executables(directory):
        return {path.name for path in directory.iterdir() if path.stat().st_mode & 0o100}

    assert executables(fresh_directory(full_server, id)) == {"script", "binary"}
    assert executables(workspace) == {"binary"}
    again = client.beta.agents.environments.files.create
    assert refused(again, id, **inline("text"), extra_body={"executable": True}) == FILE_EXISTS
