"""A forwarded port before the test's server, whose connections the test can cut."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler

from tests.support.loopback import Loopback


class Forwarder(Loopback):
    def __init__(self, port):
        super().__init__(_Handler)
        self.url = self.origin
        self.port = port
        self.socket_port = None  # if set, where WebSockets go instead
        self.sockets = []

    def __exit__(self, *_):
        self.cut()
        super().__exit__()

    def cut(self):
        while self.sockets:
            _shut(self.sockets.pop())


class _Handler(BaseRequestHandler):
    def handle(self):
        is_upgrade = self.request.recv(3, socket.MSG_PEEK | socket.MSG_WAITALL) == b"GET"
        port = (is_upgrade and self.server.socket_port) or self.server.port
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            self.server.sockets.append(self.request)
            back = threading.Thread(target=_copy, args=(upstream, self.request), daemon=True)
            back.start()
            _copy(self.request, upstream)
            back.join()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    _shut(target)


def _shut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
