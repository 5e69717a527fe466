import shutil

import pytest

from tests.network.shells import Shell
from tests.support.server import EVERYTHING
from tests.support.sessions import both_clis
from tests.workspaces.calls import create, failed_turn, hosted, refused, settled, start

ALL_KINDS = {"python": ["pyhello==1.0"], "npm": ["jshello"], "system": ["debhello"]}


@pytest.fixture(scope="module", autouse=True)
def published(index):
    hook = {"pyhello.pth": "import os; os.environ['HOOK'] = 'hooked'"}
    index.add_python("pyhello", "import os\ndef main(): print('python', os.getenv('HOOK'))", **hook)
    index.add_npm("jshello", "console.log('npm')")
    index.add_system("debword", "echo system")
    index.add_system("debhello", "debword", depends="debword")
    for name in ("shared", "private", "base"):
        index.add_python(name, f"def main(): print('{name}')")


@both_clis
def test_packages_of_each_kind_work_with_no_network_and_cannot_be_changed(mirrored, model, cli):
    setup = [{"command": "pyhello > from-setup"}]
    shell = Shell(
        mirrored,
        model,
        cli,
        packages=ALL_KINDS,
        network={"access": "disabled"},
        setup_commands=setup,
    )

    output = shell.run("""
        cat from-setup; python3 -c 'import pyhello; pyhello.main()'
        jshello; node -e 'require("jshello")'; debhello
        touch "$(command -v pyhello)" 2>/dev/null || echo read-only
    """)

    assert "python hooked\npython hooked\nnpm\nnpm\nsystem\nread-only" in output
    assert shell.get().environment.packages.model_dump() == ALL_KINDS


def test_codex_keeps_its_own_programs_on_the_path(mirrored, model):
    patch = "*** Begin Patch\n*** Add File: new\n+patched\n*** End Patch"
    shell = Shell(mirrored, model, packages=ALL_KINDS)

    assert shell.run(f"apply_patch '{patch}' >/dev/null; rg -N patched new") == "patched\n"


def test_a_layer_is_built_once_and_again_only_if_it_is_lost(mirrored, model, index):
    client, request = mirrored.client, hosted(packages={"python": ["shared"]})
    together = [create(client, request) for _ in range(2)]
    assert together[0].status == "pending"
    assert [settled(client, each.id).status for each in together] == ["ready", "ready"]

    later = create(client, request)
    assert (later.status, index.downloads("shared")) == ("ready", 1)

    [module] = mirrored.state_dir.glob("cache/layers/*/python/shared.py")
    shutil.rmtree(module.parents[1])
    assert Shell(mirrored, model, environment_id=later.id).run("shared") == "shared\n"


def test_owners_share_no_layer(serve, index):
    tokens = {name: f"token-of-{name}-0123456789" for name in ("ANN", "BOB")}
    entries = [{"id": name.lower(), "token_env": name, "scopes": ["*"]} for name in tokens]
    policy = {"version": 1, "groups": {"agents": True}, "auth": {"tokens": entries}}
    server = serve(policy=policy, **tokens, **EVERYTHING, **index.settings)

    for client in map(server.client_for, tokens.values()):
        environment = create(client, hosted(packages={"python": ["private"]}))
        assert settled(client, environment.id).status == "ready"

    assert index.downloads("private") == 2


def test_a_request_adds_to_its_templates_packages(mirrored, model):
    templates = mirrored.client.beta.agents.environments.templates
    template = templates.create(packages={"python": ["base"]})

    shell = Shell(
        mirrored, model, environment_template_id=template.id, packages={"python": ["shared"]}
    )

    assert template.packages.python == ["base"]
    assert shell.run("base; shared") == "base\nshared\n"
    assert templates.update(template.id, packages=None).packages.python == []


@pytest.mark.parametrize(
    ("kind", "name", "said"),
    [
        ("python", "absent", "No matching distribution found for absent"),
        ("npm", "absent", "404"),
        ("system", "absent$(echo 1) -s", "Unable to locate package absent$(echo 1) -s"),
    ],
)
def test_a_failed_install_fails_the_environment_with_the_installers_last_lines(
    mirrored, kind, name, said
):
    session = start(mirrored.client, hosted(packages={kind: [name]}))

    error = failed_turn(mirrored.client, session, "hello")

    assert f"packages.{kind} exited with status" in error.message
    assert said in error.message
    assert settled(mirrored.client, session.environment.id).status == "failed"
    assert not list(mirrored.state_dir.glob("cache/layers/draft-*"))


@pytest.mark.parametrize(
    "name", ["--pre", " -e .", "./here", "/etc", "a\nb", "a @ x://u:p@h/a", ""]
)
def test_only_a_package_can_stand_in_a_list(mirrored, name):
    refusal = refused(create, mirrored.client, hosted(packages={"python": [name]}))

    assert refusal == (400, "agents.package_refused", "environment.packages.python[0]")
