"""What sandboxes and the proxy trust, and the certificates with which the proxy answers."""

import os
import secrets
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import TTLCache

if TYPE_CHECKING:
    from agent_sandbox.runtime.net.proxy.authority import Authority

BUNDLE_VARIABLES = (
    *("AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE"),
    "SSL_CERT_FILE",
)
# A Python that was not built for this system, such as uv's or conda's, may know none of these.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)
_DAY_SECONDS = 24 * 3600
_REMEMBERED = 256


class Certificates:
    def __init__(self, environ: Mapping[str, str], directory: Path) -> None:
        self._environ = environ
        self._path = directory.resolve() / f"proxy-{secrets.token_hex(8)}.pem"
        self._contexts: TTLCache[str, ssl.SSLContext] = TTLCache(_REMEMBERED, _DAY_SECONDS)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def bundle(self) -> Path:
        """A file for sandboxes to trust: the machine's authorities, and ours."""
        if not self._path.exists():
            roots = (path.read_bytes() for path in self._roots())
            self._path.write_bytes(b"\n".join([*roots, self._authority.certificate]))
            self._path.chmod(0o644)
        return self._path

    @cached_property
    def verifying(self) -> ssl.SSLContext:
        """For calling hosts. It trusts what a sandbox would have trusted without us."""
        context = ssl.create_default_context()
        for path in self._roots():
            with suppress(ssl.SSLError):
                context.load_verify_locations(path)
        return context

    def answering_for(self, host: str) -> ssl.SSLContext:
        if (context := self._contexts.get(host)) is None:
            context = self._contexts[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.set_alpn_protocols(["http/1.1"])
            # `ssl` loads a key only from a path, and this one is on no disk.
            with os.fdopen(os.memfd_create("certificate"), "wb", buffering=0) as file:
                file.write(self._authority.issue(host))
                context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    def _roots(self) -> Iterator[Path]:
        named = [ssl.get_default_verify_paths().cafile, *map(self._environ.get, BUNDLE_VARIABLES)]
        paths = dict.fromkeys(Path(name).resolve() for name in (*_SYSTEM_BUNDLES, *named) if name)
        return (path for path in paths if os.access(path, os.R_OK) and path.is_file())

    @cached_property
    def _authority(self) -> "Authority":
        # Imported late: X.509 takes 5 MB, and most servers never swap a credential.
        from agent_sandbox.runtime.net.proxy.authority import Authority

        return Authority()
