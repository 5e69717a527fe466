"""What the `$names` in the spec's examples stand for. Each is made through the API on first use."""

import socket
import time
from base64 import b64encode
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256

from agent_sandbox.server.document import source_document
from tests.contract.rules import operations_of
from tests.support.mcp import McpServer
from tests.support.model import Fail, Gate, Run, Say, Spawn, Tokens, Write
from tests.support.server import Server, eventually

OWNERS = ("first", "second", "third", "crowded")
QUOTA = 8
MAX_FILE_BYTES = 1024
LOOPBACK_URLS = {"ABX_AGENTS_ALLOW_PRIVATE_URLS": "1", "ABX_AGENTS_WEBHOOK_ALLOW_HTTP": "1"}
_LIMITS = {
    "ABX_AGENTS_MAX_FILE_BYTES": MAX_FILE_BYTES,
    "ABX_AGENTS_MAX_UPLOAD_BYTES": MAX_FILE_BYTES * QUOTA,
    "ABX_AGENTS_MAX_STORES": QUOTA,
    "ABX_AGENTS_MAX_NOTES": QUOTA,
    "ABX_AGENTS_MAX_VAULTS": QUOTA,
    "ABX_AGENTS_MAX_AUTOMATIONS": QUOTA,
    "ABX_AGENTS_MAX_CREDENTIALS": QUOTA,
    "ABX_AGENTS_MAX_WEBHOOK_ENDPOINTS": QUOTA,
    "ABX_AGENTS_MAX_QUEUED_INPUTS": QUOTA,
}
_MANIFEST = b64encode(b"---\nname: review\ndescription: Reviews a document.\n---\n").decode()
_SKILL = {"files": [{"filename": "review/SKILL.md", "data": _MANIFEST}]}


def token_of(owner):
    return f"token-of-the-{owner}-owner"


@contextmanager
def dead_end():
    """A loopback address of our own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def stages(root, model, **env):
    """A server with several owners and low limits, as a stage for each owner."""
    tokens = [
        {"id": id, "token_sha256": sha256(token_of(id).encode()).hexdigest(), "scopes": ["*"]}
        for id in OWNERS
    ]
    policy = {"version": 1, "groups": ["agents"], "auth": {"tokens": tokens}}
    with ExitStack() as stack:
        mcp, address = stack.enter_context(McpServer()), stack.enter_context(dead_end())
        gate = Gate()
        stack.callback(gate.open)
        server = Server(root, model.url, policy=policy, OPENAI_MODEL="scripted", **_LIMITS, **env)
        stack.enter_context(server)
        yield {owner: Stage(server, owner, model, gate, mcp.url, address) for owner in OWNERS}


class Stage:
    model = "codex"
    name = "console.js"
    oversized_data = b64encode(bytes(MAX_FILE_BYTES + 1)).decode()

    def __init__(self, server, owner, scripted_model, gate, mcp_url, dead_address):
        self.server = server
        self.http = server.http_for(token_of(owner))
        self.state_directory = str(server.state_dir)
        self.mcp_url = mcp_url
        self.http_url = f"http://{dead_address}/"
        self.loopback_url = f"https://{dead_address}/"
        self._script = scripted_model.script
        self._model = scripted_model
        self._gate = gate

    def __call__(self, name):
        return getattr(self, name)

    def _post(self, path, body, **options):
        response = self.http.post(f"/v1/{path}", json=body, **options)
        assert response.is_success, f"POST /v1/{path}: {response.text}"
        return response.json()["id"] if response.content else None

    def _get(self, path):
        return self.http.get(f"/v1/{path}").raise_for_status().json()

    def _first(self, path):
        return self._get(f"agents/sessions/{self.session_id}/{path}?order=asc")["data"][0]["id"]

    def session_after(self, *steps):
        id = self._post("agents/sessions", {"input": self._script(*steps)})
        self.http.get(f"/v1/agents/sessions/{id}/events?after=0")
        return id

    @cached_property
    def session_id(self):
        """Its one turn wrote a file, made a link and had a subagent."""
        child = Spawn(self._script(Say("Checked.")))
        return self.session_after(Write("notes.txt", "one\n"), Run("ln -s . link"), child)

    @cached_property
    def qwen_session_id(self):
        return self._post("agents/sessions", {"adapter": "qwen"})

    @cached_property
    def budgeted_session_id(self):
        return self._post("agents/sessions", {"model": "gpt-5", "spend_control": {"limit": 500}})

    @cached_property
    def turn_id(self):
        return self._first("turns")

    @cached_property
    def artifact_id(self):
        return self._first("artifacts")

    @cached_property
    def subagent_id(self):
        return self._first("subagents")

    @cached_property
    def subagent_turn_id(self):
        return self._first(f"subagents/{self.subagent_id}/turns")

    @cached_property
    def outcome_id(self):
        """It has graded two more turns of the session."""
        path = f"agents/sessions/{self.session_id}"
        outcome = {"input": "It is polite.", "model": "codex", "max_iterations": 2}
        events = [{"type": "agent.session.input.set_outcome", "outcome": outcome}]
        for text in ("Hello", "Again"):
            events.append({"type": "agent.session.input.message", "input": text})
            self._post(f"{path}/events", {"events": events})
            self.http.get(f"/v1/{path}/events?after=0")
            events.clear()
        return self._get(path)["outcome"]["id"]

    @cached_property
    def evaluation_id(self):
        return self._first(f"outcomes/{self.outcome_id}/evaluations")

    @cached_property
    def environment_id(self):
        return self._get(f"agents/sessions/{self.session_id}")["environment"]["id"]

    @property
    def existing_file(self):
        return self.session_id and "notes.txt"

    @property
    def path_through_link(self):
        return self.session_id and "link/other.txt"

    @property
    def path_through_file(self):
        return f"{self.existing_file}/other.txt"

    @cached_property
    def oversized_file(self):
        self.session_after(Run(f"head -c {MAX_FILE_BYTES + 1} /dev/zero > zeros"))
        return "zeros"

    @cached_property
    def environment_id_without_directory(self):
        environment = {"type": "self_hosted", "workspace_directory": "/workspace/short-lived"}
        id = self._post("agents/environments", {"environment": environment})
        self.session_after(Run("rmdir short-lived"))
        return id

    def _executor_session(self):
        environment = {"type": "self_hosted", "workspace_directory": "/workspace"}
        return self._get(
            f"agents/sessions/{self._post('agents/sessions', {'environment': environment})}"
        )

    @cached_property
    def executor_session_id(self):
        return self._executor_session()["id"]

    @cached_property
    def executor_environment_id(self):
        return self._get(f"agents/sessions/{self.executor_session_id}")["environment"]["id"]

    @cached_property
    def environment_id_with_second_executor(self):
        """The first had the key of the spec's example."""
        id = self._executor_session()["environment"]["id"]
        first = operations_of(source_document())["agents_executors_register"].example_body
        second = first | {"executor_public_key": first["executor_public_key"] | {"suite": "other"}}
        for body in (first, second):
            path = f"/v1/executors/cloud/environment/{id}/register"
            self.http.post(path, json=body).raise_for_status()
        return id

    @cached_property
    def busy_session_id(self):
        """Its CLI is waiting for the model, and so takes no steering out of the queue."""
        prompt = self._script(self._gate, Say("Done."))
        id = self._post("agents/sessions", {"input": prompt})
        eventually(lambda: self._model.requests(prompt), "the model to be called")
        return id

    @cached_property
    def full_session_id(self):
        path = f"/v1/agents/sessions/{self.busy_session_id}/events"
        body = {"events": [{"type": "agent.session.input.message", "input": "And then?"}]}
        for _ in range(QUOTA + 1):
            self.http.post(path, json=body)
        return self.busy_session_id

    @cached_property
    def used_key(self):
        """Used, with a body of its own, on each operation that takes a key."""
        headers = {"Idempotency-Key": "used"}
        cancel = {"events": [{"type": "agent.session.input.cancel"}]}
        self._post("agents/sessions", {}, headers=headers)
        self._post(f"agents/sessions/{self.session_id}/events", cancel, headers=headers)
        self._post("agents/environments", {"environment": {"type": "self_hosted"}}, headers=headers)
        self._post("responses", {"input": "First"}, headers=headers)
        return "used"

    @cached_property
    def used_chat_key(self):
        body = {"model": "codex", "messages": [{"role": "user", "content": "First"}]}
        self._post("chat/completions", body, headers={"Idempotency-Key": "used"})
        return "used"

    @cached_property
    def agent_id(self):
        return self._post("agents", {"model": "codex"})

    @cached_property
    def environment_template_id(self):
        return self._post("agents/environments/templates", {})

    @cached_property
    def file_id(self):
        return self._post("files", {"purpose": "user_data", "filename": "a.txt", "data": "YQ=="})

    @cached_property
    def skill_id(self):
        """It has two versions."""
        id = self._post("skills", _SKILL)
        self._post(f"skills/{id}/versions", _SKILL)
        return id

    @cached_property
    def version(self):
        return self._get(f"skills/{self.skill_id}/versions/2")["id"]

    @cached_property
    def skill_id_at_quota(self):
        headers = {"X-Access-Token": token_of("crowded")}
        id = self._post("skills", _SKILL, headers=headers)
        for _ in range(MAX_FILE_BYTES * QUOTA // 100):  # an archive has more than 100 bytes
            self.http.post(f"/v1/skills/{id}/versions", json=_SKILL, headers=headers)
        return id

    @property
    def token_at_skill_quota(self):
        return self.skill_id_at_quota and token_of("crowded")

    @property
    def _automation(self):
        return operations_of(source_document())["agents_automations_create"].example_body

    @cached_property
    def automation_id(self):
        return self._post("agents/automations", self._automation)

    @cached_property
    def invocation_id(self):
        return self._post(f"agents/automations/{self.automation_id}/invocations", None)

    def _automation_past_its_time(self, paused):
        body = {"type": "once", "name": "Soon", "target": self._automation["target"]}
        id = self._post("agents/automations", body | {"run_at": (run_at := int(time.time()) + 3)})
        if paused:
            self._post(f"agents/automations/{id}/pause", None)
        eventually(
            lambda: (
                time.time() > run_at and not self._get(f"agents/automations/{id}")["next_run_at"]
            )
        )
        return id

    @cached_property
    def completed_automation_id(self):
        return self._automation_past_its_time(paused=False)

    @cached_property
    def overdue_automation_id(self):
        return self._automation_past_its_time(paused=True)

    @cached_property
    def token_at_automation_quota(self):
        headers = {"X-Access-Token": token_of("crowded")}
        for _ in range(QUOTA):
            self._post("agents/automations", self._automation, headers=headers)
        return token_of("crowded")

    @cached_property
    def memory_store_id(self):
        return self._post("agents/memory_stores", {})

    @cached_property
    def history_store_id(self):
        return self._post("agents/history_stores", {})

    def _note(self, store_id, path):
        return self._post(f"agents/memory_stores/{store_id}/notes", {"path": path, "content": ""})

    @cached_property
    def note_id(self):
        return self._note(self.memory_store_id, "staged.md")

    @property
    def note_path(self):
        return self.note_id and "staged.md"

    @cached_property
    def full_memory_store_id(self):
        id = self._post("agents/memory_stores", {})
        for number in range(QUOTA):
            self._note(id, str(number))
        return id

    @cached_property
    def token_at_store_quota(self):
        for path in ("agents/memory_stores", "agents/history_stores") * QUOTA:
            self._post(path, {}, headers={"X-Access-Token": token_of("crowded")})
        return token_of("crowded")

    @cached_property
    def agent_id_with_memory(self):
        return self._post("agents", {"model": "codex", "tools": [{"type": "memory"}]})

    @cached_property
    def agent_id_with_approval(self):
        transport = {"type": "http", "server_url": self.mcp_url}
        tool = {"type": "mcp", "server_label": "docs", "transport": transport}
        return self._post(
            "agents", {"model": "codex", "tools": [tool | {"require_approval": "always"}]}
        )

    @cached_property
    def vault_id(self):
        return self._post("vaults", {})

    @cached_property
    def credential_id(self):
        return self._credential(self.vault_id)

    @cached_property
    def oauth_credential_id(self):
        return self._credential(self.vault_id, type="mcp_oauth", access_token="staged-secret")

    def _credential(self, vault_id, **auth):
        auth = auth or {"type": "static_bearer", "token": "staged-secret"}
        body = {"name": "docs", "auth": auth | {"mcp_server_url": self.mcp_url}}
        return self._post(f"vaults/{vault_id}/credentials", body)

    @cached_property
    def full_vault_id(self):
        id = self._post("vaults", {})
        for _ in range(QUOTA):
            self._credential(id)
        return id

    @property
    def ambiguous_vault_id(self):
        return self.full_vault_id

    @cached_property
    def variable_vault_id(self):
        vault_id = self._post("vaults", {})
        auth = {"type": "environment_variable", "networking": {"type": "unrestricted"}}
        auth |= {"secret_name": "SERVICE_KEY", "secret_value": "staged-secret"}
        self._post(f"vaults/{vault_id}/credentials", {"name": "key", "auth": auth})
        return vault_id

    def _session_with_credential(self):
        vault_id = self._post("vaults", {})
        credential_id = self._credential(vault_id, type="mcp_oauth", access_token="staged-secret")
        transport = {"type": "http", "server_url": self.mcp_url}
        agent = {"tools": [{"type": "mcp", "server_label": "docs", "transport": transport}]}
        session_id = self._post("agents/sessions", {"agent": agent, "vault_ids": [vault_id]})
        return session_id, f"vaults/{vault_id}/credentials/{credential_id}"

    @cached_property
    def session_id_with_deleted_credential(self):
        session_id, credential = self._session_with_credential()
        self.http.delete(f"/v1/{credential}").raise_for_status()
        return session_id

    @cached_property
    def session_id_with_expired_credential(self):
        session_id, credential = self._session_with_credential()
        past = datetime(2000, 1, 1, tzinfo=UTC).isoformat()
        self._post(credential, {"auth": {"type": "mcp_oauth", "expires_at": past}})
        return session_id

    @cached_property
    def webhook_endpoint_id(self):
        return self._post("webhook_endpoints", self._endpoint)

    @property
    def _endpoint(self):
        # A server that refuses loopback URLs is staged with no session, so it dials nothing.
        allowed = LOOPBACK_URLS.keys() <= self.server.env.keys()
        url = self.loopback_url if allowed else "https://hooks.example.invalid/"
        return {"name": "ci", "url": url, "event_types": ["agent.session.failed"]}

    @cached_property
    def token_at_quota(self):
        headers = {"X-Access-Token": token_of("crowded")}
        data = b64encode(bytes(MAX_FILE_BYTES)).decode()
        upload = {"purpose": "user_data", "filename": "zeros", "data": data}
        for _ in range(QUOTA):
            self._post("vaults", {}, headers=headers)
            self._post("webhook_endpoints", self._endpoint, headers=headers)
            self._post("files", upload, headers=headers)
        return token_of("crowded")

    @cached_property
    def response_id(self):
        return self._post("responses", {"input": "Hello"})

    @cached_property
    def short_qwen_response_id(self):
        prompt = self._script(Tokens(input=1, output=1), Say("Hi."))
        return self._post("responses", {"model": "qwen", "input": prompt})

    @cached_property
    def refused_prompt(self):
        """Wherever it stands in a conversation."""
        prompt, model = self._script(), self._model
        model.rules = (*model.rules, lambda request: prompt in request.text and Fail(400))
        return prompt

    @cached_property
    def output_item_id(self):
        return self.http.get(f"/v1/responses/{self.response_id}").json()["output"][0]["id"]

    @cached_property
    def earlier_response_id(self):
        id = self._post("responses", {"input": "Hello"})
        self._post("responses", {"input": "Again", "previous_response_id": id})
        return id

    @cached_property
    def conversation_id(self):
        return self._post("conversations", {"items": [{"role": "user", "content": "Hello"}]})

    @cached_property
    def item_id(self):
        return self._get(f"conversations/{self.conversation_id}/items")["first_id"]

    @cached_property
    def empty_conversation_id(self):
        return self._post("conversations", {})

    @cached_property
    def busy_conversation_id(self):
        id, prompt = self._post("conversations", {}), self._script(self._gate, Say("Done."))
        self._post("responses", {"input": prompt, "conversation": id, "background": True})
        return id

    @cached_property
    def running_response_id(self):
        prompt = self._script(self._gate, Say("Done."))
        return self._post("responses", {"input": prompt, "background": True})
