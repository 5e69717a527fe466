"""Loaded by schemathesis. Keeps generated requests inside the throw-away server."""

import json
import os
import re

import schemathesis
from schemathesis.core.failures import AcceptedNegativeData, ServerError
from schemathesis.openapi.checks import EnsureResourceAvailability, RejectedPositiveData

from agent_sandbox.server.document import effective_document
from tests.contract.confinement import Confinement
from tests.contract.rules import UNKNOWN_ID, gist, state_rules

_DOCUMENT = effective_document(frozenset(os.environ["FUZZ_SWITCHES"].split()))
_REAL_IDS = json.loads(os.environ["FUZZ_IDS"])
_STAGED = os.environ["FUZZ_STAGED"].split()  # what later runs still need
_CONFINEMENT = Confinement(_DOCUMENT, os.environ["FUZZ_URL"], os.environ["FUZZ_SESSION"])
_STATE_RULES = state_rules(_DOCUMENT)
_DONE = 'Value:\n\n    "[DONE]"'
_unstored = set()  # responses that are meant to be gone as soon as they end


@schemathesis.hook
def before_call(context, case, kwargs):
    """The last hook before the wire: `map_body` does not see every phase's bodies."""
    case.body = _CONFINEMENT.body(case.body, case.path)
    _CONFINEMENT.query(case.query)
    real = _REAL_IDS.get(case.operation.definition.raw["operationId"], {})
    for name, value in (case.path_parameters or {}).items():
        if value and name in real:  # no request of the fuzzer's makes these objects
            case.path_parameters[name] = real[name]
        elif value in _STAGED and case.method != "GET":  # it found one in a list
            case.path_parameters[name] = UNKNOWN_ID


@schemathesis.hook
def after_call(context, case, response):
    if isinstance(case.body, dict) and case.body.get("store") is False:
        _unstored.update(re.findall(r"resp_[0-9a-f]+", response.text))


@schemathesis.hook
def filter_failure(context, failure, case, response):
    """A request that fits the schema may be refused only by a rule that its operation lists."""
    definition = case.operation.definition.raw
    if isinstance(failure, RejectedPositiveData):
        return gist(response.json()["error"]) not in _STATE_RULES[definition["operationId"]]
    if isinstance(failure, AcceptedNegativeData):
        # Schemathesis 4.32 calls a case negative, and its data "positive" or "valid", when all
        # that it did was to omit an optional body or to upload a file in a sound form.
        is_json = response.request.body and case.media_type == "application/json"
        sound = "positive test case|- valid object|- object with only required properties"
        return bool(is_json) or not re.search(sound, failure.message)
    if isinstance(failure, ServerError) and definition["operationId"] == "agents_responses_compact":
        return "Qwen Code is not installed" not in response.text  # the stand-in is only a Codex
    if isinstance(failure, ServerError) and response.status_code == 502:  # a chat's turn failed
        return response.json()["error"]["code"] == "internal_error"
    if definition["operationId"] == "agents_chat_completions_create" and _DONE in failure.message:
        return False  # the one event that is no JSON, which a `contentSchema` cannot say
    if isinstance(failure, EnsureResourceAvailability):
        return case.path_parameters.get("response_id") not in _unstored
    return True
