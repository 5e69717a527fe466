"""/v1/agents/overview"""

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.wire import marked
from agent_sandbox.runtime.sessions.overview import Interval

_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}


async def agents_overview_get(call: Call) -> Json:
    query = call.query
    overview = await call.runtime.sessions.overview(
        call.owner, _SECONDS[query["interval"]], query["count"], query["utc_offset"] * 60
    )
    body = {
        "object": "agent.overview",
        "turns": {s: overview.unfinished.get(s, 0) for s in ("queued", "in_progress", "waiting")},
        "failures": [{"code": code, "count": n} for code, n in overview.failures.most_common()],
        "intervals": list(map(_interval_object, overview.intervals)),
    }
    return marked(body, "local_state", "local_extension", "usage_adapter_best_effort")


def _interval_object(interval: Interval) -> Json:
    return {
        "start": interval.start,
        **{status: interval.turns[status] for status in ("completed", "failed", "cancelled")},
        "input_tokens": interval.input_tokens,
        "output_tokens": interval.output_tokens,
    }
