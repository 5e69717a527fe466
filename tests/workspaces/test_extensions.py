"""The routes that the hosted API lacks: read and replace a file, and delete an environment."""

import os

import pytest

from tests.support.server import eventually
from tests.workspaces.calls import (
    bound,
    create,
    fresh_directory,
    hosted,
    inline,
    names_in,
    refused,
    start,
)
from tests.workspaces.test_files import FILE_EXISTS, PATH_REFUSED, fill

IN_USE = (400, "agents.environment_in_use", None)


def read(client, id, path):
    options = {"params": {"path": path}}
    return client.get(f"/agents/environments/{id}/files/content", cast_to=bytes, options=options)


def put(client, id, file):
    return client.put(f"/agents/environments/{id}/files/content", cast_to=object, body=file)


def delete(client, id):
    return client.delete(f"/agents/environments/{id}", cast_to=object)


def test_a_file_is_written_replaced_and_read_back(client, environment, workspace):
    put(client, environment.id, inline("a/b ü", b"first"))
    (workspace / "a/b ü").chmod(0o2750)
    os.link(workspace / "a/b ü", workspace / "twin")
    upload = client.files.create(file=("b", b"\x00\xff"), purpose="user_data")

    file = put(client, environment.id, {"type": "file_id", "path": "a/b ü", "file_id": upload.id})

    assert (file["path"], file["size_bytes"]) == ("/workspace/a/b ü", 2)
    assert file["x_agent_sandbox"]["differences"] == ["local_workspace", "local_extension"]
    assert read(client, environment.id, "/workspace/a/b ü") == b"\x00\xff"
    assert read(client, environment.id, "twin") == b"first"
    assert (workspace / "a/b ü").stat().st_mode & 0o7777 == 0o750
    assert names_in(workspace) == ["a", "a/b ü", "twin"]


def test_neither_route_follows_a_link_or_opens_a_special_file(
    client, environment, workspace, outside
):
    fill(workspace, ["real/file", ".git/config", "AGENTS.md"])
    (workspace / "out").symlink_to(outside)
    (workspace / "same").symlink_to(outside / "private.txt")
    os.mkfifo(workspace / "pipe")
    before = names_in(workspace)

    for path in ("out/private.txt", "same", ".git/config", "../outside/private.txt"):
        assert refused(read, client, environment.id, path) == PATH_REFUSED
        assert refused(put, client, environment.id, inline(path)) == PATH_REFUSED
    for path in ("pipe", "real"):
        assert refused(read, client, environment.id, path) == PATH_REFUSED
        assert refused(put, client, environment.id, inline(path)) == FILE_EXISTS

    assert refused(put, client, environment.id, inline("AGENTS.md")) == PATH_REFUSED
    assert read(client, environment.id, "AGENTS.md") == b"AGENTS.md"
    assert refused(read, client, environment.id, "real/file/below")[0] == 404
    assert (outside / "private.txt").read_text() == "private"
    assert names_in(workspace) == before


def test_an_environment_is_deleted_after_its_sessions_and_takes_its_directory(server, client):
    id = create(client, hosted(), extra_headers={"Idempotency-Key": "to-delete"}).id
    directory, session = fresh_directory(server, id), start(client, hosted(environment_id=id))
    assert refused(delete, client, id) == IN_USE
    client.beta.agents.sessions.delete(session.id)

    assert delete(client, id)["x_agent_sandbox"]["differences"] == ["local_extension"]

    eventually(lambda: not directory.exists(), "the directory to go")
    assert refused(client.beta.agents.environments.retrieve, id)[0] == 404
    assert create(client, hosted(), extra_headers={"Idempotency-Key": "to-delete"}).id != id


def test_a_bound_directory_outlives_its_environment(client, workspace):
    delete(client, create(client, bound(workspace, files=[inline("mine")])).id)

    assert names_in(workspace) == ["mine"]


@pytest.mark.parametrize("request_for", [None, hosted()])
def test_a_sessions_environment_cannot_be_deleted(client, request_for):
    assert refused(delete, client, start(client, request_for).environment.id) == IN_USE
