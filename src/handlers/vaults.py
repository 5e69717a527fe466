"""/v1/vaults"""

from functools import partial

from msgspec.structs import replace

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.wire import deleted, listing, marked, seconds
from agent_sandbox.runtime.domain.paging import Page
from agent_sandbox.runtime.secrets.vaults import Vault
from agent_sandbox.runtime.store.table import R, Table


async def agents_vaults_create(call: Call) -> Reply:
    vault = Vault(
        id=Vault.new_id(),
        owner=call.owner,
        name=_name(call.body),
        metadata=call.body.get("metadata") or {},
    )
    return _wire(call, call.runtime.vaults.add(vault))


async def agents_vaults_list(call: Call) -> Reply:
    page = filtered(call, call.runtime.vaults.records, owner=call.owner)
    return listing(page, partial(_wire, call))


async def agents_vaults_get(call: Call) -> Reply:
    return _wire(call, vault_of(call))


async def agents_vaults_update(call: Call) -> Reply:
    vault = vault_of(call)
    if "name" in call.body:
        vault = replace(vault, name=_name(call.body))
    if "metadata" in call.body:
        vault = replace(vault, metadata=call.body["metadata"] or {})
    return _wire(call, call.runtime.vaults.records.put(vault))


async def agents_vaults_delete(call: Call) -> Reply:
    vault = vault_of(call)
    call.runtime.vaults.records.delete(vault)
    return deleted(vault.id, "vault.deleted", memory_only(call))


def vault_of(call: Call) -> Vault:
    return call.runtime.vaults.records.get(call.owner, call.path["vault_id"])


def filtered(call: Call, table: Table[R], **where: str) -> Page[R]:
    """Apply the `metadata` and `status` filters. Nothing is ever archived here."""
    fields = {f"metadata.{key}": value for key, value in call.query.get("metadata", {}).items()}
    page = table.page(call.window, fields, **where)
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
