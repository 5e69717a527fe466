import io
import json
import zipfile

import pytest

from tests.software.index import zipped
from tests.software.test_stdio import SOURCE, result_of, shell
from tests.support.server import EVERYTHING, eventually
from tests.support.sessions import Session, both_clis
from tests.workspaces.calls import create, hosted, manifest, refused, skill

PLUGIN = ".codex-plugin/plugin.json"


@pytest.fixture
def skills(full_server):
    return full_server.client.skills


def archive(name):
    return "skill.zip", zipped({f"{name}/SKILL.md": manifest(name)})


def reference(stored, **fields):
    return {"type": "skill_reference", "skill_id": stored.id, **fields}


def members(download):
    with zipfile.ZipFile(io.BytesIO(download.read())) as found:
        return {info.filename: info.external_attr >> 16 & 0o777 for info in found.infolist()}


def plugin(files=(), **fields):
    return skill("kit", {PLUGIN: json.dumps({"name": "kit", **fields}), **dict(files)})


def test_a_directory_is_uploaded_and_downloaded_as_an_archive(skills):
    files = [("review/SKILL.md", manifest("review").encode()), ("review/bin/run", b"#!/bin/sh\n")]

    stored = skills.create(files=files)

    assert (stored.name, stored.description) == ("review", "Does a thing.")
    assert skills.retrieve(stored.id) == stored
    modes = members(skills.content.retrieve(stored.id))
    assert modes == {"review/SKILL.md": 0o644, "review/bin/run": 0o755}


def test_versions_are_numbered_chosen_paged_and_deleted(skills):
    id = skills.create(files=archive("one")).id
    skills.versions.create(id, files=archive("two"), default=True)
    third = skills.versions.create(id, files=[archive("three")])

    stored = skills.retrieve(id)
    assert (stored.name, stored.default_version, stored.latest_version) == ("two", "2", "3")
    assert [each.version for each in skills.versions.list(id, limit=2)] == ["3", "2", "1"]
    assert skills.versions.retrieve("3", skill_id=id) == third
    assert list(members(skills.versions.content.retrieve("1", skill_id=id))) == ["one/SKILL.md"]
    assert refused(skills.versions.delete, "2", skill_id=id)[1] == "agents.default_skill_version"

    assert skills.versions.delete("3", skill_id=id).version == "3"
    assert skills.update(id, default_version="1").latest_version == "2"
    assert skills.versions.create(id, files=archive("four")).version == "4"
    for version in ("4", "2", "1"):
        skills.versions.delete(version, skill_id=id)
    assert refused(skills.retrieve, id)[0] == 404


def test_skills_outlive_a_restart_and_leave_no_file_once_deleted(serve):
    server = serve(**EVERYTHING)
    skills = server.client.skills
    ids = [skills.create(files=archive(name)).id for name in ("one", "two", "three")]

    server.stop()
    server.start()

    assert [each.id for each in skills.list(limit=2, order="asc")] == ids
    assert skills.content.retrieve(ids[0]).read()[:2] == b"PK"
    assert all(skills.delete(id).deleted for id in ids)
    eventually(lambda: not list(server.state_dir.glob("skills/*")), "the archives to go")


@pytest.mark.parametrize(
    "files",
    [
        [("SKILL.md", b"No front matter.")],
        [("SKILL.md", manifest("../up").encode())],
        [("SKILL.md", manifest("fine").encode()), ("../outside", b"")],
        [("SKILL.md", manifest("fine").encode())] * 2,
        [("notes.txt", b"Not an archive.")],
    ],
)
def test_an_upload_that_is_no_skill_is_refused(skills, files):
    assert refused(skills.create, files=files) == (400, "agents.invalid_skill", "files")


@both_clis
def test_an_agent_is_offered_its_copy_of_the_selected_version(full_server, skills, model, cli):
    stored = skills.create(files=archive("first-edition"))
    skills.versions.create(stored.id, files=archive("second-edition"))
    request = hosted(skills=[reference(stored, version="latest")])
    session = Session(full_server, cli, environment=request)
    skills.delete(stored.id)

    session.ask(prompt := model.script())

    offered = str(model.requests(prompt)[0].body)
    assert "second-edition" in offered
    assert "first-edition" not in offered
    [shown] = session.get().environment.skills
    assert (shown.skill_id, shown.version, shown.name) == (stored.id, "2", "second-edition")


def test_a_template_selects_afresh_for_each_environment(full_server, skills):
    client, stored = full_server.client, skills.create(files=archive("one"))
    templates = client.beta.agents.environments.templates
    template = templates.create(skills=[reference(stored)])
    request = hosted(environment_template_id=template.id)

    before = create(client, request)
    skills.versions.create(stored.id, files=archive("two"), default=True)
    after = create(client, request)
    skills.delete(stored.id)

    assert [each.skills[0].version for each in (template, before, after)] == [None, "1", "2"]
    assert refused(create, client, request)[1:] == (
        "agents.unknown_skill",
        "environment.environment_template_id",
    )
    assert templates.update(template.id, skills=[]).skills == []


@both_clis
def test_a_plugin_gives_its_skills_and_its_mcp_server(full_server, model, cli):
    server = {"command": "python3", "args": ["kit.py"], "cwd": ".", "env": {"AT": "${PLUGIN_ROOT}"}}
    files = {
        "skills/triage/SKILL.md": manifest("from-the-plugin"),
        ".mcp.json": json.dumps({"mcpServers": {"kit": server}}),
        "kit.py": SOURCE,
    }
    templates = full_server.client.beta.agents.environments.templates
    template = templates.create(plugins=[plugin(files, skills="./skills/")])
    session = Session(full_server, cli, environment=hosted(environment_template_id=template.id))

    session.ask(prompt := model.script())
    result = result_of(session, model, shell('touch new || ls "$AT/skills"'))

    assert "from-the-plugin" in str(model.requests(prompt)[0].body)
    assert "triage" in result
    assert [each.plugins[0].name for each in (template, session.get().environment)] == ["kit"] * 2


@pytest.mark.parametrize(
    "entry",
    [
        plugin(name="another"),
        plugin(hooks="./hooks.json"),
        plugin({".app.json": "{}"}),
        plugin(skills="../outside"),
        plugin({"skills/bare/SKILL.md": "No front matter."}),
        plugin(mcpServers={"docs": {"url": "https://docs.example.invalid"}}),
        plugin(mcpServers={"docs": {"command": "docs", "cwd": "/etc"}}),
        plugin({".mcp.json": "["}),
    ],
)
def test_a_plugin_with_a_part_that_would_not_work_is_refused(full_server, entry):
    refusal = refused(create, full_server.client, hosted(plugins=[entry]))

    assert refusal == (400, "agents.invalid_plugin", "environment.plugins[0].source.data")
