"""Real turns in the image, under what each deployment puts around it."""

import json
import socket
from contextlib import ExitStack, suppress

import httpx2
import openai
import pytest

from tests.deploy import image
from tests.deploy.files import DEPLOY, UNIT, run, unit_environment, unit_settings
from tests.deploy.kubernetes import free_port, running
from tests.docs.snippets import snippets
from tests.support.model import DEFAULT_ANSWER, Gate, Run, Say
from tests.support.server import REPOSITORY, eventually
from tests.support.sessions import Session

pytestmark = pytest.mark.timeout(1800)  # the first one builds the image

TOKEN = "the-deployments-token-0123456789"
LOOK_AROUND = """
    echo "user $(id -u)" > note && cat note && node -v && npm -v && git --version && pip --version
    cat /var/lib/agent-sandbox/state/secret.key > /dev/null || echo "no key"; env
"""


@pytest.fixture(scope="module")
def built():
    return image.build()


@pytest.fixture
def contain(built, model, tmp_path, tmp_path_factory):
    with ExitStack() as stack:

        def contain(seccomp, unmasked=False, command=built["Entrypoint"], **env):
            root, env = tmp_path_factory.mktemp("container"), {"ABX_SERVER_TOKEN": TOKEN} | env
            volume = tmp_path / "volume"
            server = image.Container(root, model.url, volume, seccomp, unmasked, command, **env)
            stack.callback(server.close)
            return server.start()

        yield contain


def assert_confines_both_clis(server, model, sandbox):
    assert f"Isolation: {sandbox}" in server.log
    for cli in ("codex", "qwen-code"):
        prompt = model.script(Run(LOOK_AROUND), Say("ok"))
        assert Session(server, cli).ask(prompt) == "ok"
        seen = model.requests(prompt)[1].result
        for text in (f"user {image.USER}", "(python 3.", "no key", "HOME="):
            assert text in seen, seen
        assert TOKEN not in seen
    runtimes = server.http.get("/v1/agents/runtimes").json()["data"]
    assert [runtime["tested"] for runtime in runtimes] == [True, True]
    assert server.stop() == 0


def test_landlock_confines_agents_under_a_runtimes_default_profile(contain, model):
    assert_confines_both_clis(contain(image.DEFAULT_PROFILE), model, "landlock")


def test_bubblewrap_confines_agents_with_no_capability(contain, model):
    assert_confines_both_clis(contain("unconfined", unmasked=True), model, "bubblewrap")


def test_bubblewrap_confines_agents_under_the_units_system_call_filters(contain, model, tmp_path):
    unit = unit_settings()
    denied = [call for group in unit["SystemCallFilter"] for call in calls_in(group.lstrip("~"))]
    families = {getattr(socket, name) for name in unit["RestrictAddressFamilies"]}
    rules = [{"names": denied}] + [
        {"names": ["socket"], "args": [{"index": 0, "op": "SCMP_CMP_EQ", "value": family}]}
        for family in set(range(64)) - families
    ]
    refusals = [rule | {"action": "SCMP_ACT_ERRNO"} for rule in rules]
    profile = tmp_path / "seccomp.json"
    profile.write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": refusals}))

    server = contain(profile, unmasked=True, command=unit["ExecStart"][:1], **unit_environment())

    assert "reboot" in denied
    assert_confines_both_clis(server, model, "bubblewrap")


def calls_in(group):
    lines = run("systemd-analyze", "syscall-filter", group).splitlines()[1:]
    return [line.strip() for line in lines if line.strip() and "#" not in line]


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / UNIT.name  # with a program that this machine has
    unit.write_text(UNIT.read_text().replace(unit_settings()["ExecStart"][0], "/bin/true"))

    assert run("sh", "-c", 'systemd-analyze verify "$0" 2>&1', unit) == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=40", unit)


def composed(*names):
    files = [f"--file={DEPLOY / name}" for name in names]
    secrets = {"ABX_SERVER_TOKEN": TOKEN, "POSTGRES_PASSWORD": "password"}
    options = "--env-file=/dev/null", "config", "--no-env-resolution", "--format=json"
    return json.loads(run("docker-compose", *files, *options, **secrets))["services"]


def test_the_compose_file_for_bubblewrap_gives_no_privilege():
    server = composed("compose.yaml", "compose.bubblewrap.yaml")["server-2"]

    assert {"no-new-privileges:true", "systempaths=unconfined"} <= set(server["security_opt"])
    assert server["cap_drop"] == ["ALL"] and not {"cap_add", "privileged"} & server.keys()


def test_composes_parts_are_one_service_that_outlasts_a_server(
    contain, postgres, model, tmp_path, capsys
):
    services, database, port = composed("compose.yaml"), postgres.new_database(), free_port()
    caddyfile, url = (DEPLOY / "Caddyfile").read_text(), f"http://127.0.0.1:{port}"
    caddyfile, servers = caddyfile.replace("\n:9000 {", f"\n:{port} {{\nbind 127.0.0.1"), []
    for name in ("server-1", "server-2"):
        env = {k: v for k, v in services[name]["environment"].items() if k.startswith("ABX_")}
        servers.append(
            contain(image.DEFAULT_PROFILE, **env | {"ABX_AGENTS_DATABASE_URL": database})
        )
        caddyfile = caddyfile.replace(f"{name}:9000", f"127.0.0.1:{servers[-1].port}")
    (tmp_path / "Caddyfile").write_text(caddyfile)
    proxy = "env", f"HOME={tmp_path}", "caddy", "run", f"--config={tmp_path}/Caddyfile"

    def is_up():
        with suppress(httpx2.ConnectError):
            return httpx2.get(f"{url}/health", trust_env=False).is_success

    with running(tmp_path / "caddy.log", *proxy):
        eventually(is_up, "the proxy")
        program = "".join(snippets(REPOSITORY / "README.md", "python"))
        exec(program.replace("http://127.0.0.1:9000", url).replace("unused", TOKEN), {})
        assert capsys.readouterr().out.splitlines() == [DEFAULT_ANSWER] * 2

        gate, client = Gate(), openai.OpenAI(base_url=f"{url}/v1", api_key=TOKEN)
        direct = Session(servers[0], input=model.script(Say("Before", gate, " and after.")))
        session = direct.through(None, client)
        gate.wait()
        servers[0].terminate()
        eventually(lambda: "Stopping when" in servers[0].log, "the drain")
        gate.open()
        assert servers[0].process.wait(60) == 0

        assert session.ask(prompt := model.script(Say("Again."))) == "Again."
        assert [turn.status for turn in session.turns()] == ["completed"] * 2
        assert "Before and after." in model.requests(prompt)[0].text
