"""Short ways to drive a session through the SDK."""

import copy

import pytest

HOSTED = {"type": "openai_hosted"}
CANCEL = {"type": "agent.session.input.cancel"}

both_clis = pytest.mark.parametrize("cli", ["codex", "qwen-code"])


def message(text):
    content = [{"type": "input_text", "text": text}]
    return {"type": "agent.session.input.message", "input": [{"role": "user", "content": content}]}


def name(event):
    return event.type.removeprefix("agent.session.")


class Session:
    """A new session in a directory of its own."""

    def __init__(self, server, cli="codex", *, client=None, agent=None, **options):
        self.server = server
        self.api = (client or server.client).beta.agents.sessions
        options.setdefault("environment", HOSTED)
        self.id = self.api.create(agent={"model": cli, **(agent or {})}, **options).id
        self.path = f"/v1/agents/sessions/{self.id}"

    def through(self, server, client=None):
        """The same session, reached through another server."""
        other = copy.copy(self)
        other.server, other.api = server, (client or server.client).beta.agents.sessions
        return other

    def get(self):
        return self.api.retrieve(self.id)

    def send(self, *events, **options):
        """A string stands for a message."""
        events = [message(event) if isinstance(event, str) else event for event in events]
        self.api.events.create(self.id, events=events, **options)

    def ask(self, prompt, **options):
        with self.api.stream(self.id, input=prompt, **options) as stream:
            return stream.get_final_result().output_text

    def stream(self, after=0):
        return self.api.events.stream(self.id, extra_query={"after": after})

    def events(self, after=0):
        """Every event, once the session has nothing left to do."""
        return list(self.stream(after))

    def until(self, wanted, count=1):
        """Wait for the session's `count`th event of that name."""
        with self.stream() as stream:
            for event in stream:
                if name(event) == wanted and (count := count - 1) == 0:
                    return event
        raise AssertionError(f"The stream ended with no {wanted}.")

    def turns(self):
        """Oldest first, once they have all ended."""
        self.events()
        return list(self.api.turns.list(self.id, order="asc"))

    def items(self):
        return list(self.api.items.list(self.id, order="asc"))

    def dialogue(self):
        return [item.content[0].text for item in self.items() if item.type == "message"]
