"""Let a webhook ask you for approval: python await_approval.py "Restart the web service" """

import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from openai import OpenAI

client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1",
    api_key=os.environ.get("ABX_SERVER_TOKEN", "unused"),
)
model = os.environ.get("AGENT_MODEL", "codex")
sessions = client.beta.agents.sessions
APPROVAL = {
    "type": "function",
    "name": "request_approval",
    "description": "Ask the operator before you do anything risky.",
    "parameters": {"type": "object", "properties": {"action": {"type": "string"}}},
}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        client.webhooks.unwrap(body, dict(self.headers), secret=endpoint.signing_secret)
        self.send_response(204)
        self.end_headers()


receiver = HTTPServer(("127.0.0.1", 0), Receiver)
endpoint = client.webhooks.create(
    name="approvals",
    url=f"http://127.0.0.1:{receiver.server_port}/",
    event_types=["agent.session.action_required", "agent.session.idle", "agent.session.failed"],
)
try:
    session = sessions.create(
        agent={"model": model, "tools": [APPROVAL]},
        environment={"type": "openai_hosted"},
        input=sys.argv[1],
    )
    while session.status not in ("idle", "failed"):
        receiver.handle_request()  # no stream is open while the agent works or waits
        session = sessions.retrieve(session.id)
        for call in session.required_actions:
            approved = input(f"Approve {call.arguments}? [y/N] ").lower() == "y"
            result = {
                "type": "agent.session.input.tool_result",
                "turn_id": call.turn_id,
                "call_id": call.call_id,
                "success": True,
                "output": "approved" if approved else "denied",
            }
            sessions.events.create(session.id, events=[result])
finally:
    client.webhooks.delete(endpoint.id)

print(next(item for item in sessions.items.list(session.id) if item.type == "message").output_text)
