"""Mixed traffic, from users who remember what the server acknowledged."""

import random
import time
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass, field

from tests.chaos import codex
from tests.chaos.clients import Client
from tests.chaos.readers import Reader
from tests.chaos.rig import ENV_SECRET, MCP_SECRET
from tests.chaos.witness import standin_answer
from tests.support.model import Function, Mcp, Say, Think, Write
from tests.support.server import PATIENCE
from tests.support.sessions import CANCEL, message

SESSIONS, FILES, DEFINITIONS = "/v1/agents/sessions", "/v1/files", "/v1/agents"
RESPONSES = "/v1/responses"
KEPT = 3  # of each kind, so that checking everything takes as long at the end as at the start

STANDIN, CODEX, QWEN = "stand-in", "codex", "qwen-code"
_SHARES = {STANDIN: 75, CODEX: 20, QWEN: 5}  # Qwen Code takes ten times as long to start

_STANDIN_WORK = (
    "deltas=3",
    "deltas=200",
    "interval=0.01 deltas=25",
    "interval=0.005 deltas=10 output=20000 deltas=10",
    "orphan interval=0.02 deltas=5",
)


@dataclass
class Conversation:
    id: str
    cli: str
    reader: Reader
    inputs: dict = field(default_factory=dict)  # by tag: "accepted", "refused" or "unanswered"
    forgets: bool = False  # it has outgrown its model's window

    @property
    def path(self):
        return f"{SESSIONS}/{self.id}"


class User:
    def __init__(self, rig, seed):
        self.rig = rig
        self.client = Client(rig.front)
        self.random = random.Random(seed)
        self.conversations = []
        self.objects = {}  # by path, uploads and definitions as they were acknowledged
        self.contents = {}  # by path, the bytes of each upload
        self.doubtful = set()  # the names of uploads and definitions that got no answer
        self.responses = {}  # by path, the tag and the acknowledged object
        self.tags = set()
        self.ended = []  # the conversations that were deleted since the last check
        self.deleted = set()  # paths, since the last check
        self.erased = set()  # tags of which no trace may be left, since the last check
        self.tally = Counter()

    def act(self):
        weights = {
            self.send: 10,
            self.send_several: 2,
            self.answer_calls: 3,
            self.cancel: 2,
            self.open: 1,
            self.upload: 2,
            self.define: 2,
            self.respond: 3,
            self.respond_unstored: 1,
        }
        [action] = self.random.choices(list(weights), list(weights.values()))
        action() if self.conversations else self.open()

    def any_cli(self):
        return self.random.choices(list(_SHARES), list(_SHARES.values()))[0]

    def real_cli(self):
        return self.random.choice([CODEX, QWEN])

    def open(self, cli=None, work=None, model="scripted", padding=""):
        """A new session, which takes the place of the oldest. `work` is as for `prompt`."""
        if len(self.conversations) >= KEPT:
            self.close(self.conversations[0])
        cli = cli or self.any_cli()
        tag, prompt = self.prompt(cli, work, padding)
        session = self.client.post(SESSIONS, {"input": prompt, **self._setting(cli, model)}).json()
        reader = Reader(self.rig.front.port, f"{SESSIONS}/{session['id']}/events")
        reader.start()
        self.conversations.append(Conversation(session["id"], cli, reader, {tag: "accepted"}))
        self.tally.update([f"sessions on {cli}", "inputs"])
        return self.conversations[-1]

    def close(self, conversation):
        self.client.delete(conversation.path)
        conversation.reader.stop()
        self.conversations.remove(conversation)
        self.ended.append(conversation)
        self.deleted.add(conversation.path)
        self.erased |= conversation.inputs.keys()

    def send(self, conversation=None, count=1, work=None, padding=""):
        """Input steers a session's only turn, and queues behind several."""
        conversation = conversation or self.random.choice(self.conversations)
        prompts = dict(self.prompt(conversation.cli, work, padding) for _ in range(count))
        path, body = f"{conversation.path}/events", {"events": [*map(message, prompts.values())]}
        if self.random.random() < 0.5:
            answer = self.client.post(path, body)
        else:
            answer = self.client.once("POST", path, body)
        fate = "unanswered" if answer is None else "accepted" if answer.is_success else "refused"
        conversation.inputs |= dict.fromkeys(prompts, fate)
        self.tally["inputs"] += count * (fate == "accepted")

    def send_several(self):
        self.send(count=3)

    def cancel(self, conversation=None):
        conversation = conversation or self.random.choice(self.conversations)
        self.client.post(f"{conversation.path}/events", {"events": [CANCEL]})

    def answer_calls(self):
        """True if no session has anything left to do."""
        sessions = [self.client.get(each.path) for each in self.conversations]
        for session in filter(None, sessions):
            for call in session["required_actions"]:
                result = {"type": "agent.session.input.tool_result", "success": True, "output": "7"}
                result |= {name: call[name] for name in ("turn_id", "call_id")}
                # A fault may end the turn first.
                path = f"{SESSIONS}/{session['id']}/events"
                answer = self.client.post(path, {"events": [result]}, tolerated=[400])
                self.tally["function results"] += answer.is_success
        return all(each["status"] in ("idle", "failed") for each in filter(None, sessions))

    def finish(self):
        deadline = time.monotonic() + 2 * PATIENCE
        while not self.answer_calls():
            assert time.monotonic() < deadline, "A session never comes to rest."
            time.sleep(0.1)

    def upload(self):
        name, data = self._tag(), self.random.randbytes(self.random.choice([10, 300_000]))
        body = {"purpose": "user_data", "filename": name, "data": b64encode(data).decode()}
        if path := self._create(FILES, name, body):
            self.contents[path] = data

    def define(self):
        name = self._tag()
        self._create(DEFINITIONS, name, {"model": "codex", "name": name})

    def respond(self):
        if len(self.responses) >= KEPT:
            path = self.random.choice(list(self.responses))
            self.client.delete(path)
            self.deleted.add(path)
            self.erased.add(self.responses.pop(path)[0])
        tag, prompt = self.prompt(STANDIN)
        body = {"model": "codex", "input": prompt, "background": self.random.random() < 0.4}
        _, latest = next(reversed(self.responses.values()), (None, {}))
        if latest.get("status") == "completed" and self.random.random() < 0.5:
            body["previous_response_id"] = latest["id"]
        response = self.client.post(RESPONSES, body).json()
        path = f"{RESPONSES}/{response['id']}"
        self.responses[path] = tag, response
        self.tally["responses"] += 1
        if body["background"] and self.random.random() < 0.3:
            self.client.insist("POST", f"{path}/cancel", tolerated=[400])

    def respond_unstored(self):
        tag, prompt = self.prompt(STANDIN)
        body = {"model": "codex", "input": prompt, "store": False}
        self.client.once("POST", RESPONSES, body | {"stream": self.random.random() < 0.5})
        self.erased.add(tag)
        self.tally["responses"] += 1

    def prompt(self, cli, work=None, padding=""):
        """A tag, and a prompt that holds it. `work` is a model's steps, or the stand-in's words."""
        tag = self._tag()
        if cli == STANDIN:
            prompt = f"{tag} {work or self.random.choice(_STANDIN_WORK)}"
            self.rig.witness.sent[tag] = [standin_answer(prompt)]
            return tag, prompt
        choices = (
            [Think("Let ", "me see."), self.say(self.random.choice([3, 300]))],
            [Function("lookup"), self.say(2)],
            [Write(f"outputs/{len(self.tags)}.txt", "A result."), self.say(1)],
            [Mcp("desk", "whoami"), self.say(1)],
        )
        steps = work or self.random.choice(choices)
        return tag, self.rig.witness.script(*steps, text=tag + padding)

    def say(self, words):
        """A message like no other."""
        return Say(*(f"é{self.random.getrandbits(24):06x} " for _ in range(words)))

    def _setting(self, cli, model):
        real = cli != STANDIN
        data = b64encode(self.random.randbytes(100_000)).decode()
        file = {"type": "inline", "path": f"/workspace/{codex.MARK if real else 'a'}", "data": data}
        environment = {"type": "openai_hosted", "files": [file]}
        if not real:
            environment["env"] = {"SERVICE_TOKEN": ENV_SECRET}
            return {"agent": {"model": "codex"}, "environment": environment}
        headers = {"Authorization": f"Bearer {MCP_SECRET}"}
        transport = {"type": "http", "server_url": self.rig.mcp.url, "headers": headers}
        tools = [
            {"type": "function", "name": "lookup", "description": "Find it.", "parameters": {}},
            {"type": "mcp", "server_label": "desk", "transport": transport},
        ]
        model = "codex" if (cli, model) == (CODEX, "scripted") else model  # which has code mode
        agent = {"adapter": cli, "model": model, "tools": tools}
        return {"agent": agent, "environment": environment}

    def _create(self, collection, name, body):
        """These routes take no idempotency key, so they are tried once."""
        mine = [path for path in self.objects if path.rpartition("/")[0] == collection]
        if len(mine) >= KEPT:
            self.client.delete(mine[0])
            self.deleted.add(mine[0])
            self.contents.pop(mine[0], None)
            self.erased.add(name_of(self.objects.pop(mine[0])))
        answer = self.client.once("POST", collection, body)
        if answer is None:
            self.doubtful.add(name)
        elif answer.is_success:
            path = f"{collection}/{answer.json()['id']}"
            self.objects[path] = answer.json()
            self.tally["uploads and definitions"] += 1
            return path
        return None

    def _tag(self):
        tag = f"tag-{self.random.getrandbits(48):012x}"
        self.tags.add(tag)
        return tag


def name_of(upload_or_definition):
    return upload_or_definition.get("filename") or upload_or_definition["name"]
