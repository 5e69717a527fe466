"""What a change to the server could leave behind in deploy/, unnoticed until someone deploys."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest
import yaml

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.server.settings import HttpConfig, variables
from tests.deploy.files import CHART, DEPLOY, STOP_SECONDS, unit_environment, unit_settings
from tests.support.server import REPOSITORY


def named(pattern):
    texts = (
        path.read_text() for path in DEPLOY.rglob("*") if path.is_file() and path.stem != ".env"
    )
    found = set(re.findall(pattern, "\n".join(texts)))
    assert found
    return found


def test_every_setting_that_is_named_exists():
    fields = [*variables(Config).values(), *variables(HttpConfig).values()]

    assert named(r"\bABX_\w+") <= {name for names in fields for name in names}


def test_every_probe_and_metric_that_is_named_is_served(server):
    metrics = server.http.get("/metrics").text

    assert all(server.http.get(path).status_code == 200 for path in named(r"/health[\w/]*"))
    assert all(f"\n{name} " in metrics for name in named(r"\b(abx_\w+)\{"))


def test_compose_and_systemd_wait_for_the_drain():
    server = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["x-server"]
    waits = [
        (server["stop_grace_period"].removesuffix("s"), server["environment"]),
        (*unit_settings()["TimeoutStopSec"], unit_environment()),
    ]

    for seconds, env in waits:
        assert int(seconds) > int(env["ABX_SERVER_DRAIN_TIMEOUT"]) + STOP_SECONDS


def test_the_image_is_given_all_that_the_wheel_is_made_of():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    lines = re.findall(r"^COPY (?!--)(.*) \S+$", (DEPLOY / "Containerfile").read_text(), re.M)
    copied = tuple(" ".join(lines).split())

    for path in (*wheel["only-include"], *wheel["force-include"], project["project"]["readme"]):
        assert path.startswith(copied)


def test_the_chart_has_the_projects_version():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]

    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]


@pytest.mark.parametrize("lead", ["", "\ufeff", "export ", "  "])
def test_make_up_generates_only_the_secrets_that_are_missing(tmp_path, lead):
    (variables := tmp_path / "deploy/.env").parent.mkdir()
    variables.write_text(written := f"{lead}ABX_SERVER_TOKEN=mine\n# POSTGRES_PASSWORD=old\n")
    (tmp_path / "docker").symlink_to(shutil.which("true"))
    env = {"PATH": f"{tmp_path}:{os.defpath}"}

    subprocess.run(
        ["make", "-f", DEPLOY.parent / "Makefile", "up"], cwd=tmp_path, env=env, check=True
    )

    assert re.fullmatch(
        r"\nPOSTGRES_PASSWORD=\w{48}\n", variables.read_text().removeprefix(written)
    )
