"""What `hosted_environments` adds: files in a fresh directory, setup commands and skills."""

import stat
from zipfile import ZipInfo

import psutil
import pytest

from tests.support.model import Run
from tests.support.server import MODEL_KEY, eventually
from tests.support.sessions import both_clis
from tests.workspaces.calls import (
    bound,
    create,
    differences,
    failed_turn,
    fresh_directory,
    hosted,
    inline,
    manifest,
    names_in,
    refused,
    settled,
    skill,
    start,
    state_holds,
    turn,
)


@pytest.fixture
def client(full_server):
    return full_server.client


def commands(*lines):
    return [{"command": line} for line in lines]


def member(name, mode):
    info = ZipInfo(name)
    info.external_attr = mode << 16
    return info


def working_in(server, directory):
    """The server's descendants whose working directory this is."""
    children = psutil.Process(server.process.pid).children(recursive=True)
    found = []
    for child in children:
        try:
            if directory.samefile(f"/proc/{child.pid}/cwd"):  # it has another name in a sandbox
                found.append(child)
        except OSError:
            continue
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_prepared_files_and_variables_are_there_for_the_first_turn(client, model, tmp_path):
    (tmp_path / "in.csv").write_text("1,2\n")
    prepared = client.beta.agents.environments.files.prepare(
        {"/workspace/in.csv": tmp_path / "in.csv"}
    )
    session = start(client, hosted(files=prepared.files, env={"TITLE": "Sums"}))

    script = "mkdir outputs; (echo $TITLE; cat in.csv) > outputs/report"
    result = turn(client, session, model.script(Run(script)))

    assert session.environment.type == "openai_hosted"
    assert [file.file_id for file in session.environment.files] == prepared.uploaded_file_ids
    report = client.beta.agents.sessions.artifacts.for_result(result)
    assert report.content("/workspace/outputs/report").text == "Sums\n1,2\n"


def test_setup_runs_in_order_after_the_files_and_before_the_turn(full_server, client, model):
    template = client.beta.agents.environments.templates.create(
        setup_commands=commands("until [ -e go ]; do sleep 0.05; done; cat given > log; mkdir sub")
    )
    own = [{"command": "echo $WORD >> ../log", "cwd": "/workspace/sub"}]
    request = hosted(
        environment_template_id=template.id,
        files=[inline("given", b"one\n")],
        env={"WORD": "two"},
        setup_commands=own,
    )
    session = start(client, request)
    environments, id = client.beta.agents.environments, session.environment.id

    prompt = model.script(Run("echo three >> log"))
    with client.beta.agents.sessions.stream(session.id, input=prompt) as stream:
        assert environments.retrieve(id).status == "pending"
        environments.files.create(id, **inline("go"))
        stream.get_final_result()

    directory = fresh_directory(full_server, id)
    assert (directory / "log").read_text() == "one\ntwo\nthree\n"
    assert names_in(directory) == ["given", "go", "log", "sub"]
    assert environments.retrieve(id).status == "ready"
    assert differences(environments.retrieve(id)) == []
    assert differences(template) == ["not_hosted_template"]
    assert not state_holds(full_server, "cat given")
    assert names_in(full_server.state_dir / "environments" / id) == ["user", "user/.gitconfig"]


def test_a_failed_command_shows_on_the_environment_and_fails_its_turns(full_server, client):
    failing = "(yes | head -c 5000000; echo no such package $PASS) >&2; exit 3"
    steps = commands("touch first", failing, "touch third")
    made = create(client, hosted(env={"PASS": "setup-s3cret"}, setup_commands=steps))

    environment = settled(client, made.id)

    message = environment.error["message"]
    assert environment.status == "failed"
    assert message.startswith("setup_commands[1] exited with status 3.")
    assert message.endswith("no such package [REDACTED]")
    assert len(message) < 3000
    assert names_in(fresh_directory(full_server, made.id)) == ["first"]
    error = failed_turn(client, start(client, hosted(environment_id=made.id)), "hello")
    assert error.code == "sandbox_error"
    assert "setup_commands[1]" in error.message


def test_a_command_is_not_given_away_by_the_shells_complaint(client):
    made = create(client, hosted(setup_commands=commands("login --password hunter2 )")))
    environment = settled(client, made.id)

    assert "syntax error" in environment.error["message"].lower()
    assert "hunter2" not in environment.model_dump_json()


def test_a_missing_cwd_fails_the_setup(client):
    made = create(client, hosted(setup_commands=[{"command": "true", "cwd": "/workspace/nowhere"}]))
    assert "cwd of setup_commands[0]" in settled(client, made.id).error["message"]


def test_setup_gets_none_of_the_servers_keys(full_server, client):
    made = create(client, hosted(setup_commands=commands("env > seen")))
    assert settled(client, made.id).status == "ready"

    seen = (fresh_directory(full_server, made.id) / "seen").read_text()
    assert "PATH=" in seen
    assert MODEL_KEY not in seen


def test_setup_is_stopped_at_its_deadline(small_server, ann):
    made = create(ann, hosted(setup_commands=commands("trap '' TERM; sleep 600 & sleep 600")))
    directory = fresh_directory(small_server, made.id)
    running = eventually(lambda: working_in(small_server, directory))

    assert "ABX_AGENTS_SETUP_TIMEOUT" in settled(ann, made.id).error["message"]
    assert all(map(is_gone, running))


def test_deleting_a_session_ends_its_setup(full_server, client):
    session = start(client, hosted(setup_commands=commands("touch begun; sleep 600")))
    id = session.environment.id
    directory = fresh_directory(full_server, id)
    eventually((directory / "begun").exists)
    running = working_in(full_server, directory)

    client.beta.agents.sessions.delete(session.id)

    eventually(lambda: not list(full_server.state_dir.glob(f"*/{id}")) and not directory.exists())
    assert running and all(map(is_gone, running))


@both_clis
def test_the_agent_is_offered_its_skills_and_can_run_them(full_server, client, model, cli):
    packed = skill(
        "packed-in-zip",
        {
            "packed/SKILL.md": manifest("packed-in-zip"),
            member("packed/run.sh", stat.S_IFREG | 0o755): "#!/bin/sh\necho ran\n",
            "__MACOSX/packed/._SKILL.md": "",
        },
    )
    found = inline("tools/legal/found/SKILL.md", manifest("found-in-folder").encode())
    request = hosted(skills=[packed], files=[found], capability_directories=["/workspace/tools"])
    session = start(client, request, cli)
    id = session.environment.id
    [script] = full_server.state_dir.glob(f"environments/{id}/**/run.sh")

    prompt = model.script(Run(f"{script} > seen"))
    turn(client, session, prompt)

    offered = str(model.requests(prompt)[0].body)
    assert "packed-in-zip" in offered
    assert "found-in-folder" in offered
    directory = fresh_directory(full_server, id)
    assert (directory / "seen").read_text() == "ran\n"
    assert sorted(path.name for path in directory.iterdir()) == ["seen", "tools"]
    assert [skill.name for skill in session.environment.skills] == ["packed-in-zip"]
    assert session.environment.capability_directories == ["/workspace/tools"]

    client.beta.agents.sessions.delete(session.id)
    eventually(lambda: not script.exists(), "the skill to go")


def test_a_missing_capability_directory_fails_turns_until_it_is_there(client, model, workspace):
    session = start(client, bound(workspace, capability_directories=["/workspace/tools"]))
    assert "capability_directories[0]" in failed_turn(client, session, "hello").message

    (workspace / "tools").mkdir()
    (workspace / "tools/SKILL.md").write_text(manifest("came-later"))
    turn(client, session, prompt := model.script())

    assert "came-later" in model.requests(prompt)[0].text


GOOD = {"SKILL.md": manifest("one")}
BAD_SKILLS = {
    "no manifest": {"README.md": "hi"},
    "no front matter": {"SKILL.md": "# one"},
    "broken front matter": {"SKILL.md": "---\nname: [\n---\n"},
    "another name": {"SKILL.md": manifest("two")},
    "two directories": {"one/SKILL.md": manifest("one"), "two/a": ""},
    "a way out": GOOD | {"../escaped": ""},
    "a link": GOOD | {member("link", stat.S_IFLNK | 0o777): ".."},
    "a collision": GOOD | {"a": "", "a/b": ""},
    "too many bytes": GOOD | {"zeros": bytes(10 * 1024 * 1024)},
    "too many files": GOOD | {str(n): "" for n in range(1000)},
}


@pytest.mark.parametrize("fault", [*BAD_SKILLS, "no archive"])
def test_a_bad_skill_is_refused_and_nothing_is_made(client, workspace, fault):
    bad = skill("one", BAD_SKILLS.get(fault, GOOD))
    if fault == "no archive":
        bad["source"]["data"] = bad["source"]["data"][:40]
    templates = client.beta.agents.environments.templates

    refusal = refused(create, client, bound(workspace / "new", files=[inline("a")], skills=[bad]))

    assert refusal == (400, "agents.invalid_skill", "environment.skills[0].source.data")
    assert refused(templates.create, skills=[bad])[2] == "skills[0].source.data"
    assert names_in(workspace) == []


def test_a_skill_saved_on_windows_is_taken(client):
    text = "\ufeff" + manifest("one").replace("\n", "\r\n")
    assert create(client, hosted(skills=[skill("one", {"SKILL.md": text})])).status == "ready"
