"""This server, as one of those that share the store.

A server has one lease, numbered by its epoch, and marks whatever it works on with that number. So
one renewal keeps all of its sessions, and one expiry frees them. This class is the whole of it for
SQLite, where a server is alone and its lease lasts as long as its process.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable

log = logging.getLogger(__name__)


def new_epoch() -> int:
    """No two are equal. Nothing rests on their order."""
    return time.time_ns() // 1000


FIRST_EPOCH = new_epoch()


class Cluster:
    is_shared = False

    def __init__(self) -> None:
        self.epoch = FIRST_EPOCH
        self._listeners: defaultdict[str, list[Callable[[str], object]]] = defaultdict(list)
        self._stops: list[Callable[[], Awaitable[object]]] = []
        self._doubters: list[Callable[[], object]] = []
        self._timekeepers: list[Callable[[float], object]] = []

    @property
    def has_lease(self) -> bool:
        """Ask just before a change to files that another server may take over. Thread-safe."""
        return True

    @property
    def is_ready(self) -> bool:
        return True

    def signal(self, topic: str, key: str = "") -> None:
        """Tell the other servers to look at some rows. It is a hint, and can be lost."""

    def listen(self, topic: str, callback: Callable[[str], object]) -> None:
        self._listeners[topic].append(callback)

    def on_loss(self, stop: Callable[[], Awaitable[object]]) -> None:
        """`stop` must end the work that was held. The server then joins under a new epoch."""
        self._stops.append(stop)

    def on_doubt(self, recover: Callable[[], object]) -> None:
        """It is called when a server is gone or a signal may have been lost, and as a slow poll."""
        self._doubters.append(recover)

    def on_renewal(self, note: Callable[[float], object]) -> None:
        """It is told the `time.monotonic` by which this server's CLIs must be dead."""
        self._timekeepers.append(note)

    def _hear(self, topic: str, key: str) -> None:
        for callback in self._listeners.get(topic, ()):
            try:
                callback(key)
            except Exception:  # the other signals of its batch are still owed
                log.exception("A signal from another server was not handled")

    def _doubt(self) -> None:
        for recover in self._doubters:
            recover()
