"""The authority with which the proxy answers for a host that gets a credential.

Its key is made on first use and lives only in this process's memory.
"""

import os
import secrets
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path

from cachetools import TTLCache
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

BUNDLE_VARIABLES = (
    *("AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE"),
    "SSL_CERT_FILE",
)
_PEM = serialization.Encoding.PEM
_AUTHORITY = x509.Name.from_rfc4514_string("CN=Agent Sandbox Server proxy")
_DAY = timedelta(days=1)
_REMEMBERED = 256


class Certificates:
    def __init__(self, environ: Mapping[str, str], directory: Path) -> None:
        self._environ = environ
        self._path = directory.resolve() / f"proxy-{secrets.token_hex(8)}.pem"
        self._contexts: TTLCache[str, ssl.SSLContext] = TTLCache(_REMEMBERED, _DAY.total_seconds())

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def bundle(self) -> Path:
        """A file for sandboxes to trust: the machine's authorities, and ours."""
        if not self._path.exists():
            roots = (path.read_bytes() for path in self._roots())
            self._path.write_bytes(b"\n".join([*roots, self._authority.public_bytes(_PEM)]))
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
                file.write(self._issue(host))
                context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    def _roots(self) -> Iterator[Path]:
        named = [ssl.get_default_verify_paths().cafile, *map(self._environ.get, BUNDLE_VARIABLES)]
        paths = dict.fromkeys(Path(name).resolve() for name in named if name)
        return (path for path in paths if os.access(path, os.R_OK) and path.is_file())

    @cached_property
    def _key(self) -> ec.EllipticCurvePrivateKey:
        return ec.generate_private_key(ec.SECP256R1())

    @cached_property
    def _authority(self) -> x509.Certificate:
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=True,
            crl_sign=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        return (
            self._draft(_AUTHORITY, self._key, 3650 * _DAY)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
            .sign(self._key, hashes.SHA256())
        )

    def _issue(self, host: str) -> bytes:
        """A new key and its certificate."""
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name.from_rfc4514_string("O=Agent Sandbox Server")
        purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        certificate = (
            self._draft(subject, key, 30 * _DAY)
            .add_extension(x509.SubjectAlternativeName(_names(host)), critical=False)
            .add_extension(purposes, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return key.private_bytes(_PEM, *plain) + certificate.public_bytes(_PEM)

    def _draft(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, life: timedelta
    ) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(_AUTHORITY)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _DAY)
            .not_valid_after(now + life)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(issuer, critical=False)
        )


def _names(host: str) -> list[x509.GeneralName]:
    if host in ("localhost", "127.0.0.1"):  # a forwarded port cannot tell which was dialled
        return [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
    try:
        return [x509.IPAddress(ip_address(host))]
    except ValueError:
        return [x509.DNSName(host)]
