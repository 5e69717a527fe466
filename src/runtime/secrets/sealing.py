"""Secrets at rest."""

import hmac
import secrets
from base64 import urlsafe_b64encode
from pathlib import Path

from cryptography.fernet import Fernet

from agent_sandbox.runtime.disk.syncing import sync, write_synced
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.domain.record import Sealed
from agent_sandbox.runtime.store import facts
from agent_sandbox.runtime.store.store import Store, Transaction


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


async def open_sealer(key: str | None, key_file: Path, store: Store) -> Sealer:
    """Use the operator's key, else the generated one, which new state gets here."""

    def open_or_make(tx: Transaction) -> Sealer:
        tx.lock(facts.KEY)  # servers that start together must agree on one
        proof = facts.fact(tx, facts.KEY)
        if key is None and proof is None and not key_file.exists():
            draft = key_file.with_suffix(".new")
            draft.touch(0o600)
            write_synced(draft, secrets.token_urlsafe(32).encode())
            draft.rename(key_file)
            sync(key_file.parent)
        sealer = sealer_for(key, key_file, proof)
        if proof is None:
            facts.add(tx, facts.KEY, sealer.fingerprint(b""))
        return sealer

    return await store.run(open_or_make)


def sealer_for(key: str | None, key_file: Path, proof: str | None) -> Sealer:
    """Raises `ConfigError` for a key other than the one that `proof` was made with."""
    if key is None and key_file.exists():
        key = key_file.read_text().strip()
    if key and proof in (None, Sealer(key).fingerprint(b"")):
        return Sealer(key)
    raise ConfigError(
        "The secret key is missing, or is not the one that sealed this state directory. "
        f"Restore {key_file} from a back-up, or set ABX_AGENTS_SECRET_KEY to the original key."
    )
