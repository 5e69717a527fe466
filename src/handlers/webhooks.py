"""/v1/webhook_endpoints and /v1/webhook_event_types"""

import time
from functools import partial

from msgspec.structs import replace

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.wire import deleted, listing, marked, seconds
from agent_sandbox.runtime.webhooks.endpoints import Endpoint, new_secret
from agent_sandbox.runtime.webhooks.history import Attempt
from agent_sandbox.runtime.webhooks.notices import event_types

_ID = "webhook_endpoint_id"


async def agents_webhooks_create(call: Call) -> Reply:
    secret = new_secret()
    now = time.time()
    endpoint = Endpoint(
        id=Endpoint.new_id(),
        owner=call.owner,
        name=call.body["name"],
        url=call.body["url"],
        event_types=tuple(call.body["event_types"]),
        secret=call.runtime.sealer.seal(secret),
        created_at=now,
        updated_at=now,
    )
    return _wire(await call.runtime.webhooks.endpoints.add(endpoint)) | {"signing_secret": secret}


async def agents_webhooks_list(call: Call) -> Reply:
    return listing(await call.runtime.webhooks.endpoints.page(call.owner, call.window), _wire)


async def agents_webhooks_get(call: Call) -> Reply:
    return _wire(await _endpoint_of(call))


async def agents_webhooks_update(call: Call) -> Reply:
    def change(old: Endpoint) -> Endpoint:
        return replace(
            old,
            name=call.body.get("name") or old.name,
            url=call.body.get("url") or old.url,
            event_types=tuple(call.body.get("event_types") or old.event_types),
        )

    return _wire(await call.runtime.webhooks.endpoints.update(call.owner, call.path[_ID], change))


async def agents_webhooks_delete(call: Call) -> Reply:
    await call.runtime.webhooks.endpoints.delete(call.owner, call.path[_ID])
    return deleted(call.path[_ID], "webhook_endpoint.deleted")


async def agents_webhooks_rotate_secret(call: Call) -> Reply:
    secret = new_secret()
    overlap = bool(call.body.get("keep_old_secret_active_for_24_hours"))
    change = partial(Endpoint.rotated, secret=call.runtime.sealer.seal(secret), overlap=overlap)
    endpoint = await call.runtime.webhooks.endpoints.update(call.owner, call.path[_ID], change)
    return _wire(endpoint) | {"signing_secret": secret}


async def agents_webhooks_test(call: Call) -> Reply:
    endpoint = await _endpoint_of(call)
    event_type = call.body["event_type"]
    body = {
        "object": "webhook_endpoint.test",
        "webhook_endpoint_id": endpoint.id,
        "event_type": event_type,
        "status_code": await call.runtime.webhooks.test(endpoint, event_type),
        "success": True,  # that there was an answer, whatever its status
    }
    return marked(body, "local_state", "local_signer")


async def agents_webhook_deliveries_list(call: Call) -> Reply:
    page = await call.runtime.webhooks.attempts(await _endpoint_of(call), call.window)
    return listing(page, _delivery_object)


async def agents_webhook_event_types(call: Call) -> Reply:
    body = {"object": "list", "data": event_types(call.runtime.config)}
    return marked(body, "none", "local_signer")


async def _endpoint_of(call: Call) -> Endpoint:
    return await call.runtime.webhooks.endpoints.get(call.owner, call.path[_ID])


def _delivery_object(attempt: Attempt) -> Json:
    notice = attempt.notice
    failure = "retrying" if attempt.retry_at else "abandoned"
    body = {
        "id": attempt.id,
        "object": "webhook_endpoint.delivery",
        "created_at": seconds(attempt.created_at),
        "event_id": notice.id,
        "event_type": notice.type,
        "session_id": None if notice.response_id else notice.session_id,
        "response_id": notice.response_id,
        "attempt": attempt.number,
        "status": failure if attempt.fault else "delivered",
        "error": attempt.fault,
        "next_attempt_at": seconds(attempt.retry_at),
    }
    return marked(body, "local_state", "local_extension")


def _wire(endpoint: Endpoint) -> Json:
    body = {
        "id": endpoint.id,
        "object": "webhook_endpoint",
        "name": endpoint.name,
        "url": endpoint.url,
        "event_types": endpoint.event_types,
        "signing_secret_hint": None,
        "created_at": seconds(endpoint.created_at),
        "updated_at": seconds(endpoint.updated_at),
    }
    return marked(body, "local_state", "local_signer")
