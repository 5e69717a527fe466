"""A template saves a name, variables and files, and applies them to environments."""

import pytest

from tests.support.model import Run
from tests.workspaces.calls import (
    bound,
    create,
    differences,
    inline,
    names_in,
    refused,
    start,
    state_holds,
    turn,
)

TEMPLATE_PARAM = "environment.environment_template_id"


@pytest.fixture
def templates(client):
    return client.beta.agents.environments.templates


def test_a_template_shows_sizes_and_never_contents(server, templates):
    file = inline("/workspace/a.txt", b"confidential words")
    made = templates.create(name="base", env={"PASS": "template-s3cret"}, files=[file])

    assert [(file.path, file.size_bytes) for file in made.files] == [("/workspace/a.txt", 18)]
    assert differences(made) == ["not_hosted_template", "applies_env_and_files_only"]
    assert templates.retrieve(made.id) == made == templates.list(limit=1).data[0]
    for hidden in ("template-s3cret", "confidential", file["data"]):
        assert hidden not in made.model_dump_json()
    assert not state_holds(server, "template-s3cret")
    assert state_holds(server, "confidential words")

    assert templates.delete(made.id).deleted
    assert refused(templates.retrieve, made.id)[:2] == (404, "resource_not_found")
    assert not state_holds(server, "confidential words")


def test_an_update_replaces_what_it_names_and_keeps_the_rest(server, client, templates, workspace):
    made = templates.create(name="old", files=[inline("old.txt", b"superseded words")])

    assert templates.update(made.id, name="new").files == made.files
    assert templates.update(made.id, files=[inline("new.txt")]).name == "new"
    assert templates.update(made.id, name=None).name is None
    create(client, bound(workspace, environment_template_id=made.id))

    assert names_in(workspace) == ["new.txt"]
    assert not state_holds(server, "superseded words")
    assert templates.update(made.id, files=None).files == []


def test_a_refused_update_changes_nothing(client, templates, workspace):
    made = templates.create(name="kept", files=[inline("kept")])

    refusal = refused(templates.update, made.id, name="new", files=[inline("a"), inline("a/b")])

    assert refusal == (400, "agents.file_exists", "files[1].path")
    assert templates.retrieve(made.id) == made
    create(client, bound(workspace, environment_template_id=made.id))
    assert names_in(workspace) == ["kept"]


def test_a_request_is_laid_over_its_template(client, model, templates, workspace):
    made = templates.create(env={"A": "1", "B": "2"}, files=[inline("a", b"1"), inline("b", b"2")])
    own = {"env": {"B": "3"}, "files": [inline("b", b"3")]}
    session = start(client, bound(workspace, environment_template_id=made.id, **own))
    templates.delete(made.id)

    turn(client, session, model.script(Run("echo $A$B $(cat a b) > seen")))

    assert (workspace / "seen").read_text() == "13 13\n"


def test_what_a_template_cannot_apply_is_blamed_on_it(client, templates, workspace):
    made = templates.create(files=[inline("first"), inline("taken")])
    (workspace / "taken").write_text("mine")
    request = bound(workspace, environment_template_id=made.id)

    assert refused(create, client, request) == (400, "agents.file_exists", TEMPLATE_PARAM)
    assert names_in(workspace) == ["taken"]
    templates.delete(made.id)
    assert refused(create, client, request) == (404, "resource_not_found", TEMPLATE_PARAM)


def test_an_upload_in_a_template_is_read_each_time(client, templates, workspace):
    id = client.files.create(file=("a", b"uploaded"), purpose="user_data").id
    made = templates.create(files=[{"type": "file_id", "file_id": id, "path": "/workspace/a"}])
    request = bound(workspace, environment_template_id=made.id)
    create(client, request)
    assert (workspace / "a").read_bytes() == b"uploaded"

    client.files.delete(id)

    assert refused(create, client, request) == (400, "agents.unknown_file", TEMPLATE_PARAM)
    assert templates.update(made.id, name="still editable").files == made.files
