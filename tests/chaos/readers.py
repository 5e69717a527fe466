"""A client that follows one session's stream, and resumes it whenever it breaks."""

import http.client
import json
import socket
import threading
from contextlib import closing, suppress


class Reader:
    def __init__(self, port, path):
        self.events = []  # as (id, event), over every connection
        self.resumptions = 0
        self.awake = threading.Event()  # while it is clear, nothing is read
        self.awake.set()
        self._port, self._path = port, path
        self._socket = None
        self._stopped = threading.Event()
        self._thread = None

    def start(self):
        self._stopped.clear()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def drop(self):
        if connected := self._socket:
            with suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self._stopped.set()
        while self._thread and self._thread.is_alive():
            self.drop()
            self._thread.join(0.01)

    def _follow(self):
        while not self._stopped.is_set():
            try:
                if not self._read():
                    return
            except (OSError, http.client.HTTPException):
                self._stopped.wait(0.1)

    def _read(self):
        """False once the session is gone."""
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            last = self.events[-1][0] if self.events else 0
            connection.request("GET", self._path, headers={"Last-Event-ID": str(last)})
            self._socket = connection.sock
            response = connection.getresponse()
            if response.status == 503:
                raise ConnectionRefusedError
            self.resumptions += bool(last)
            for event in parse(response):
                self.events.append(event)
                self.awake.wait()
            return response.status == 200


def parse(lines):
    """The whole events among lines of bytes, as (id, event)."""
    fields = {}
    for line in lines:
        if line != b"\n":
            name, _, value = line.partition(b": ")
            fields[name] = value
        elif b"data" in fields:
            yield int(fields[b"id"]), json.loads(fields[b"data"])
            fields = {}
