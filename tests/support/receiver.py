"""A webhook receiver that keeps what it is sent."""

import json
import threading
import time
from dataclasses import dataclass, field

from tests.support.loopback import JsonHandler, Loopback

PATIENCE = 60


@dataclass
class Post:
    headers: dict  # with lower-case names
    body: bytes
    status: int  # what the receiver answered
    at: float = field(default_factory=time.monotonic)

    @property
    def event(self):
        return json.loads(self.body)

    @property
    def type(self):
        return self.event["type"].removeprefix("agent.session.")


class Receiver(Loopback):
    """Answers with each of `statuses`, then with `status`, and not while `awake` is clear."""

    def __init__(self, *, status=200, statuses=(), headers=None):
        super().__init__(_Handler)
        self.url = f"{self.origin}/hook"
        self.status = status
        self.statuses = list(statuses)
        self.headers = headers
        self.awake = threading.Event()
        self.awake.set()
        self.posts = []
        self._news = threading.Condition()

    def __exit__(self, *_):
        self.awake.set()
        super().__exit__()

    def about(self, session_id):
        return [post for post in self.posts if post.event["data"]["id"] == session_id]

    def wait(self, session_id, count=1):
        """The posts about a session, once there are that many."""
        with self._news:
            enough = self._news.wait_for(lambda: len(self.about(session_id)) >= count, PATIENCE)
        assert enough, f"Expected {count} webhooks, got {[p.type for p in self.about(session_id)]}."
        return self.about(session_id)

    def record(self, headers, body):
        with self._news:
            post = Post(headers, body, self.statuses.pop(0) if self.statuses else self.status)
            self.posts.append(post)
            self._news.notify_all()
        return post


class _Handler(JsonHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        post = self.server.record(self.lower_headers(), body)
        self.server.awake.wait()
        self.send_json(post.status, headers=self.server.headers)
