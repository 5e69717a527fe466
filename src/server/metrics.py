"""What `/metrics` shows. No label holds anything that a caller chose."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.responses import Response

from agent_sandbox.runtime.domain.events import Event, TurnChanged
from agent_sandbox.runtime.domain.records import Turn
from agent_sandbox.runtime.engine import Engine, SessionTransaction
from agent_sandbox.runtime.net.proxy.proxy import Proxy
from agent_sandbox.runtime.store.store import StorageError
from agent_sandbox.runtime.webhooks.outbox import Webhooks

_REQUEST_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_TURN_SECONDS = (0.1, 0.5, 1, 5, 15, 60, 180, 600, 1800)


class Metrics:
    def __init__(
        self, engine: Engine, webhooks: Webhooks, proxy: Proxy, open_streams: Callable[[], int]
    ) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._engine = engine
        self._webhooks = webhooks
        self._proxy = proxy
        self._gauges: list[GaugeMetricFamily] = []
        self._open_streams = open_streams
        self._registry = CollectorRegistry()
        counter = partial(Counter, registry=self._registry)
        histogram = partial(Histogram, registry=self._registry)

        requests = counter("abx_requests", "Requests answered.", ["endpoint", "status"])
        latency = histogram(
            "abx_request_seconds",
            "Time to an answer's end.",
            ["endpoint"],
            buckets=_REQUEST_SECONDS,
        )
        self._requests = cache(requests.labels)
        self._latency = cache(latency.labels)
        self._turns = counter("abx_turns", "Turns ended.", ["adapter", "status"])
        self._turn_seconds = histogram(
            "abx_turn_seconds",
            "From a turn's start to its end.",
            ["adapter"],
            buckets=_TURN_SECONDS,
        )
        self._tokens = counter("abx_tokens", "Model tokens that turns used.", ["adapter", "kind"])
        ProcessCollector(registry=self._registry)
        self._registry.register(self)
        engine.observe(self._observe)

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(name, meaning, registry=self._registry).set_function(read)

    def count_request(self, endpoint: str, status: int, seconds: float) -> None:
        self._requests(endpoint, status).inc()
        self._latency(endpoint).observe(seconds)

    async def response(self) -> Response:
        """While the database is away, the counts that it holds are left out."""
        shared = []
        with suppress(StorageError):
            queued, pending = await self._engine.count_queued(), await self._webhooks.pending()
            shared = [
                GaugeMetricFamily("abx_turns_queued", "Turns that wait, on any server.", queued),
                GaugeMetricFamily("abx_webhooks_pending", "Deliveries due.", pending),
            ]
        load = self._engine.load
        self._gauges = [
            *shared,
            GaugeMetricFamily("abx_turns_running", "Turns running here.", load.running),
            GaugeMetricFamily("abx_cli_processes", "Live CLI processes.", load.processes),
            GaugeMetricFamily("abx_cli_spares", "Spare CLIs that are ready.", load.spares),
            GaugeMetricFamily("abx_streams_open", "Streams and sockets.", self._open_streams()),
        ]
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[Metric]:
        """The values that are read only when someone asks."""
        yield from self._gauges
        attempts = CounterMetricFamily(
            "abx_webhook_attempts", "Attempts: delivered, retried or abandoned.", labels=["outcome"]
        )
        for outcome, count in self._webhooks.outcomes.items():
            attempts.add_metric([outcome], count)
        yield attempts
        refusals = CounterMetricFamily(
            "abx_proxy_refusals", "Agents' requests that the proxy refused.", labels=["reason"]
        )
        for reason, count in self._proxy.refusals.items():
            refusals.add_metric([reason], count)
        yield refusals

    def _observe(self, session: SessionTransaction, event: Event) -> None:
        if isinstance(event, TurnChanged) and event.turn.ended and not event.turn.subagent_id:
            count = partial(self._count_turn, session.record.agent.adapter, event.turn)
            session.tx.after_commit(count)

    def _count_turn(self, adapter: str, turn: Turn) -> None:
        self._turns.labels(adapter, turn.status).inc()
        if turn.started_at and turn.ended_at:
            self._turn_seconds.labels(adapter).observe(turn.ended_at - turn.started_at)
        if turn.usage:
            self._tokens.labels(adapter, "input").inc(turn.usage.input_tokens)
            self._tokens.labels(adapter, "output").inc(turn.usage.output_tokens)
