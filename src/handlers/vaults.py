"""/v1/vaults"""

from functools import partial

from msgspec.structs import replace

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.wire import deleted, listing, marked, seconds
from agent_sandbox.runtime.domain.paging import Page, T
from agent_sandbox.runtime.secrets.vaults import Vault


async def agents_vaults_create(call: Call) -> Reply:
    vault = Vault(
        id=Vault.new_id(),
        owner=call.owner,
        name=_name(call.body),
        metadata=call.body.get("metadata") or {},
    )
    return _wire(call, await call.runtime.vaults.add(vault))


async def agents_vaults_list(call: Call) -> Reply:
    page = await call.runtime.vaults.page(call.owner, call.window, call.query.get("metadata", {}))
    return listing(active(call, page), partial(_wire, call))


async def agents_vaults_get(call: Call) -> Reply:
    return _wire(call, await vault_of(call))


async def agents_vaults_update(call: Call) -> Reply:
    def change(vault: Vault) -> Vault:
        if "name" in call.body:
            vault = replace(vault, name=_name(call.body))
        if "metadata" in call.body:
            vault = replace(vault, metadata=call.body["metadata"] or {})
        return vault

    return _wire(call, await call.runtime.vaults.update(call.owner, call.path["vault_id"], change))


async def agents_vaults_delete(call: Call) -> Reply:
    await call.runtime.vaults.delete(call.owner, call.path["vault_id"])
    return deleted(call.path["vault_id"], "vault.deleted", memory_only(call))


async def vault_of(call: Call) -> Vault:
    return await call.runtime.vaults.get(call.owner, call.path["vault_id"])


def active(call: Call, page: Page[T]) -> Page[T]:
    """Apply the `status` filter. Nothing is ever archived here."""
    statuses = call.query.get("status") or ["active"]
    return page if "active" in statuses else Page([], False)


def memory_only(call: Call) -> str | None:
    return None if call.runtime.vaults.durable else "memory_only"


def _name(body: Json) -> str | None:
    return (body.get("name") or "").strip() or None


def _wire(call: Call, vault: Vault) -> Json:
    body = {
        "id": vault.id,
        "object": "vault",
        "name": vault.name,
        "metadata": vault.metadata,
        "created_at": seconds(vault.created_at),
    }
    return marked(body, "local_state", memory_only(call))
