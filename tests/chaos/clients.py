"""How a careful client talks to a server that may fail at any moment."""

import http.client
import json
import time
import uuid
from collections import Counter
from dataclasses import dataclass

from tests.support.server import PATIENCE


@dataclass
class Answer:
    status: int
    content: bytes

    @property
    def is_success(self):
        return self.status < 300

    def json(self):
        return json.loads(self.content)


class Client:
    """On `http.client`, since a richer one would take more time than the server does."""

    def __init__(self, server):
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
        self.surprises = []
        self.statuses = Counter()

    def close(self):
        """Until the next request."""
        self._connection.close()

    def once(self, method, path, body=None, tolerated=(), headers=None):
        """The answer, or `None` if none came, so that the request may or may not have counted."""
        data = None if body is None else json.dumps(body).encode()
        try:
            self._connection.request(method, path, data, headers or {})
            response = self._connection.getresponse()
            answer = Answer(response.status, response.read())
        except (ConnectionError, http.client.HTTPException):
            self.close()
            return None
        self.statuses[answer.status] += 1
        if not answer.is_success and answer.status not in (503, *tolerated):
            self.surprises.append(f"{method} {path} got {answer}.")
        return None if b"agents.shutting_down" in answer.content[:200] else answer

    def insist(self, method, path, body=None, tolerated=(), headers=None):
        """Repeat the request until the server is able to decide it."""
        deadline = time.monotonic() + 2 * PATIENCE
        while True:
            answer = self.once(method, path, body, tolerated, headers)
            if answer and answer.status != 503:
                return answer
            assert time.monotonic() < deadline, f"{method} {path} is never answered."
            time.sleep(0.1)

    def post(self, path, body, tolerated=()):
        """Exactly once, by means of an idempotency key."""
        return self.insist("POST", path, body, tolerated, {"Idempotency-Key": uuid.uuid4().hex})

    def get(self, path):
        """The object, or `None` if there is no such thing."""
        answer = self.insist("GET", path, tolerated=[404])
        return answer.json() if answer.is_success else None

    def delete(self, path):
        self.insist("DELETE", path, tolerated=[404])  # an unanswered attempt may have done it

    def listed(self, path):
        entries, after = [], ""
        while True:
            page = self.insist("GET", f"{path}?limit=100&order=asc{after}").json()
            entries += page["data"]
            if not page["has_more"]:
                return entries
            after = f"&after={entries[-1]['id']}"
