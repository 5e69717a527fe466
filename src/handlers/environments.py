"""/v1/agents/environments, and the `environment` of a session"""

from functools import partial

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.recipes import NO_PROVISIONING, recipe_fields, wire_file, wire_skills
from agent_sandbox.handlers.wire import listing, marked, seconds
from agent_sandbox.runtime.domain.config import Feature
from agent_sandbox.runtime.domain.paths import MOUNT, api_path
from agent_sandbox.runtime.workspaces.recipes import Recipe
from agent_sandbox.runtime.workspaces.records import Environment, EnvironmentSpec, Kind

_KINDS: dict[str, Kind] = {"self_hosted": "bound", "openai_hosted": "hosted", "none": "none"}


async def agents_environments_create(call: Call) -> Reply:
    order = partial(_order, call, call.body["environment"], tuple(call.body.get("vault_ids") or ()))
    key = call.headers.get("idempotency-key")
    return _wire(await call.runtime.environments.create(call.owner, key, call.body, order))


async def agents_environments_list(call: Call) -> Reply:
    kind = _KINDS.get(call.query.get("type", ""))
    return listing(call.runtime.environments.page(call.owner, call.window, kind), _wire)


async def agents_environments_get(call: Call) -> Reply:
    return _wire(environment_of(call))


def environment_of(call: Call) -> Environment:
    return call.runtime.environments.get(call.owner, call.path["environment_id"])


def environment_for(call: Call, request: Json | None) -> Environment:
    """Attach or make a new session's environment, in the transaction that makes the session."""
    environments = call.runtime.environments
    if request is None:
        return environments.default(call.owner)
    for field in ("id", "environment_id"):
        if request.get(field) is not None:
            return environments.get(call.owner, request[field], f"environment.{field}")
    return environments.create_for_session(_order(call, request))


def session_environment(environment: Environment) -> Json:
    if environment.kind == "none":
        return {"type": "none"}
    body = {
        "id": environment.id,
        "type": environment.type,
        "workspace_directory": environment.directory,
        "capability_directories": list(map(api_path, environment.capability_directories)),
    }
    if environment.type == "openai_hosted":
        return _marked(body | _contents(environment) | NO_PROVISIONING, environment)
    return _marked(body | {"remote_url": ""}, environment)


def _order(call: Call, request: Json, vault_ids: tuple[str, ...] = ()) -> EnvironmentSpec:
    call.runtime.vaults.require(call.owner, vault_ids, "vault_ids")
    recipe = Recipe(**recipe_fields(call, request, "environment."))
    if (template_id := request.get("environment_template_id")) is not None:
        templates, param = call.runtime.templates, "environment.environment_template_id"
        recipe = recipe.over(templates.recipe(templates.get(call.owner, template_id, param), param))
    kind = _KINDS[request["type"]]
    return EnvironmentSpec(
        owner=call.owner,
        kind=kind,
        converted=kind == "hosted"
        and Feature.HOSTED_ENVIRONMENTS not in call.runtime.config.features,
        directory=request.get("workspace_directory") or str(MOUNT),
        recipe=recipe,
        vault_ids=vault_ids,
    )


def _contents(environment: Environment) -> Json:
    return {
        "files": [{"id": file.id, **wire_file(file)} for file in environment.files],
        "skills": wire_skills(environment.skills),
        "plugins": [],
    }


def _wire(environment: Environment) -> Json:
    error = environment.error and {"code": "sandbox_error", "message": environment.error}
    body = {
        "id": environment.id,
        "object": "agent.environment",
        "type": environment.type,
        "status": environment.status,
        "error": error,
        "created_at": seconds(environment.created_at),
        "workspace_directory": environment.directory,
        "capability_directories": list(map(api_path, environment.capability_directories)),
        "vault_ids": list(environment.vault_ids),
        **_contents(environment),
    }
    return _marked(body, environment)


def _marked(body: Json, environment: Environment) -> Json:
    return marked(
        body,
        "local_process" if environment.has_setup else "local_state",
        "hosted_request_converted" if environment.converted else None,
        None if environment.has_setup or environment.skills else "nothing_provisioned",
    )
