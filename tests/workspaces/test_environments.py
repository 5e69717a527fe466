"""An environment binds a directory, and applies variables and files to it."""

import os
import shutil

import pytest

from tests.support.model import Run, Say
from tests.support.server import REPOSITORY, eventually
from tests.workspaces.calls import (
    bound,
    create,
    differences,
    failed_turn,
    fresh_directory,
    hosted,
    inline,
    names_in,
    refused,
    start,
    state_holds,
    turn,
)

WORKSPACE_REFUSED = (400, "agents.workspace_refused", "environment.workspace_directory")


def test_an_environment_is_created_retrieved_and_listed(client, workspace):
    made = create(client, bound(workspace, files=[inline("/workspace/a/b.txt", b"hello")]))

    assert (made.type, made.status) == ("self_hosted", "ready")
    assert made.workspace_directory == str(workspace)
    assert [(file.path, file.size_bytes) for file in made.files] == [("/workspace/a/b.txt", 5)]
    assert differences(made) == ["nothing_provisioned"]
    assert names_in(workspace) == ["a", "a/b.txt"]
    assert (workspace / "a/b.txt").read_bytes() == b"hello"
    assert client.beta.agents.environments.retrieve(made.id) == made
    assert client.beta.agents.environments.list(limit=1).data == [made]
    assert made not in client.beta.agents.environments.list(type="openai_hosted")


def test_variables_reach_the_agent_and_nobody_else(server, client, model, workspace):
    secret = "s3cret value with $HOME in it"
    made = create(client, bound(workspace, env={"REPORT_PASS": secret}))
    assert secret not in made.model_dump_json()
    assert not state_holds(server, secret)

    session = start(client, {"type": "self_hosted", "id": made.id})
    turn(client, session, model.script(Run('printf %s "$REPORT_PASS" | tee seen.txt')))

    assert (workspace / "seen.txt").read_text() == secret
    assert secret not in client.beta.agents.sessions.items.list(session.id).model_dump_json()


def test_a_plain_setting_is_not_masked_in_an_answer(client, model, workspace):
    session = start(client, bound(workspace, env={"REGION": "us-east-1", "KEY": "blue-harbour"}))
    result = turn(client, session, model.script(Say("In us-east-1 with blue-harbour.")))

    assert result.output_text == "In us-east-1 with [REDACTED]."


def test_an_empty_hosted_request_is_converted_and_gets_a_directory_of_its_own(server, client):
    first, second = create(client, hosted()), create(client, hosted())
    client.beta.agents.environments.files.create(first.id, **inline("a.txt"))

    assert (first.type, first.workspace_directory) == ("self_hosted", "/workspace")
    assert differences(first) == ["hosted_request_converted", "nothing_provisioned"]
    assert client.beta.agents.environments.list(type="openai_hosted", limit=1).data == [second]
    assert names_in(fresh_directory(server, first.id)) == ["a.txt"]
    assert names_in(fresh_directory(server, second.id)) == []


@pytest.mark.parametrize("field", [{"env": {"A": "b"}}, {"files": [inline("a")]}])
def test_a_configured_hosted_request_needs_its_feature(client, field):
    assert refused(create, client, hosted(**field))[0] == 400


@pytest.mark.parametrize(
    ("field", "value"),
    {
        "network": {"access": "disabled"},
        "packages": {"python": ["numpy"]},
        "setup_commands": [{"command": "true"}],
        "plugins": [{"type": "inline"}],
        "skills": [{"type": "skill_reference", "skill_id": "skill_1"}],
        "desktop": {"enabled": True},
        "container_size": "small",
        "capability_directories": ["/workspace/skills"],
    }.items(),
)
def test_provisioning_is_refused_in_environments_and_templates(client, workspace, field, value):
    templates = client.beta.agents.environments.templates
    template = templates.create(name="plain")
    for (status, _, param), expected in [
        (refused(create, client, bound(workspace, **{field: value})), f"environment.{field}"),
        (refused(templates.create, extra_body={field: value}), field),
        (refused(templates.update, template.id, extra_body={field: value}), field),
    ]:
        assert status == 400
        assert param.startswith(expected)


@pytest.mark.parametrize(
    "name",
    [
        *("PATH", "HOME", "OPENAI_API_KEY", "OPENAI_BASE_URL", "HTTPS_PROXY", "http_proxy"),
        *("LD_PRELOAD", "NODE_OPTIONS", "PYTHONPATH", "BASH_ENV"),
        *("CODEX_HOME", "QWEN_MODEL", "GIT_SSH_COMMAND", "ABX_SERVER_TOKEN"),
    ],
)
def test_variables_that_steer_the_cli_are_refused(client, workspace, name):
    status, _, param = refused(create, client, bound(workspace, env={name: "x"}))
    assert status == 400
    assert param.startswith("environment.env")


@pytest.mark.parametrize("directory", ["relative", "/tmp/../tmp", "/", "/etc", "/proc/self"])
def test_the_workspace_is_an_absolute_path_outside_the_system(client, directory):
    status, _, param = refused(create, client, bound(directory))
    assert (status, param) == (400, "environment.workspace_directory")


def test_nothing_protected_is_bound_by_name_by_parent_or_by_link(server, client, tmp_path):
    state = server.state_dir
    protected = [
        *(state, state / "homes", state / "templates", state / "workspaces", state / "new"),
        *(server.root, server.home, server.home / ".ssh", server.home / ".aws" / "sso"),
        *(REPOSITORY, REPOSITORY / "src" / "runtime", tmp_path / "project" / ".Git" / "hooks"),
    ]
    for index, path in enumerate([*protected, "/etc"]):
        (tmp_path / str(index)).symlink_to(path)
        assert refused(create, client, bound(tmp_path / str(index))) == WORKSPACE_REFUSED, path
    for path in protected:
        assert refused(start, client, bound(path))[::2] == WORKSPACE_REFUSED[::2], path


def test_a_file_or_a_loop_of_links_is_no_workspace(client, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    for path in ("file", "file/below", "loop", "n" * 300):
        assert refused(create, client, bound(tmp_path / path)) == WORKSPACE_REFUSED


def test_slash_workspace_means_the_default_directory(server, client):
    create(client, bound("/workspace/project", files=[inline("/workspace/a.txt")]))
    assert (server.workspace / "project" / "a.txt").exists()


def test_a_default_workspace_that_holds_the_state_stops_start_up(serve):
    server = serve(start=False)
    server.configure(ABX_AGENTS_WORKSPACE=server.root)
    result = server.run("serve", "--port", "0")
    assert result.returncode != 0
    assert "ABX_AGENTS_WORKSPACE" in result.stderr


def test_a_refused_third_file_leaves_none_written(client, workspace):
    (workspace / "taken").write_text("mine")
    before = client.beta.agents.environments.list(limit=1).data
    for third, code, field in [
        (inline("taken"), "agents.file_exists", "path"),
        (inline("two/below"), "agents.file_exists", "path"),
        (inline("two", b"other"), "agents.file_exists", "path"),
        (inline(".git/config"), "agents.path_refused", "path"),
        ({"type": "file_id", "path": "c", "file_id": "file-0"}, "agents.unknown_file", "file_id"),
    ]:
        request = bound(workspace, files=[inline("new/one"), inline("two"), third])
        assert refused(create, client, request) == (400, code, f"environment.files[2].{field}")
        assert names_in(workspace) == ["taken"]
    assert client.beta.agents.environments.list(limit=1).data == before


def test_a_refused_session_takes_back_its_files_and_directories(client, workspace):
    status, _, _ = refused(
        client.beta.agents.sessions.create,
        agent={"model": "codex"},
        environment=bound(workspace / "new" / "deep", files=[inline("a/b")]),
        vault_ids=["vault_" + "0" * 32],
    )
    assert status == 404
    assert names_in(workspace) == []


def test_an_idempotency_key_makes_one_environment(client):
    first = create(client, hosted(), idempotency_key="once")
    assert create(client, hosted(), idempotency_key="once") == first
    other = refused(create, client, bound("/workspace"), idempotency_key="once")
    assert other[:2] == (409, "idempotency.mismatch")


def test_default_sessions_share_one_unlisted_environment_that_takes_uploads(server, client):
    environments = client.beta.agents.environments
    first, second = start(client), start(client, bound("/workspace"))
    id = first.environment.id
    assert (second.environment.id, first.environment.workspace_directory) == (id, "/workspace")

    environments.files.upload(id, file=("notes.txt", b"notes"), path="/workspace/shared/notes.txt")

    assert (server.workspace / "shared" / "notes.txt").read_bytes() == b"notes"
    assert environments.retrieve(id).status == "ready"
    assert id not in [environment.id for environment in environments.list()]


def test_a_bound_directory_outlives_its_session(client, workspace):
    session = start(client, bound(workspace / "made", files=[inline("a.txt")]))
    client.beta.agents.sessions.delete(session.id)

    assert names_in(workspace) == ["made", "made/a.txt"]
    assert refused(client.beta.agents.environments.retrieve, session.environment.id)[0] == 404


def test_an_environment_of_its_own_outlives_its_sessions(server, client):
    made = create(client, hosted())
    client.beta.agents.sessions.delete(start(client, hosted(environment_id=made.id)).id)

    assert client.beta.agents.environments.retrieve(made.id) == made
    assert fresh_directory(server, made.id).is_dir()


def test_a_fresh_directory_goes_with_its_last_user_whatever_is_in_it(server, client, outside):
    first = start(client, hosted())
    directory = fresh_directory(server, first.environment.id)
    second = start(client, bound(directory / "part"))
    (directory / "link").symlink_to(outside)
    (directory / "locked" / "inner").mkdir(parents=True)
    (directory / "locked" / "inner").chmod(0o000)
    (directory / "locked").chmod(0o500)
    os.mkfifo(directory / "fifo")
    deep = directory
    for _ in range(1200):
        (deep := deep / "d").mkdir()

    client.beta.agents.sessions.delete(first.id)
    client.beta.agents.environments.files.create(second.environment.id, **inline("still-here"))
    assert (directory / "link").exists()
    client.beta.agents.sessions.delete(second.id)

    eventually(lambda: not directory.exists(), "the directory to go")
    assert names_in(outside) == ["private.txt"]
    assert refused(create, client, bound(directory)) == WORKSPACE_REFUSED


def test_a_workspace_swapped_for_a_link_is_not_followed(client, model, workspace, outside):
    session = start(client, bound(workspace))
    files, id = client.beta.agents.environments.files, session.environment.id
    turn(client, session, "hello")
    shutil.rmtree(workspace)
    workspace.symlink_to(outside)

    assert refused(files.list, id)[:2] == (400, "agents.workspace_unavailable")
    assert refused(files.create, id, **inline("a"))[:2] == (400, "agents.workspace_unavailable")
    assert failed_turn(client, session, model.script(Run("touch a"))).code == "sandbox_error"
    assert names_in(outside) == ["private.txt"]


def test_each_identity_works_under_its_own_root(small_server, ann, bob, workspace):
    anns, bobs = (create(client, bound("/workspace")) for client in (ann, bob))
    ann.beta.agents.environments.files.create(anns.id, **inline("anns.txt"))
    [written] = small_server.root.rglob("anns.txt")
    root = written.parent.parent
    bob.beta.agents.environments.files.create(bobs.id, **inline("bobs.txt"))
    [bobs_file] = small_server.root.rglob("bobs.txt")
    (bobs_file.parent / "link").symlink_to(written.parent)

    assert root.parent == small_server.state_dir / "workspaces"
    assert root not in bobs_file.parents
    assert fresh_directory(small_server, create(ann, hosted()).id).parent == root
    assert create(ann, bound(written.parent / "project")).status == "ready"
    for path in (written.parent, root, workspace, small_server.workspace, "/workspace/link"):
        assert refused(create, bob, bound(path)) == WORKSPACE_REFUSED
    assert refused(create, ann, bound(root)) == WORKSPACE_REFUSED
    assert refused(start, bob, hosted(environment_id=anns.id)) == (
        404,
        "resource_not_found",
        "environment.environment_id",
    )


def test_a_response_works_in_its_owners_default_workspace(small_server, ann, bob, model):
    lenient = small_server.client_for(small_server.env["ANN"], strict=False)  # for the command item
    lenient.responses.create(model="codex", input=model.script(Run("touch from-response")))

    def listed(client):
        id = create(client, bound("/workspace")).id
        return [file.path for file in client.beta.agents.environments.files.list(id)]

    assert "/workspace/from-response" in listed(ann)
    assert "/workspace/from-response" not in listed(bob)
    assert names_in(small_server.workspace) == []
