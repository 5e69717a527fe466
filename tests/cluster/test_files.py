"""Environments, templates and uploads of servers that share a state directory."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.cluster.conftest import SHORT_LEASE
from tests.server.test_state import in_mid_backup
from tests.software.index import Index
from tests.support.cluster import Cluster
from tests.support.model import Run, Say
from tests.support.server import EVERYTHING, eventually
from tests.support.sessions import Session
from tests.workspaces.calls import bound, create, fresh_directory, hosted, inline, names_in, settled
from tests.workspaces.test_builds import STAMP, built_once, holders
from tests.workspaces.test_hosted import commands
from tests.workspaces.test_upload_options import HOUR

WAIT = "touch waiting; until [ -e go ]; do sleep 0.05; done; rm go"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index")) as index:
        yield index


@pytest.fixture(scope="module")
def servers(model, postgres, index, tmp_path_factory):
    options = EVERYTHING | SHORT_LEASE | index.settings
    with Cluster(tmp_path_factory.mktemp("cluster"), model.url, postgres, **options) as cluster:
        yield cluster


def templates(server):
    return server.client.beta.agents.environments.templates


def waiting_setup(server, then="true"):
    """An environment whose setup goes on once `go` is in its directory, and that directory."""
    id = create(server.client, hosted(setup_commands=commands(WAIT, then))).id
    directory = fresh_directory(server, id)
    eventually((directory / "waiting").exists)
    return id, directory


def at_once(servers, call, each=1):
    with ThreadPoolExecutor(2 * each) as pool:
        return list(pool.map(call, [*servers] * each, range(2 * each)))


def test_a_turn_waits_for_a_setup_on_another_server(servers, model):
    one, other = servers
    id, directory = waiting_setup(one, "echo set up > result")
    prompt = model.script(Run("cat result"), Say("Done."))
    session = Session(other, environment=hosted(environment_id=id), input=prompt)

    (directory / "go").touch()

    assert [turn.status for turn in session.turns()] == ["completed"]
    assert "set up" in model.requests(prompt)[-1].result


def test_a_deletion_on_another_server_ends_the_setup_before_its_files_go(servers):
    one, other = servers
    id, directory = waiting_setup(one)

    one.freeze()
    try:
        assert other.http.delete(f"/v1/agents/environments/{id}").is_success
        assert (directory / "waiting").exists()
    finally:
        one.thaw()

    eventually(lambda: not list(servers.state_dir.glob(f"*/**/*{id}*")), "its files to go")


def test_a_layer_is_built_once_for_all_servers(servers, index):
    index.add_python("shared", "def main(): pass")
    request = hosted(packages={"python": ["shared"]})

    made = at_once(servers, lambda server, _: create(server.client, request))

    assert [each.status for each in made] == ["pending"] * 2
    assert [settled(servers[0].client, each.id).status for each in made] == ["ready"] * 2
    assert index.downloads("shared") == 1


def test_a_build_is_made_once_and_kept_for_a_copy_on_another_server(servers):
    one, other = servers
    template = built_once(templates(one), f"{STAMP}; {WAIT}")
    request = hosted(environment_template_id=template)
    made = at_once(servers, lambda server, _: create(server.client, request))
    eventually(lambda: list(servers.state_dir.glob("workspaces/*/*/stamp")))

    for server in (one, other):
        templates(server).update(template)  # which sweeps
    [stamp] = servers.state_dir.glob("workspaces/*/*/stamp")
    text = eventually(stamp.read_text)
    stamp.with_name("go").touch()

    assert [settled(one.client, each.id).error for each in made] == [None, None]
    eventually(lambda: not stamp.exists(), "the build to go")
    assert len(holders(one, text)) == 2


def test_changes_to_a_template_on_two_servers_are_all_kept(servers):
    for _ in range(5):
        id = templates(servers[0]).create().id
        changes = [{"name": "kept"}, {"files": [inline("kept")]}, {"container_size": "small"}, {}]

        at_once(servers, lambda server, n: templates(server).update(id, extra_body=changes[n]), 2)  # noqa: B023

        made = templates(servers[1]).retrieve(id)
        assert (made.name, len(made.files), made.container_size) == ("kept", 1, "small")
        eventually(lambda: len(list(servers.state_dir.glob(f"templates/{id}.*"))) == 1)  # noqa: B023


def test_a_refused_request_takes_back_no_file_that_another_server_has_given(servers, tmp_path):
    files = [inline(f"file-{n}") for n in range(40)]

    def bind(server, n):
        vaults = ["vault_" + "0" * 32] if n == 0 else []  # which is refused after the writing
        body = {"environment": bound(directory, files=files), "vault_ids": vaults}
        return server.http.post("/v1/agents/environments", json=body).is_success

    for directory in (tmp_path / str(n) for n in range(5)):
        assert at_once(servers, bind) == [False, True]
        assert len(names_in(directory)) == len(files)


def test_a_backup_beside_running_servers_is_a_whole_install(servers, serve, model, tmp_path):
    one, other = servers
    session = Session(other)
    session.ask(model.script(Say("the first answer")))
    template = templates(one).create(files=[inline("before")]).id
    pending, _ = waiting_setup(one)

    with in_mid_backup(one, tmp_path / "copy"):
        templates(other).update(template, files=[inline("after")])
    one.http.delete(f"/v1/agents/environments/{pending}")
    restored = serve(
        ABX_AGENTS_STATE_DIR=tmp_path / "copy", ABX_AGENTS_DATABASE_URL=None, **EVERYTHING
    )

    prompt = model.script(Say("the second answer"))
    assert session.through(restored).ask(prompt) == "the second answer"
    assert "the first answer" in model.requests(prompt)[0].text
    made = create(restored.client, hosted(environment_template_id=template))
    assert [file.path for file in made.files] == ["/workspace/before"]
    assert settled(restored.client, pending).status == "failed"


def test_only_what_a_dead_server_left_is_settled(servers):
    one, other = servers
    state = servers.state_dir
    template = built_once(templates(other), "echo > building; " + WAIT)
    (living, directory), (cut_off, _) = waiting_setup(one), waiting_setup(other)
    request = hosted(environment_template_id=template)
    create(other.client, request)
    [first_build] = eventually(lambda: list(state.glob("workspaces/*/*/building")))
    copy = create(one.client, request)
    upload = other.client.files.create(file=("a", b"a"), purpose="user_data", expires_after=HOUR)
    expired = "convert_from(body, 'UTF8')::jsonb || '{\"expires_at\": 1}'"
    change = f"expires_at = 1, body = convert_to(({expired})::text, 'UTF8')"
    one.column(f"UPDATE uploads SET {change} WHERE id = '{upload.id}'")
    # As if this server, and a third that lives on, were in the middle of an upload.
    [dying] = one.column(f"SELECT epoch FROM servers WHERE pid = {other.process.pid}")
    one.column("INSERT INTO servers VALUES (3, 'third', 'elsewhere', 1, 'infinity')")
    kept, abandoned = state / "files/file-kept", state / "files/file-abandoned"
    for path, epoch in ((kept, 3), (abandoned, dying)):
        path.touch()
        (state / "unsettled/files" / f"{path.name}@{epoch}").touch()

    other.kill()
    other.start()

    eventually(lambda: not abandoned.exists())
    assert kept.exists()
    assert "server stopped" in settled(one.client, cut_off).error["message"]
    with pytest.raises(openai.NotFoundError):
        one.client.files.retrieve(upload.id)
    [second_build] = eventually(lambda: set(state.glob("workspaces/*/*/building")) - {first_build})
    for place in (directory, second_build.parent):
        (place / "go").touch()
    assert [settled(other.client, id).status for id in (living, copy.id)] == ["ready", "ready"]
    one.column("UPDATE servers SET expires_at = 0 WHERE epoch = 3")
    eventually(lambda: not kept.exists())
