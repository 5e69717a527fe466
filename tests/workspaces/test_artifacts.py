"""A completed turn leaves snapshots of the files that it wrote."""

import os

import pytest

from tests.support.model import Fail, Gate, Native, Run, Write
from tests.support.server import EVERYTHING, eventually
from tests.support.sessions import CANCEL, Session, both_clis
from tests.workspaces.calls import (
    bound,
    differences,
    failed_turn,
    fresh_directory,
    hosted,
    inline,
    refused,
    start,
    turn,
)


def published(client, session, result=None):
    artifacts = client.beta.agents.sessions.artifacts.list(session.id, order="asc", limit=100)
    return [a.path for a in artifacts if result is None or a.turn_id == result.turn_id]


@both_clis
def test_a_reported_file_becomes_a_snapshot(server, client, model, workspace, cli):
    artifacts, session = (
        client.beta.agents.sessions.artifacts,
        start(client, bound(workspace), cli),
    )
    steps = Write("docs/page.html", "<b>hi</b>\n"), Run("mkdir outputs; echo x | tee outputs/a b")
    result = turn(client, session, model.script(*steps))
    (workspace / "docs/page.html").write_text("changed later")

    [artifact] = artifacts.list(session.id)
    assert (workspace / "outputs/a").exists()
    assert (artifact.path, artifact.size_bytes) == ("/workspace/docs/page.html", 10)
    assert (artifact.turn_id, artifact.environment_id) == (result.turn_id, session.environment.id)
    assert differences(artifact) == [
        "snapshot_copy",
        "reported_paths_only",
        "delete_removes_snapshot_only",
    ]
    assert artifacts.retrieve(artifact.id, session_id=session.id) == artifact
    assert artifacts.list(session.id, environment_id=artifact.environment_id).data == [artifact]
    assert artifacts.list(session.id, environment_id="env_other").data == []
    content = artifacts.for_result(result).content("/workspace/docs/page.html")
    assert content.content == b"<b>hi</b>\n"
    assert content.response.headers["x-content-type-options"] == "nosniff"
    assert content.response.headers["content-disposition"] == 'attachment; filename="page.html"'

    assert list(server.state_dir.glob(f"artifacts/*/*/{artifact.id}"))
    assert artifacts.delete(artifact.id, session_id=session.id).deleted_scope == "snapshot"
    assert refused(artifacts.content, artifact.id, session_id=session.id)[0] == 404
    assert not list(server.state_dir.glob(f"artifacts/*/*/{artifact.id}"))
    assert (workspace / "docs/page.html").read_text() == "changed later"


@both_clis
def test_an_edited_file_becomes_a_snapshot(client, model, workspace, cli):
    file = workspace / "a.txt"
    file.write_text("old\n")
    patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n-old\n+new\n*** End Patch"
    steps = {
        "codex": [Run(f"apply_patch <<'EOF'\n{patch}\nEOF")],
        "qwen-code": [
            Native("read_file", {"file_path": str(file)}),
            Native("edit", {"file_path": str(file), "old_string": "old", "new_string": "new"}),
        ],
    }
    result = turn(client, start(client, bound(workspace), cli), model.script(*steps[cli]))

    artifacts = client.beta.agents.sessions.artifacts.for_result(result)
    assert artifacts.content("/workspace/a.txt").text == "new\n"


def test_snapshots_belong_to_their_session_and_go_with_it(server, client, model, workspace):
    sessions = client.beta.agents.sessions
    session, other = start(client, bound(workspace)), start(client, bound(workspace))
    turn(client, session, model.script(Write("a", "1\n"), Write("a", "2\n")))

    [artifact] = sessions.artifacts.list(session.id)
    assert sessions.artifacts.content(artifact.id, session_id=session.id).content == b"2\n"
    assert refused(sessions.artifacts.retrieve, artifact.id, session_id=other.id)[0] == 404

    sessions.delete(session.id)
    eventually(lambda: not (server.state_dir / "artifacts" / session.id).exists())
    assert (workspace / "a").exists()


def test_only_regular_files_inside_the_workspace_are_copied(client, model, workspace, outside):
    session, gate = start(client, bound(workspace)), Gate()
    names = ["kept", "link", "fifo", "gone", "dir/private.txt", "sub/.git/config"]
    prompt = model.script(*(Write(name, "x\n") for name in names), gate)
    with client.beta.agents.sessions.stream(session.id, input=prompt) as stream:
        gate.wait()
        assert (workspace / "sub/.git/config").exists()
        for name in names[1:5]:
            (workspace / name).unlink()
        (workspace / "link").symlink_to(outside / "private.txt")
        os.mkfifo(workspace / "fifo")
        (workspace / "dir").rmdir()
        (workspace / "dir").symlink_to(outside)
        gate.open()
        stream.get_final_result()

    assert published(client, session) == ["/workspace/kept"]


def test_what_a_failed_turn_wrote_is_published_by_the_next_that_completes(full_server, model):
    client = full_server.client
    session = start(client, hosted(files=[inline("/workspace/outputs/given")]))
    failed_turn(client, session, model.script(Run("echo x > outputs/fix.patch"), Fail(401)))
    failed_turn(client, session, model.script(Write("notes", "x\n"), Fail(401)))
    assert published(client, session) == []

    following, last = turn(client, session, "Go on."), turn(client, session, "Thanks.")

    paths = ["/workspace/outputs/fix.patch", "/workspace/notes"]
    assert published(client, session, following) == paths
    assert published(client, session, last) == []


def test_new_and_changed_outputs_are_published_once(full_server, model):
    client = full_server.client
    session = start(client, hosted(files=[inline("/workspace/outputs/given")]))
    script = "cd outputs; mkdir sub; echo 1 > sub/a; echo 1 > b; echo 1 > ../c; ln -s b link"
    first = turn(client, session, model.script(Run(script), Write("outputs/d", "1\n")))
    second = turn(client, session, model.script(Run("echo 2 > outputs/b")))

    assert published(client, session, first) == [
        f"/workspace/outputs/{n}" for n in ("b", "d", "sub/a")
    ]
    assert published(client, session, second) == ["/workspace/outputs/b"]
    artifacts = client.beta.agents.sessions.artifacts
    contents = [
        artifacts.for_result(r).content("/workspace/outputs/b").text for r in (first, second)
    ]
    assert contents == ["1\n", "2\n"]
    assert "reported_paths_only" not in differences(artifacts.list(session.id).data[0])


@pytest.mark.parametrize(
    ("cli", "restart"), [("codex", False), ("qwen-code", False), ("codex", True)]
)
def test_what_a_command_writes_between_turns_is_published_by_the_next(
    full_server, serve, model, cli, restart
):
    server = serve(**EVERYTHING) if restart else full_server
    client = server.client
    session = start(client, hosted(), cli)
    directory = fresh_directory(server, session.environment.id)
    late = "cat go; echo 1 > outputs/late; mv built outputs/built"
    prepare = "mkdir outputs built; touch built/a outputs/early; mkfifo go"
    background = f"setsid sh -c '{late}' < /dev/null > /dev/null 2>&1 & sleep 0.2"
    first = turn(client, session, model.script(Run(f"{prepare}; {background}")))
    (directory / "go").write_text("\n")
    eventually((directory / "outputs/built").exists)
    if restart:
        server.restart()
    second, third = turn(client, session, "Thanks."), turn(client, session, "Goodbye.")

    assert published(client, session, first) == ["/workspace/outputs/early"]
    paths = ["/workspace/outputs/built/a", "/workspace/outputs/late"]
    assert published(client, session, second) == paths
    assert published(client, session, third) == []


@both_clis
def test_a_turn_publishes_only_its_own_changes_among_many_files(full_server, model, cli):
    client = full_server.client
    session = start(client, hosted(), cli)
    outputs = fresh_directory(full_server, session.environment.id) / "outputs"
    (outputs / "many").mkdir(parents=True)
    for number in range(1100):
        (outputs / "many" / str(number)).touch()
    turn(client, session, model.script(Run("mkdir old; touch old/a")))
    (outputs / "many/by-the-caller").touch()
    script = "echo 1 >> outputs/many/7; mv old outputs/many; touch outputs/many/old/b"
    turn(client, session, model.script(Run(script)))
    turn(client, session, "Thanks.")

    names = ("7", "old/a", "old/b")
    assert published(client, session) == [f"/workspace/outputs/many/{name}" for name in names]


def test_a_turn_that_is_cut_off_as_it_copies_publishes_nothing(full_server, model):
    session = Session(full_server)
    snapshots = full_server.state_dir / "artifacts" / session.id
    session.send(model.script(Run("mkdir outputs; cd outputs; touch $(seq 3000)")))
    eventually(lambda: any(snapshots.rglob("artifact_*")))
    session.send(CANCEL)

    [cut] = session.turns()
    count = len(published(full_server.client, session))
    assert (cut.status, count) in (("cancelled", 0), ("cancelled", 3000), ("completed", 3000))
    # Unlike `rglob`, it passes over a directory that the server removes meanwhile.
    eventually(lambda: sum(len(files) for _, _, files in os.walk(snapshots)) == count)


def test_outputs_behind_a_link_are_not_read(full_server, model, outside):
    client = full_server.client
    session = start(client, hosted())
    turn(client, session, model.script(Run(f"ln -s {outside} outputs")))

    assert (fresh_directory(full_server, session.environment.id) / "outputs/private.txt").exists()
    assert published(client, session) == []


def left_out(client, session, result):
    turn = client.beta.agents.sessions.turns.retrieve(result.turn_id, session_id=session.id)
    marker = turn.x_agent_sandbox
    named = {entry["path"]: entry["reason"] for entry in marker.get("left_out", [])}
    assert marker.get("left_out_count", 0) == len(named)
    assert ("artifacts_left_out" in marker["differences"]) == bool(named)
    return named


def test_outputs_are_published_whole(full_server, model):
    client = full_server.client
    session = start(client, hosted())
    script = "mkdir outputs; cd outputs; touch $(seq 150); yes | head -c 11000000 > all.tar"
    hidden = "mkdir -p .agents/skills .git; touch .agents/skills/SKILL.md .git/HEAD"
    result = turn(client, session, model.script(Run(f"{script}; {hidden}")))

    paths = set(published(client, session))
    assert len(paths) == 152
    assert "/workspace/outputs/.agents/skills/SKILL.md" in paths
    archive = client.beta.agents.sessions.artifacts.for_result(result)
    assert archive.content("/workspace/outputs/all.tar").content == b"y\n" * 5_500_000
    assert left_out(client, session, result) == {}


def test_a_turn_names_the_reported_files_that_a_limit_kept_out(ann, model):
    session = start(ann, hosted())
    files = {"over": "x" * 1000, "fits": "x" * 999} | {str(n): "x" for n in range(100)}
    patch = "".join(f"*** Add File: {name}\n+{text}\n" for name, text in files.items())
    command = f"apply_patch <<'EOF'\n*** Begin Patch\n{patch}*** End Patch\nEOF"
    result = turn(ann, session, model.script(Write("over", "x" * 1000 + "\n"), Run(command)))

    paths, missing = published(ann, session), left_out(ann, session, result)
    assert len(set(paths)) == 100
    assert sorted(missing.values()) == ["too_large", "too_many"]
    assert {*paths, *missing} == {f"/workspace/{name}" for name in files}


def test_a_sessions_artifacts_stay_within_its_disk_limit(serve, model):
    client = serve(**EVERYTHING, ABX_AGENTS_MAX_DISK_BYTES=50_000_000).client
    session = start(client, hosted())
    first = turn(client, session, model.script(Run("mkdir outputs; truncate -s 30M outputs/a")))
    second = turn(client, session, model.script(Run("touch outputs/a outputs/b")))

    assert left_out(client, session, first) == {}
    assert left_out(client, session, second) == {"/workspace/outputs/a": "disk_limit"}
    assert published(client, session, second) == ["/workspace/outputs/b"]
