"""Web servers on loopback for agents to call, and the authority that signs their certificates."""

import gzip
import json
import select
import socket
import ssl
import subprocess
import threading
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.loopback import JsonHandler, Loopback

# NO_PROXY has only 127.0.0.1, so programs ask the proxy for these, as for any other host.
OPEN, OTHER, CLOSED = "127.0.0.2", "127.0.0.3", "127.0.0.4"
OPEN_RANGE = "127.0.0.2/31"


class Authority:
    """One self-signed certificate for every site."""

    def __init__(self, directory):
        self.file, key = directory / "authority.pem", directory / "key.pem"
        names = ["DNS:localhost", "DNS:*.corp.test", *(f"IP:127.0.0.{n}" for n in range(1, 5))]
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        options = ["-subj", "/CN=The test's own", "-addext", f"subjectAltName={','.join(names)}"]
        files = ["-out", self.file, "-keyout", key]
        subprocess.run([*command.split(), *options, *files], check=True, capture_output=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.file, key)


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    port: int  # the client's, which tells connections apart


class Site(Loopback):
    """Serves `pages`, or else a description of the request. With a `login`, it demands that."""

    def __init__(self, host=OPEN, authority=None, login=None, handler=None):
        ThreadingHTTPServer.__init__(self, (host, 0), handler or _Pages)
        if authority:
            self.socket = authority.context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.address = f"{host}:{self.server_port}"
        self.origin = f"{'https' if authority else 'http'}://{self.address}"
        self.login = login
        self.pages = {"/": b"the page\n"}
        self.requests = []

    def handle_error(self, request, client_address):
        """Clients that distrust the certificate are expected."""


class _Pages(JsonHandler):
    def answer(self):
        request = Request(
            self.command, self.path, self.lower_headers(), self.body(), self.client_address[1]
        )
        self.server.requests.append(request)
        path = urlsplit(self.path).path
        if protocol := self.headers["Upgrade"]:  # one that answers a line in upper case
            self.wfile.write(f"HTTP/1.1 101 OK\r\nUpgrade: {protocol}\r\n\r\n".encode())
            self.close_connection = True
            return self.wfile.write(self.rfile.readline().upper())
        if self.server.login not in (None, request.headers.get("authorization")):
            return self.send(401, b"", {"WWW-Authenticate": "Basic realm=site"})
        if (page := self.server.pages.get(path)) is not None:
            return self.send(200, page, {"Content-Type": "text/html"})
        echo = json.dumps({"path": self.path, "headers": request.headers}).encode()
        headers = {"X-Echo": request.headers.get("authorization", "")}
        if path == "/gzip":
            return self.send(200, gzip.compress(echo), headers | {"Content-Encoding": "gzip"})
        return self.send(200 if path == "/echo" else 404, echo, headers)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def send(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)


class OperatorsProxy(Site):
    """Answers plain requests itself, and leads every tunnel to one site."""

    def __init__(self, site):
        super().__init__("127.0.0.1", handler=_Tunnels)
        self.site = site


class _Tunnels(_Pages):
    def do_CONNECT(self):
        self.server.requests.append(Request("CONNECT", self.path, self.lower_headers(), b"", 0))
        with socket.create_connection(self.server.site.server_address) as site:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {site: self.connection, self.connection: site}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)
        self.close_connection = True


class Greeter:
    """A TCP service that is not HTTP: it speaks first, and then sends back all that it read."""

    def __init__(self, host):
        self._listener = socket.create_server((host, 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.close()

    def _serve(self):
        with self._listener.accept()[0] as client:
            client.sendall(b"hello\n")
            client.sendall(client.makefile("rb").read())
