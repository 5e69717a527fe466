"""Sets the OpenTelemetry SDK up. It reads the rest of its variables itself."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import entry_points, version

from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.engine import Engine
from agent_sandbox.runtime.tracing.turns import TurnIds, TurnSpans

_SERVICE = "agent-sandbox-server"
_FLUSH_SECONDS = 2


@asynccontextmanager
async def exporting(names: Iterable[str], engine: Engine) -> AsyncIterator[None]:
    """Raises `ConfigError`."""
    # It would quote each `tracestate` header that is not valid.
    logging.getLogger("opentelemetry.trace.span").setLevel(logging.ERROR)
    ours = Resource.create({"service.name": _SERVICE, "service.version": version(_SERVICE)})
    resource, ids = ours.merge(OTELResourceDetector().detect()), TurnIds()
    try:
        provider = TracerProvider(resource=resource, id_generator=ids, shutdown_on_exit=False)
        for name in names:
            provider.add_span_processor(BatchSpanProcessor(_exporter(name)))
    except (ValueError, OSError) as error:
        raise ConfigError(f"An OTEL_* variable cannot be used: {error}") from None
    spans = TurnSpans(provider.get_tracer("agent_sandbox", version(_SERVICE)), ids)
    engine.observe(spans.observe)
    engine.watch(spans.watch)
    try:
        yield
    finally:
        # `shutdown` has no timeout, and a collector that is away must not hold up a stop.
        flushing = threading.Thread(target=provider.shutdown, daemon=True)
        flushing.start()
        await asyncio.to_thread(flushing.join, _FLUSH_SECONDS)


def _exporter(name: str) -> SpanExporter:
    for entry in entry_points(group="opentelemetry_traces_exporter", name=name):
        exporter: SpanExporter = entry.load()()
        return exporter
    raise ConfigError(
        f"The OTEL_* variables ask for the trace exporter {name!r}, which is not installed. "
        "For gRPC, install opentelemetry-exporter-otlp-proto-grpc, or set "
        "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf. OTEL_TRACES_EXPORTER=none exports nothing."
    )
