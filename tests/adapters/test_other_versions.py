"""CLIs that are not the pinned ones, or are laid out in another way."""

import json
import re
import shutil

import psutil

from tests.adapters.agents import bound, of_type, start
from tests.adapters.test_installation import runtimes, script
from tests.support import standin
from tests.support.model import Run, Say
from tests.support.server import PINNED_CLIS, REPOSITORY, SYSTEM_PATH

PACKAGES = {"codex": "@openai/codex", "qwen-code": "@qwen-code/qwen-code"}


def first_on_path(directory):
    return f"{directory}:{PINNED_CLIS}:{SYSTEM_PATH}"


def qwen_with_its_bundle_renamed(directory, *, launcher_knows):
    pinned, package = (PINNED_CLIS / "qwen").resolve().parent, directory / "node_modules/qwen"
    package.mkdir(parents=True)
    for path in pinned.iterdir():
        if path.name not in ("cli.js", "cli-entry.js"):
            (package / path.name).symlink_to(path)
    shutil.copy(pinned / "cli.js", package / "main.js")
    launcher = shutil.copy(pinned / "cli-entry.js", package / "cli-entry.js")
    if launcher_knows:
        launcher.write_text(launcher.read_text().replace("'cli.js'", "'main.js'"))
    (directory / "qwen").symlink_to(launcher)
    return first_on_path(directory)


def doctors_findings(server):
    lines = re.findall(r"^(\w+) +([\w-]+): (.*)", server.run("doctor").stdout, re.MULTILINE)
    return {subject: f"{level} {text}" for level, subject, text in lines}


def test_the_tested_versions_are_the_pinned_ones(server):
    pins = json.loads((REPOSITORY / "package.json").read_text())["dependencies"]

    shown = {id: (each["tested_version"], each["tested"]) for id, each in runtimes(server).items()}

    assert shown == {id: (pins[package], True) for id, package in PACKAGES.items()}
    assert "untested" not in server.log


def test_an_untested_version_is_marked_and_runs(serve, tmp_path):
    server = serve(PATH=first_on_path(standin.install(tmp_path, version="9.0.0")))

    codex = runtimes(server)["codex"]
    assert (codex["version"], codex["tested"], codex["problem"]) == ("9.0.0", False, None)
    advice = f"untested: if turns fail, install {codex['tested_version']}"
    assert re.search(f"warning .*codex: 9.0.0 .*{advice}", server.log)
    findings = doctors_findings(server)
    assert re.match(f"warning 9.0.0 .* answers its handshake.*{advice}", findings["codex"])
    assert re.fullmatch("ok .* answers its handshake", findings["qwen-code"])
    assert start(server, "codex").ask("Hello.") == "ok"


def test_doctor_finds_a_cli_that_gives_its_version_and_cannot_start(serve, tmp_path):
    server = serve(start=False, PATH=qwen_with_its_bundle_renamed(tmp_path, launcher_knows=False))

    findings = doctors_findings(server)

    assert re.match("warning .* fails its handshake.*MODULE_NOT_FOUND", findings["qwen-code"])
    assert re.fullmatch("ok .* answers its handshake", findings["codex"])


def test_qwen_code_runs_through_its_launcher_when_its_bundle_has_moved(serve, model, tmp_path):
    server = serve(PATH=qwen_with_its_bundle_renamed(tmp_path, launcher_knows=True))
    settings = server.workspace / ".qwen/settings.json"
    settings.parent.mkdir()
    settings.write_text("{}")
    session = start(server, "qwen-code", bound(server.workspace), instructions="Private rules.")
    prompt = model.script(Run('echo "options: $NODE_OPTIONS"'), Say("Done."))

    assert session.ask(prompt) == "Done."

    assert of_type(session, "command_execution")[0].output == "options: \n"
    assert "Private rules." in model.requests(prompt)[0].instructions
    assert settings.read_text() == "{}"
    processes = psutil.Process(server.process.pid).children(recursive=True)
    command_lines = " ".join(word for process in processes for word in process.cmdline())
    assert "main.js" in command_lines
    assert "Private rules." not in command_lines


def test_codex_runs_through_its_launcher_when_its_binary_has_moved(serve, model, tmp_path):
    launcher = tmp_path / "node_modules/@openai/codex/bin/codex.js"
    launcher.parent.mkdir(parents=True)
    script(launcher, f'exec {PINNED_CLIS}/codex "$@"')
    (tmp_path / "codex").symlink_to(launcher)
    server = serve(PATH=first_on_path(tmp_path))

    assert start(server, "codex").ask(model.script(Say("Done."))) == "Done."
