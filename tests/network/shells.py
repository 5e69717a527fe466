"""A session in a hosted environment, which runs a test's shell scripts."""

import json
import re

from tests.support.model import Run
from tests.support.sessions import Session


class Shell(Session):
    def __init__(self, server, model, cli="codex", *, vault_ids=(), **environment):
        self.model = model
        environment = {"type": "openai_hosted", **environment}
        super().__init__(server, cli, environment=environment, vault_ids=list(vault_ids))

    def run(self, script):
        """What the script printed, as the model got it."""
        prompt = self.model.script(Run(f"({script}) 2>&1; true"))
        self.ask(prompt)
        result = self.model.requests(prompt)[-1].result
        wrapped = re.search(r'"output":("(?:[^"\\]|\\.)*")', result)  # as Codex gives it
        return json.loads(wrapped[1]) if wrapped else result
