"""A template with `build_once` is set up once, and copied into each environment."""

import pytest

from tests.support.server import eventually
from tests.workspaces.calls import (
    bound,
    create,
    differences,
    fresh_directory,
    hosted,
    inline,
    names_in,
    settled,
)
from tests.workspaces.test_hosted import commands

STAMP = "head -c 16 /dev/urandom | base64 > stamp"


@pytest.fixture(scope="module")
def server(serve_module):
    return serve_module(ABX_AGENTS_FEATURES="hosted_environments")


@pytest.fixture
def templates(client):
    return client.beta.agents.environments.templates


def built_once(templates, *lines, **fields):
    extension = {"build_once": True}
    return templates.create(setup_commands=commands(*lines), extra_body=extension, **fields).id


def ready(server, id):
    assert settled(server.client, id).error is None
    return fresh_directory(server, id)


def stamp(server, template):
    made = create(server.client, hosted(environment_template_id=template))
    return (ready(server, made.id) / "stamp").read_text()


def holders(server, stamp):
    found = server.state_dir.glob("workspaces/*/*/stamp")
    return [path for path in found if path.read_text() == stamp]


def test_environments_share_one_build_and_nothing_of_each_other(server, client, templates):
    template = built_once(
        templates,
        f"{STAMP}; echo $WHO > who; cp stamp ~; rm archive; ln -s stamp link; ./AGENTS.md > ran",
        env={"WHO": "template"},
        files=[
            inline("archive"),
            inline("config", b"base"),
            inline("AGENTS.md", b"#!/bin/sh\npwd"),
        ],
    )
    first = hosted(
        environment_template_id=template,
        env={"WHO": "first"},
        files=[inline("config", b"own"), inline("private")],
        setup_commands=commands("echo $WHO >> who; touch ~/private"),
    )
    second = hosted(environment_template_id=template, setup_commands=commands("ls ~ > home"))

    made = [create(client, request) for request in (first, second)]

    one, two = (ready(server, each.id) for each in made)
    assert (one / "stamp").read_text() == (two / "stamp").read_text() == stamp(server, template)
    assert [(at / "who").read_text() for at in (one, two)] == ["template\nfirst\n", "template\n"]
    assert [(at / "config").read_text() for at in (one, two)] == ["own", "base"]
    assert names_in(two) == ["AGENTS.md", "config", "home", "link", "ran", "stamp", "who"]
    assert [(two / name).read_text() for name in ("home", "ran")] == ["stamp\n", "/workspace\n"]
    assert (two / "link").is_symlink()
    assert differences(made[0]) == ["copied_from_build"]
    assert templates.retrieve(template).build_once is True
    listed = [each.id for each in client.beta.agents.environments.list(limit=3).data]
    assert listed[1:] == [made[1].id, made[0].id]


def test_a_build_outlasts_a_restart_but_not_a_change_of_its_template(server, templates):
    template = built_once(templates, STAMP)
    first = stamp(server, template)
    templates = server.restart().client.beta.agents.environments.templates
    assert stamp(server, template) == first

    templates.update(template)
    second = stamp(server, template)
    templates.delete(template)

    assert second != first
    for text, environments in ((first, 2), (second, 1)):
        eventually(lambda: len(holders(server, text)) == environments, "the build to go")  # noqa: B023


def test_a_build_runs_on_for_an_environment_whose_template_is_deleted(server, templates):
    template = built_once(templates, "touch waiting; until [ -e go ]; do sleep 0.05; done")
    made = create(server.client, hosted(environment_template_id=template))
    [waiting] = eventually(lambda: list(server.state_dir.glob("workspaces/*/*/waiting")))

    templates.delete(template)
    waiting = waiting.rename(waiting.with_name("go"))

    assert names_in(ready(server, made.id)) == ["go"]
    eventually(lambda: not waiting.exists(), "the build to go")


def test_a_failed_build_fails_its_environment_and_is_tried_again(server, templates):
    template = built_once(templates, "true", f"{STAMP}; cat stamp; exit 3")
    request = hosted(environment_template_id=template)

    errors = [settled(server.client, create(server.client, request).id).error for _ in range(2)]

    assert errors[0]["message"].startswith("setup_commands[1] exited with status 3.")
    assert errors[0] != errors[1]


def test_a_bound_directory_is_set_up_and_never_copied_into(server, templates, workspace):
    template = built_once(templates, STAMP)
    made = create(server.client, bound(workspace, environment_template_id=template))

    assert differences(settled(server.client, made.id)) == []
    assert (workspace / "stamp").read_text() != stamp(server, template)


def test_a_build_is_shared_only_among_environments_with_the_same_vaults(server, client, templates):
    template = built_once(templates, STAMP)
    one, other = (server.http.post("/v1/vaults", json={}).json()["id"] for _ in range(2))

    def stamp_with(*vault_ids):
        body = {"environment": hosted(environment_template_id=template), "vault_ids": vault_ids}
        id = server.http.post("/v1/agents/environments", json=body).json()["id"]
        return (ready(server, id) / "stamp").read_text()

    assert stamp_with(one, other) == stamp_with(other, one)
    assert len({stamp_with(), stamp_with(one), stamp_with(other)}) == 3
