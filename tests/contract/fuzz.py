"""Fuzz a throw-away server: schemathesis with every check, and then a walk over real objects."""

import argparse
import json
import os
import re
import subprocess
import sys
import traceback
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from agent_sandbox.server.settings import load_settings
from tests.contract.confinement import Confinement
from tests.contract.rules import operations_of
from tests.contract.stage import LOOPBACK_URLS, Stage, dead_end, token_of
from tests.contract.walk import Walk
from tests.support import standin
from tests.support.model import Say, ScriptedModel, Spawn, Write
from tests.support.receiver import Receiver
from tests.support.server import REPOSITORY, SYSTEM_PATH, Server

TOKEN = token_of("fuzzing")
FEATURES = {"none": "", "all": "all,executors,sdk_items"}
# Operations that share ids. A stateful phase over all of them would follow few of their links.
RESOURCES = {
    "sessions": "agents_sessions_(?!evaluations)",
    "results": "agents_(artifacts|subagents|traces|sessions_evaluations)_",
    "definitions": "agents_(definitions|models|runtimes)_",
    "environments": "agents_(environments|environment_files)_",
    "executors": "agents_executors_",
    "templates": "agents_environment_templates_",
    "files": "agents_files_",
    "memory": "agents_memory_",
    "history": "agents_history_stores_",
    "skills": "agents_skill",
    "automations": "agents_automation",
    "vaults": "agents_vault",
    "webhooks": "agents_webhook",
    "responses": "agents_(responses|chat)_",
    "conversations": "agents_conversation",
    "system": "agents_(cannot|overview)_|(?!agents_)",
}
# Those whose objects change only when they are told to, so that a walk knows what to expect.
WALKED = (
    *("results", "templates", "files", "memory", "history", "skills", "automations"),
    *("vaults", "webhooks", "conversations"),
)
_ROOMY = dict.fromkeys(
    (f"ABX_AGENTS_MAX_{name}" for name in ("VAULTS", "CREDENTIALS", "WEBHOOK_ENDPOINTS")), 100_000
)


@dataclass
class Target:
    server: Server
    url: str  # where every URL that the server is given leads
    ids: dict  # of what real Codex left behind, by their names in a path
    spare_session_id: str

    def operations(self, resource):
        found = operations_of(self.server.document).values()
        return [operation for operation in found if re.match(RESOURCES[resource], operation.id)]

    def fuzz(self, resources, *options, **run):
        url, patterns = self.server.url, "|".join(map(RESOURCES.get, resources))
        command = [
            *(sys.executable, "-m", "schemathesis.cli"),
            *("--config-file", Path(__file__).with_name("schemathesis.toml")),
            *("run", f"{url}/openapi.json", "--url", url, "--checks", "all"),
            *("--header", f"X-Access-Token: {TOKEN}", "--header", f"Authorization: Bearer {TOKEN}"),
            *("--include-operation-id-regex", f"^({patterns})"),
            *options,
        ]
        env = {
            "PATH": os.defpath,
            "PYTHONPATH": str(REPOSITORY),
            "FUZZ_URL": self.url,
            "FUZZ_IDS": json.dumps(self._real_ids()),
            "FUZZ_STAGED": " ".join([*self.ids.values(), self.spare_session_id]),
            "FUZZ_SESSION": self.spare_session_id,
            "FUZZ_SWITCHES": " ".join(load_settings(self.server.env).switches),
        }
        root = self.server.root
        return subprocess.run(list(map(str, command)), env=env, cwd=root, text=True, **run)

    def _real_ids(self):
        """By operation. A deletion is left to the walk, which knows what is gone after it."""
        return {
            operation.id: {
                name: self.ids[name] for name in operation.path_names if name in self.ids
            }
            for resource in ("results", "executors")
            for operation in self.operations(resource)
            if operation.method != "DELETE"
        }

    def walk(self, resource, examples, seed):
        confinement = Confinement(self.server.document, self.url, self.spare_session_id)
        walk = Walk(self.server, self.operations(resource), confinement, examples, seed)
        if resource == "results":
            session = walk.add("/v1/agents/sessions/{session_id}", self.ids)
            walk.add(f"{session}/outcomes/{{outcome_id}}", self.ids)
        walk.run()

    def faults_logged(self):
        """What went wrong after an answer was sent, where no client can see it."""
        return re.findall(r"Traceback .*\n(?: .*\n)+.*", self.server.log)


@contextmanager
def target(root, features):
    """Real Codex makes one session. From then on, the server's only CLI is the stand-in."""
    settings = {
        "ABX_SERVER_TOKEN": TOKEN,
        "ABX_AGENTS_FEATURES": FEATURES[features],
        "ABX_AGENTS_TRACES": "1",
        "OPENAI_MODEL": "scripted",
    }
    with (
        dead_end() as address,
        Receiver() as receiver,
        ScriptedModel() as model,
        Server(root, model.url, **settings, **LOOPBACK_URLS, **_ROOMY) as server,
    ):
        ids = _staged(Stage(server, "fuzzing", model, None, None, address), model, features)
        path = f"{standin.install(root / 'bin')}:{SYSTEM_PATH}"
        server.restart(PATH=path, OPENAI_BASE_URL=f"http://{address}/v1", OPENAI_MODEL=None)
        spare = server.client.beta.agents.sessions.create()
        yield Target(server, receiver.url, ids, spare.id)


def _staged(stage, model, features):
    files = (Write(f"{number}.txt", "one\n") for number in range(4))
    stage.session_id = stage.session_after(*files, Spawn(model.script(Say("Checked."))))
    names = ["session_id", "artifact_id", "subagent_id"]
    ids = {"turn_id": stage.subagent_turn_id}
    if features == "all":
        names += ["outcome_id", "evaluation_id", "executor_session_id"]
        ids["environment_id"] = stage.executor_environment_id
    return ids | {name: stage(name) for name in names}


def _passes(target, resource, features, args, others):
    options = "--max-examples", args.examples, "--seed", args.seed, *others
    status = target.fuzz([resource], *options).returncode
    if features == "all" and resource in WALKED:
        try:
            target.walk(resource, args.examples, args.seed)
        except (AssertionError, pytest.fail.Exception):
            status = 1
            traceback.print_exc()
    print(*(faults := target.faults_logged()), sep="\n")
    return not (status or faults)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.contract.fuzz", description=__doc__)
    parser.add_argument("--resource", choices=RESOURCES, action="append")
    parser.add_argument("--features", choices=FEATURES, action="append")
    parser.add_argument("--examples", type=int, default=100, help="per operation and phase")
    parser.add_argument("--seed", type=int, default=1)
    args, others = parser.parse_known_args()
    failed = []
    for features in args.features or FEATURES:
        for resource in args.resource or RESOURCES:
            with TemporaryDirectory() as root, target(Path(root), features) as throwaway:
                if not _passes(throwaway, resource, features, args, others):
                    failed.append(f"{resource} (features: {features})")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
