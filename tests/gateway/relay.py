"""An endpoint that gives exactly the answers that a test queues, for what no sane model sends."""

import json
from collections import deque
from dataclasses import dataclass, field

from tests.support.loopback import JsonHandler, Loopback
from tests.support.model_steps import Gate


@dataclass
class Answer:
    body: object  # JSON, or bytes to send as they are
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    target: str
    headers: dict
    body: dict
    port: int


def completion(content, finish="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def stream(*chunks):
    return events(": keep-alive", *chunks)


def events(*chunks):
    """A string is an event as it stands."""
    texts = [each if isinstance(each, str) else f"data: {json.dumps(each)}" for each in chunks]
    body = "\r\n\r\n".join([*texts, "data: [DONE]"])
    return Answer(body.encode(), headers={"Content-Type": "text/event-stream"})


class Relay(Loopback):
    def __init__(self):
        super().__init__(_Handler)
        self.answers = deque()
        self.received = []

    def will(self, *answers):
        """Forget the past, and queue `Answer`s, bare bodies, or `Gate`s that never answer."""
        self.received.clear()
        self.answers = deque(answers)


class _Handler(JsonHandler):
    def do_POST(self):
        body = self.read_json()
        received = Received(self.path, self.lower_headers(), body, self.client_address[1])
        self.server.received.append(received)
        answer = self.server.answers.popleft() if self.server.answers else Answer({}, 418)
        if isinstance(answer, Gate):
            answer.hold()
            self.close_connection = True
            return
        if not isinstance(answer, Answer):
            answer = Answer(answer)
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        own = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (own | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
