"""Secrets at rest."""

import hmac
import secrets
from base64 import urlsafe_b64encode
from pathlib import Path

from cryptography.fernet import Fernet

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.domain.record import Sealed
from agent_sandbox.runtime.store.database import Database


class Sealer:
    def __init__(self, key: str) -> None:
        self._key = key.encode()
        self._fernet = Fernet(urlsafe_b64encode(hmac.digest(self._key, b"seal", "sha256")))

    def seal(self, secret: str) -> Sealed:
        return Sealed(self._fernet.encrypt(secret.encode()).decode())

    def unseal(self, sealed: Sealed) -> str:
        return self._fernet.decrypt(sealed).decode()

    def fingerprint(self, data: bytes) -> str:
        """A digest that is safe to store even where the data holds a guessable secret."""
        return hmac.digest(self._key, b"fingerprint:" + data, "sha256").hex()


def open_sealer(key: str | None, key_file: Path, database: Database) -> Sealer:
    """Use the operator's key, else the generated one; never one that the state does not know."""
    if key is None and not key_file.exists() and database.fact("key") is None:
        draft = key_file.with_suffix(".new")
        draft.touch(0o600)
        draft.write_text(secrets.token_urlsafe(32))
        draft.rename(key_file)
    if key is None and key_file.exists():
        key = key_file.read_text().strip()
    if key:
        sealer = Sealer(key)
        proof = sealer.fingerprint(b"")
        if database.settle("key", proof) == proof:
            return sealer
    raise ConfigError(
        "The secret key is missing, or is not the one that sealed this state directory. "
        f"Restore {key_file} from a back-up, or set ABX_AGENTS_SECRET_KEY to the original key."
    )
