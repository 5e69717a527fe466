"""What holds for every page: its links, commands and settings exist, and its code is run."""

import json
import os
import re
import subprocess

import pytest

from agent_sandbox.server.settings import load_settings
from tests.docs.reference import settings
from tests.docs.snippets import run_script, snippets
from tests.support.server import REPOSITORY, SYSTEM_PATH

PAGES = [
    *(REPOSITORY / name for name in ("README.md", "CHANGELOG.md", "examples/README.md")),
    *sorted(REPOSITORY.glob("docs/**/*.md")),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: os.path.relpath(p, REPOSITORY))


def links(page):
    for link in re.findall(r"\]\((\S+?)\)", page.read_text()):
        target, _, anchor = link.partition("#")
        if "://" not in target:
            yield (page.parent / target).resolve() if target else page, anchor


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_links_every_page():
    readme, *others = PAGES

    assert set(others) - {file for file, _ in links(readme)} == set()


def test_the_pages_that_the_source_names_exist():
    search = ["git", "grep", "-hoE", r"docs/[a-z/-]+\.md", "--", ":!*.md"]
    named = subprocess.check_output(search, cwd=REPOSITORY, text=True).split()

    assert "docs/reference/settings.md" in named
    assert [name for name in named if not (REPOSITORY / name).exists()] == []


@each_page
def test_make_targets_and_settings_exist(page):
    text = page.read_text()
    commands = "".join(snippets(page, "sh")) + " ".join(re.findall(r"`make [^`]*`", text))
    targets = re.findall(r"^([a-z-]+):", (REPOSITORY / "Makefile").read_text(), re.MULTILINE)
    variable = re.compile(r"\bABX_(?!SERVER_URL)\w+")  # that one is the example programs' own

    assert set(re.findall(r"\bmake ([a-z-]+)", commands)) <= set(targets)
    assert set(variable.findall(text)) <= set(variable.findall(settings()))


def test_each_page_with_a_program_is_named_by_a_test():
    tests = "".join(file.read_text() for file in REPOSITORY.glob("tests/*/test_*.py"))
    pages = [page for page in PAGES if snippets(page, "python") or snippets(page, "js")]

    assert len(pages) > 1
    assert [page for page in pages if f'"{page.relative_to(REPOSITORY)}"' not in tests] == []


def test_each_command_that_starts_the_server_has_sound_settings(tmp_path):
    """Nothing is started, since most of them name a provider. `make` only shows its variables."""
    scripts = [one for page in PAGES for one in snippets(page, "sh") if "make run" in one]
    others = "ollama() { :; }; vllm() { :; }; alias llama-server=:\n"
    make = "make() { python3 -c 'import json, os; print(json.dumps(dict(os.environ)))'; }\n"

    assert len(scripts) > 1
    for script in scripts:
        environ = json.loads(run_script(others + make + script, tmp_path, {"PATH": SYSTEM_PATH}))
        load_settings(environ | {"ABX_AGENTS_WORKSPACE": str(tmp_path)})
