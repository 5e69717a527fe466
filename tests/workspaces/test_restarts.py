"""What a crash leaves behind is settled at the next start, and nothing else is touched."""

import shutil
from urllib.parse import quote

import pytest

from tests.support.model import Run, Write
from tests.support.server import eventually
from tests.workspaces.calls import (
    create,
    failed_turn,
    fresh_directory,
    hosted,
    inline,
    names_in,
    start,
    turn,
)


def test_a_crash_keeps_what_was_acknowledged_and_sweeps_the_rest(serve, model):
    server = serve(ABX_AGENTS_FEATURES="hosted_environments")
    client, state = server.client, server.state_dir
    agents = client.beta.agents
    upload = client.files.create(file=("a", b"uploaded"), purpose="user_data")
    template = agents.environments.templates.create(files=[inline("a")], env={"WORD": "kept"})
    session = start(client, hosted(environment_template_id=template.id))
    result = turn(client, session, model.script(Write("report", "done\n")))
    busy = create(client, hosted(setup_commands=[{"command": "touch begun; sleep 600"}]))
    eventually((fresh_directory(server, busy.id) / "begun").exists)
    server.kill()

    # As if it had died with these in doubt: one of each pair has a record, and one has none.
    kept = fresh_directory(server, session.environment.id)
    orphans = [state / "files" / "file-orphan", kept.with_name("env_orphan")]
    unmarked = kept.with_name("env_unmarked")
    orphans[0].touch()
    shutil.copytree(kept, orphans[1])
    unmarked.mkdir()
    for path in [*orphans, state / "files" / upload.id, kept]:
        shelf, *name = path.relative_to(state).parts
        (state / "unsettled" / shelf / quote("/".join(name), safe="")).touch()
    server.start()

    eventually(lambda: not list(state.glob("unsettled/*/*")), "the sweep")
    assert not any(path.exists() for path in orphans)
    assert unmarked.exists()
    assert client.files.content(upload.id).content == b"uploaded"
    assert (
        agents.sessions.artifacts.for_result(result).content("/workspace/report").text == "done\n"
    )
    assert agents.environments.templates.retrieve(template.id) == template
    turn(client, session, model.script(Run("echo $WORD > seen")))
    assert (kept / "seen").read_text() == "kept\n"

    interrupted = agents.environments.retrieve(busy.id)
    assert interrupted.status == "failed"
    assert "server stopped" in interrupted.error["message"]
    assert names_in(state / "environments" / busy.id) == []
    attached = start(client, hosted(environment_id=busy.id))
    assert failed_turn(client, attached, "hello").code == "sandbox_error"


@pytest.mark.sqlite_only
def test_a_copied_state_directory_leaves_the_original_alone(serve):
    server = serve()
    session = start(server.client, hosted())
    id, files = session.environment.id, server.client.beta.agents.environments.files
    files.create(id, **inline("before"))
    server.stop()
    copy = shutil.copytree(server.state_dir, server.root / "copy", symlinks=True)
    server.configure(ABX_AGENTS_STATE_DIR=copy)
    server.start()

    files.create(id, **inline("after"))
    assert [file.path for file in files.list(id)] == ["/workspace/before", "/workspace/after"]
    server.client.beta.agents.sessions.delete(session.id)

    eventually(lambda: not list(copy.glob(f"workspaces/*/{id}")))
    assert names_in(fresh_directory(server, id)) == ["before"]
