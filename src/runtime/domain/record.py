"""The base class of stored records."""

import time
from typing import ClassVar, NewType

from msgspec import Struct, field

from agent_sandbox.runtime.domain.ids import new_id

Sealed = NewType("Sealed", str)
"""A secret, encrypted with the server's key."""


class Record(Struct, frozen=True, kw_only=True):
    """A stored value with an id and an owner. Subclasses must be `frozen` and `kw_only` too."""

    TABLE: ClassVar[str]  # its name in `store/schema.py`
    PREFIX: ClassVar[str]
    NOUN: ClassVar[str]

    id: str
    owner: str
    created_at: float = field(default_factory=time.time)

    @classmethod
    def new_id(cls) -> str:
        return new_id(cls.PREFIX)
