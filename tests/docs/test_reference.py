"""The reference pages agree with the code, the spec and a running server."""

import re
import tomllib

import pytest
import yaml

from agent_sandbox.server.document import source_document
from tests.docs.reference import PAGES, PART, PARTS, abilities, features, filled, metrics
from tests.support.server import REPOSITORY


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_generated_parts_are_current(page):
    assert page.read_text() == filled(page), "Run `make docs`."


def test_each_part_is_on_one_page():
    found = [part[2] for page in PAGES for part in PART.finditer(page.read_text())]

    assert sorted(found) == sorted(PARTS)


def test_the_metrics_are_those_that_a_server_shows(server):
    shown = re.findall(r"# TYPE (abx_\w+) (\w+)", server.http.get("/metrics").text)

    assert re.findall(r"`(abx_\w+)` \| (\w+)", metrics()) == sorted(shown)


def test_the_features_and_abilities_are_those_that_a_server_shows(full_server):
    in_all = re.findall(r"(?m)^\| `(\w+)` .* yes \|$", features())
    rows = re.findall(r"(?m)^\| `(\S+)` \| (.*) \| (.*) \|$", abilities())
    runtimes = full_server.http.get("/v1/agents/runtimes?order=asc").json()["data"]

    assert len(runtimes) == 2
    for column, runtime in enumerate(runtimes, 1):
        able = {row[0] for row in rows if row[column] not in ("no", "with `executors`")}
        assert (sorted(in_all), able) == (runtime["features"], set(runtime["abilities"]))


def test_each_way_in_which_a_turn_can_fail_is_explained():
    by_hand = PART.sub("", (REPOSITORY / "docs/reference/errors.md").read_text())
    explained = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", by_hand)))
    error = source_document()["components"]["schemas"]["TurnError"]

    assert sorted(explained) == sorted(error["properties"]["code"]["enum"])


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((REPOSITORY / "deploy/helm/agent-sandbox/Chart.yaml").read_text())
    latest = re.search(r"(?m)^## (\d\S*)", (REPOSITORY / "CHANGELOG.md").read_text())[1]

    assert {source_document()["info"]["version"], chart["appVersion"], latest} == {version}
