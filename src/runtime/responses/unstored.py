"""Lets a WebSocket continue its `store: false` responses, which go when it closes."""

from collections.abc import Callable
from typing import NamedTuple

from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.responses.records import Response
from agent_sandbox.runtime.responses.responses import Responses

MOST_LANES = 32


class _Chain(NamedTuple):
    latest: Response
    releases: dict[str, Callable[[], None]]  # by session, since a retelling reads them all


class Unstored:
    """Holds the latest chain of each lane, for those that were used last."""

    def __init__(self, config: Config, responses: Responses) -> None:
        self.enabled = Feature.HISTORY in config.features
        self._responses = responses
        self._chains: dict[str | None, _Chain] = {}

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        for lane in list(self._chains):
            self.drop(lane)

    def keep(self, lane: str | None, response: Response) -> None:
        if response.settings.stored or not self.enabled:
            self.drop(lane)
            return
        releases = self._chains.pop(lane).releases if lane in self._chains else {}
        if response.session_id not in releases:
            releases[response.session_id] = self._responses.hold_on(response)
        self._chains[lane] = _Chain(response, releases)
        if len(self._chains) > MOST_LANES:
            self.drop(next(iter(self._chains)))

    def take(self, lane: str | None, id: str | None) -> Response | None:
        """The response that a request continues. One that continues none ends the lane's chain."""
        if (chain := self._chains.get(lane)) and chain.latest.id == id:
            return chain.latest
        self.drop(lane)
        return None

    def drop(self, lane: str | None) -> None:
        if chain := self._chains.pop(lane, None):
            for release in chain.releases.values():
                release()
