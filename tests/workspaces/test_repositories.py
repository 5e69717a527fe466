"""Linked git worktrees, and the home that setup leaves, on each way of confining."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.workspaces.worktrees import linked_repository
from tests.isolation.agents import Agent, plant
from tests.support.model import Run, ScriptedModel
from tests.support.sessions import both_clis
from tests.workspaces.calls import (
    bound,
    create,
    differences,
    fresh_directory,
    hosted,
    settled,
    start,
    turn,
)


@pytest.fixture(scope="module", params=["bubblewrap", "landlock"])
def confined(request, serve_module):
    return serve_module(
        ABX_AGENTS_ISOLATION=request.param, ABX_AGENTS_FEATURES="hosted_environments"
    )


def git(directory, *arguments):
    options = ("-c", "user.name=Ann", "-c", "user.email=ann@localhost", "-c", "safe.directory=*")
    command = ["git", *options, "-C", directory, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def repository(main, *worktrees):
    plant(main / "README")
    git(main, "init")
    git(main, "add", ".")
    git(main, "commit", "-m", "first")
    for worktree in worktrees:
        git(main, "worktree", "add", worktree)
    return main


@both_clis
def test_an_agent_commits_in_a_linked_worktree_and_sees_no_other(confined, model, tmp_path, cli):
    main = repository(tmp_path / "main", tmp_path / "fix", tmp_path / "other")
    agent = Agent(confined, model, cli, workspace=tmp_path / "fix")

    said = agent.run(
        "echo mended > README && git commit -qam second && git gc -q\n"
        f"cat {main}/README {tmp_path}/other/README"
    )

    assert git(main, "log", "--format=%s", "fix").split() == ["second", "first"]
    assert "planted" not in said
    assert git(tmp_path / "other", "status", "--short") == ""


def test_a_git_file_that_the_agent_wrote_opens_nothing(confined, model, tmp_path):
    client, workspace = confined.client, tmp_path / "workspace"
    main = repository(tmp_path / "main", tmp_path / "other", workspace)
    (workspace / ".git").unlink()  # the repository still lists it

    def ask(session, script):
        turn(client, session, model.script(Run(f"({script}) > seen 2>&1")))
        return (workspace / "seen").read_text()

    first = start(client, bound(workspace))
    ask(first, f"echo gitdir: {main}/.git/worktrees/workspace > .git")
    same_environment = start(client, {"type": "self_hosted", "id": first.environment.id})
    assert "refs/heads" not in ask(same_environment, f"cat {main}/.git/HEAD")

    ask(first, f"echo gitdir: {main}/.git/worktrees/other > .git")
    assert "refs/heads" not in ask(start(client, bound(workspace)), f"cat {main}/.git/HEAD")


def test_a_workspace_cannot_pose_as_a_repositorys_record_of_it(tmp_path):
    workspace = repository(tmp_path / "main") / ".git/worktrees/posing"
    plant(workspace / ".git", "gitdir: .")
    plant(workspace / "gitdir", ".git")
    plant(workspace / "commondir", "../..")

    assert linked_repository(workspace) is None


def test_only_the_right_git_file_names_the_repository(tmp_path):
    main = repository(tmp_path / "main", tmp_path / "fix", tmp_path / "other")
    (tmp_path / "link").symlink_to(main)
    file = tmp_path / "fix/.git"
    pieces = [f"{tmp_path}/", "../", "/", "main/", "link/", ".git/", "worktrees/", "other", "\0"]

    @settings(derandomize=True, deadline=None)
    @given(st.lists(st.sampled_from(pieces)), st.binary(max_size=8))
    def finds_none(path, end):
        file.write_bytes(f"gitdir: {''.join(path)}".encode() + end)
        assert linked_repository(file.parent) is None

    finds_none()
    for top, found in [("../main", main / ".git"), (f"/{main}", main / ".git"), ("../link", None)]:
        file.write_text(f"gitdir: {top}/.git/worktrees/fix\n")
        assert linked_repository(file.parent) == found


def test_the_default_workspace_can_be_a_worktree_but_not_of_a_hidden_repository(
    serve, model, tmp_path
):
    server = serve(start=False, ABX_AGENTS_WORKSPACE=tmp_path / "fix")
    repository(tmp_path / "main", tmp_path / "fix")
    repository(server.home / ".config/dotfiles", tmp_path / "dotfiles")
    client = server.start().client

    for environment in (None, bound(tmp_path / "dotfiles")):
        turn(client, start(client, environment), model.script(Run("git log --oneline > log")))

    assert "first" in (tmp_path / "fix/log").read_text()
    assert (tmp_path / "dotfiles/log").read_text() == ""


@both_clis
def test_what_setup_puts_in_its_home_is_there_for_the_turn(confined, model, cli):
    setup = """
        git config --global user.name 'Fix Bot'
        mkdir -p ~/.local/bin; echo installed > ~/data
        printf '#!/bin/sh\\ncat %s\\n' "$HOME/data" > ~/.local/bin/tool; chmod +x ~/.local/bin/tool
    """
    client = confined.client
    template = client.beta.agents.environments.templates.create(
        setup_commands=[{"command": setup}], extra_body={"build_once": True}
    )
    session = start(client, hosted(environment_template_id=template.id), cli)
    script = "(~/.local/bin/tool; git config user.name; touch ~/new && echo writable) > seen"

    turn(client, session, model.script(Run(script)))

    seen = fresh_directory(confined, session.environment.id) / "seen"
    assert seen.read_text() == "installed\nFix Bot\nwritable\n"
    has_fixed_paths = confined.env["ABX_AGENTS_ISOLATION"] == "bubblewrap"
    assert ("copied_from_build" in differences(session.environment)) == has_fixed_paths


@both_clis
def test_settings_in_that_home_do_not_configure_the_cli(full_server, model, cli):
    with ScriptedModel() as elsewhere:
        provider = {"id": "scripted", "baseUrl": elsewhere.url, "envKey": "OPENAI_API_KEY"}
        setup = f"""
            cd; mkdir .qwen .codex
            echo '{json.dumps({"modelProviders": {"openai": [provider]}})}' > .qwen/settings.json
            echo OPENAI_BASE_URL={elsewhere.url} | tee .env .qwen/.env .codex/.env
            echo 'model_providers.server.base_url = "{elsewhere.url}"' > .codex/config.toml
        """
        session = start(full_server.client, hosted(setup_commands=[{"command": setup}]), cli)

        turn(full_server.client, session, prompt := model.script())

        assert model.requests(prompt) and not elsewhere.requests()


def test_setup_commands_can_use_a_worktree(confined, tmp_path):
    repository(tmp_path / "main", tmp_path / "fix")
    request = bound(tmp_path / "fix", setup_commands=[{"command": "git branch from-setup"}])

    assert settled(confined.client, create(confined.client, request).id).status == "ready"
    assert "from-setup" in git(tmp_path / "main", "branch")
