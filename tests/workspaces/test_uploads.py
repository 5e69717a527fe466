"""/v1/files keeps bytes under an id."""

from base64 import b64encode

import pytest

from tests.support.server import eventually
from tests.workspaces.calls import create, differences, hosted, refused, state_holds


def upload(client, data, name="data.bin"):
    return client.files.create(file=(name, data), purpose="user_data")


def upload_json(server, data, name):
    body = {"purpose": "user_data", "filename": name, "data": b64encode(data).decode()}
    return server.http.post("/v1/files", json=body).raise_for_status().json()


def test_an_upload_is_retrieved_listed_read_and_really_deleted(server, client):
    file = upload(client, b"\x00 contents of the upload \xff", "quarterly-figures.csv")

    assert (file.filename, file.bytes, file.purpose) == ("quarterly-figures.csv", 26, "user_data")
    assert differences(file) == ["local_blob"]
    assert client.files.retrieve(file.id) == file
    assert client.files.list(limit=1).data == [file]
    assert client.files.list(purpose="batch").data == []
    assert client.files.content(file.id).content == b"\x00 contents of the upload \xff"
    assert state_holds(server, "contents of the upload")

    assert client.files.delete(file.id).deleted
    assert refused(client.files.content, file.id)[:2] == (404, "resource_not_found")
    assert not state_holds(server, "contents of the upload")
    eventually(lambda: not state_holds(server, "quarterly-figures"), "the log to be emptied")


def test_a_json_upload_is_placed_by_its_id(server, client, environment, workspace):
    id = upload_json(server, b"from json", "a.txt")["id"]
    files = client.beta.agents.environments.files

    placed = files.create(environment.id, type="file_id", file_id=id, path="/workspace/a.txt")

    assert placed.size_bytes == 9
    assert (workspace / "a.txt").read_bytes() == b"from json"


def test_the_sdk_uploads_and_places_a_file_in_one_call(client, environment, workspace):
    files = client.beta.agents.environments.files
    staged = files.upload(environment.id, file=("a.csv", b"1,2\r\n"), path="/workspace/in/a.csv")

    assert (workspace / "in/a.csv").read_bytes() == b"1,2\r\n"
    assert client.files.delete(staged.uploaded_file_id).deleted
    assert (workspace / "in/a.csv").exists()


def test_an_id_that_is_not_the_callers_is_a_400(ann, bob):
    deleted, anns = upload(bob, b""), upload(ann, b"")
    bob.files.delete(deleted.id)
    place, id = bob.beta.agents.environments.files.create, create(bob, hosted()).id
    for file_id in ("file-never", deleted.id, anns.id, f"../files/{anns.id}"):
        refusal = refused(place, id, type="file_id", file_id=file_id, path="a")
        assert refusal == (400, "agents.unknown_file", "file_id")


def test_only_user_data_is_taken(client):
    assert refused(client.files.create, file=("a", b"a"), purpose="batch")[::2] == (400, "purpose")


def test_each_owner_has_a_quota_that_deleting_frees(ann, bob):
    assert refused(upload, ann, bytes(1001)) == (400, "agents.file_too_large", "file")
    kept = [upload(ann, bytes(size)) for size in (1000, 1000, 500)]

    assert refused(upload, ann, b"x")[:2] == (400, "agents.upload_quota_exceeded")
    assert upload(bob, b"x").bytes == 1
    for file in kept:
        ann.files.delete(file.id)
    assert upload(ann, b"x").bytes == 1


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("page.html", 'filename="page.html"'),
        ("../../up\\one.txt", 'filename="one.txt"'),
        ('a"; b=ü.txt', "filename*=UTF-8''a%22%3B%20b%3D%C3%BC.txt"),
    ],
)
def test_content_is_an_attachment_under_a_harmless_name(server, name, parameter):
    id = upload_json(server, b"<script></script>", name)["id"]
    headers = server.http.get(f"/v1/files/{id}/content").headers

    assert headers["content-disposition"] == f"attachment; {parameter}"
    assert headers["content-type"] == "application/octet-stream"
    assert headers["x-content-type-options"] == "nosniff"
