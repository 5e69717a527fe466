"""The commands and the snippet of docs/guides/clients.md, as printed."""

import json
import re
import shutil

import pytest

from tests.clients.node import CLIENTS, TOOLS, output_of
from tests.docs.snippets import run_script, snippets
from tests.support.model import DEFAULT_ANSWER
from tests.support.server import PINNED_CLIS, REPOSITORY, SYSTEM_PATH

PAGE = "docs/guides/clients.md"
TYPES, PUBLISH = snippets(PAGE, "sh")  # a block that is added needs a test

# The installations are the repository's own, so nothing here may renew them.
MAKE = 'make() { command make --silent -o .venv/.run -o tools -o clients "$@"; }\n'


@pytest.fixture
def shell(tmp_path):
    """Runs a script in a stand-in for a checkout, which takes whatever the script writes."""
    for name in ("Makefile", "clients", ".venv", ".tools"):
        (tmp_path / name).symlink_to(REPOSITORY / name)
    (tmp_path / "node_modules").symlink_to(CLIENTS / "node_modules")
    shutil.copytree(REPOSITORY / "openapi", tmp_path / "openapi")
    env = {
        "PATH": f"{PINNED_CLIS}:{SYSTEM_PATH}",
        "HOME": str(tmp_path / "home"),
        "npm_config_offline": "true",
        "npm_config_update_notifier": "false",
    }
    return lambda script, status=0: run_script(MAKE + script, tmp_path, env, status)


def test_the_node_program_prints_the_agents_answer(server):
    [program] = snippets(PAGE, "js", server)

    assert output_of("--input-type=module", "--eval", program, cwd=CLIENTS) == f"{DEFAULT_ANSWER}\n"


def test_generated_types_take_a_sound_client_and_refuse_mistakes(shell, tmp_path):
    shutil.copy(CLIENTS / "typed.ts", tmp_path)
    shell(TYPES)

    options = ["--strict", "--noEmit", "--module", "nodenext", "--lib", "es2022"]
    assert output_of(TOOLS / "tsc", *options, "typed.ts", cwd=tmp_path) == ""


def test_the_published_document_is_what_a_server_with_those_switches_gives(shell, tmp_path, serve):
    built = tmp_path / "build" / "spec"
    for command, features in zip(PUBLISH.splitlines(), (None, "all"), strict=True):
        shell(command)

        served = serve(ABX_AGENTS_FEATURES=features).http.get("/openapi.json").json()
        assert json.loads((built / "openapi.json").read_text()) == served
    assert {file.name for file in built.iterdir()} == {"openapi.json", "openapi.yaml", "index.html"}


def test_a_removed_operation_is_reported_as_shown(shell, tmp_path):
    text = (REPOSITORY / PAGE).read_text()
    [compare] = set(re.findall(r"`(make spec-diff .*?)`", text))
    [read] = re.findall(r"`(git diff .*?)`", text)
    shell("git init --initial-branch main; git add openapi")
    shell("git -c user.name=test -c user.email=test@example.invalid commit --message Spec")
    spec = tmp_path / "openapi" / "agents.yaml"
    spec.write_text(re.sub(r"(?m)^  /v1/models:\n(    .*\n)+", "", spec.read_text()))

    assert [shell(compare, status=2)] == snippets(PAGE, "text")
    assert "-  /v1/models:" in shell(read)
