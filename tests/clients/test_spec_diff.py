"""`make spec-diff`, in a scratch repository that holds the real spec."""

import copy
import json
import subprocess

import pytest

from agent_sandbox.server.document import source_document
from tests.clients.node import CLIENTS, node


@pytest.fixture
def spec():
    return copy.deepcopy(source_document())


@pytest.fixture
def diff(tmp_path):
    file = tmp_path / "openapi" / "agents.yaml"
    file.parent.mkdir()
    file.write_text(json.dumps(source_document()))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Spec"]):
        subprocess.run([*git, *command], cwd=tmp_path, check=True, capture_output=True)

    def diff(spec, ref="HEAD"):
        file.write_text(json.dumps(spec))
        return node(CLIENTS / "spec-diff.js", ref, cwd=tmp_path)

    return diff


def test_additions_break_nothing(diff, spec):
    schemas = spec["components"]["schemas"]
    spec["paths"]["/ready"] = spec["paths"]["/health"]
    schemas["VaultParam"]["properties"]["colour"] = {"type": "string"}
    schemas["Artifact"]["properties"]["sha256"] = {"type": "string"}
    schemas["Artifact"]["required"].insert(0, "sha256")
    spec["components"]["parameters"]["Order"]["schema"]["enum"].insert(0, "random")
    rules = spec["components"]["x-rules"]
    rules["BadCursor"]["description"] = "Other words."
    rules["UnknownId"]["lifted_by"] = "memory"
    spec["paths"]["/v1/vaults"]["post"]["x-rules"].clear()
    del schemas["SessionCreate"]["if"], schemas["SessionCreate"]["then"]
    schemas["ModelParam"]["allOf"][0]["not"]["enum"].pop()
    schemas["VaultParam"]["properties"]["shade"] = {"$ref": "#/components/schemas/Unsupported"}

    result = diff(spec)

    assert (result.returncode, result.stdout) == (0, "Breaking changes since HEAD: none.\n")


def test_each_planted_break_is_reported_with_its_operation(diff, spec):
    schemas = spec["components"]["schemas"]
    del spec["paths"]["/v1/models"]
    del schemas["VaultParam"]["properties"]["metadata"]
    schemas["WebhookRotation"]["required"] = list(schemas["WebhookRotation"]["properties"])
    schemas["Artifact"]["properties"]["path"]["type"] = ["string", "null"]
    schemas["CommandOutputDeltaEvent"]["properties"]["delta"]["type"] = "integer"

    result = diff(spec)

    assert result.returncode == 1
    for operation, subject in {
        "GET /v1/models": "Removed",
        "POST /v1/vaults": "metadata",
        "POST /v1/webhook_endpoints/{webhook_endpoint_id}/rotate_secret": "required",
        "GET /v1/agents/sessions/{session_id}/artifacts": "path",
        "GET /v1/agents/sessions/{session_id}/events": "delta",
    }.items():
        lines = [line for line in result.stdout.splitlines() if line.startswith(f"{operation}: ")]
        assert any(subject in line for line in lines), result.stdout


def test_each_new_refusal_is_reported_with_its_operation(diff, spec):
    schemas, paths = spec["components"]["schemas"], spec["paths"]
    paths["/v1/vaults"]["get"]["x-rules"].append({"status": 400, "code": "agents.planted"})
    del spec["components"]["x-rules"]["OutcomesOff"]["lifted_by"]
    spec["components"]["responses"]["Refused"]["x-rules"].append({"status": 451, "code": "barred"})
    schemas["NoteCreate"] |= {"if": {"required": ["path"]}, "then": {"required": ["title"]}}
    schemas["SessionCreate"]["if"]["properties"]["input"]["type"].append("null")
    schemas["ModelParam"]["allOf"][0]["not"]["enum"].append("gpt-5")
    schemas["NotePath"]["x-refusal"]["code"] = "agents.renamed"
    schemas["WebhookRotation"]["not"] = {"maxProperties": 0}

    result = diff(spec)

    assert result.returncode == 1
    for operation, subject in [
        ("GET /v1/vaults", "[New refusal] 400 agents.planted"),
        ("/evaluations", "[New refusal] 404 agents.not_implemented_locally"),
        ("Any operation", "[New refusal] 451 barred"),
        ("/notes", "[New refusal] if/then"),
        ("POST /v1/agents/sessions", "[Changed refusal] if/then"),
        ("POST /v1/agents", "[Changed refusal] 404 agents.unsupported_adapter at model"),
        ("/notes", "[New refusal] 400 agents.renamed at path"),
        ("/rotate_secret", "[New refusal] not"),
    ]:
        assert f"{operation}: {subject}" in result.stdout


def test_an_unknown_ref_is_no_verdict(diff, spec):
    result = diff(spec, "no-such-ref")

    assert (result.returncode, result.stdout) == (2, "")
    assert "no-such-ref" in result.stderr
