"""The CLIs: whether each is installed, and what it can do."""

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.wire import listing, marked
from agent_sandbox.runtime.adapters.adapter import Ability, Adapter
from agent_sandbox.runtime.assembly import Runtime
from agent_sandbox.runtime.domain.adapter_names import ALIASES
from agent_sandbox.runtime.domain.config import Feature
from agent_sandbox.runtime.domain.paging import page_of


async def agents_runtimes_list(call: Call) -> Json:
    runtimes = [await _runtime_object(call.runtime, adapter) for adapter in call.runtime.catalog]
    return listing(page_of(runtimes, call.window, lambda each: str(each["id"])), dict)


async def _runtime_object(runtime: Runtime, adapter: Adapter) -> Json:
    installation = await adapter.installation()
    features = runtime.config.features
    if Ability.STRUCTURED_OUTPUT not in adapter.abilities:
        features -= {Feature.STRUCTURED_OUTPUT}
    if Ability.EXECUTOR not in adapter.abilities:
        features -= {Feature.EXECUTORS}
    body = {
        "id": adapter.id,
        "object": "agent.runtime",
        "aliases": sorted(ALIASES[adapter.id]),
        "binary": adapter.binary,
        "installed": adapter.installed,
        "version": installation.version,
        "tested_version": adapter.tested_version,
        "tested": installation.version == adapter.tested_version,
        "problem": installation.problem,
        "default": adapter is runtime.catalog.default,
        "abilities": sorted(adapter.abilities),
        "features": sorted(features),
    }
    return marked(body, "none")
