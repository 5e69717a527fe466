"""An environment's executor, as every server knows it."""

from typing import ClassVar

from msgspec import Struct

from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store.table import Table

SECURITY_PROFILE = "noise_hybrid_ik_v1"


class PublicKey(Struct, frozen=True):
    """Only the two peers use a key. The registry passes it on."""

    suite: str
    x25519_public_key: str
    mlkem768_public_key: str


class Socket(Struct, frozen=True):
    """An executor's open WebSocket."""

    id: str
    holder: int  # the epoch of the server that it has reached
    origin: str  # where the other servers reach that one


class Executor(Record, frozen=True, kw_only=True):
    """The latest to have registered. Its id is its environment's."""

    TABLE: ClassVar = "executors"
    PREFIX: ClassVar = "env_"
    NOUN: ClassVar = "executor"

    registration_id: str
    key: PublicKey
    fingerprint: str  # of the key, which lasts as long as the executor's process
    replaced: tuple[str, ...] = ()  # the fingerprints of the last few before it
    socket: Socket | None = None

    @property
    def holder(self) -> int | None:
        return self.socket.holder if self.socket else None

    def answer(self, url: str) -> dict[str, object]:
        """What either peer is told. `url` is that peer's channel."""
        return {
            "environment_id": self.id,
            "executor_registration_id": self.registration_id,
            "security_profile": SECURITY_PROFILE,
            "url": url,
        }


EXECUTORS = Table(Executor)
