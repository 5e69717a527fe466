import openai
import pydantic
import pytest

from tests.support.mcp import McpServer
from tests.support.model import Say
from tests.support.sessions import Session, both_clis


class Verdict(pydantic.BaseModel):
    passed: bool


def typed(schema):
    return {"text": {"format": {"type": "json_schema", "schema": schema}}}


@both_clis
def test_only_an_answer_that_fits_the_schema_completes(full_server, model, cli, monkeypatch):
    session = Session(full_server, cli, agent=typed(Verdict.model_json_schema()))

    for answer in ('{"passed": true}', '{"passed": "yes"}', "It passed."):
        monkeypatch.setattr(model, "default", Say(answer))  # also when asked to mend it
        session.send("Did it pass?")
        fitting, *misfits = session.turns()

    assert fitting.status == "completed"
    assert "`type` at $.passed" in misfits[0].error.message
    assert "not JSON" in misfits[1].error.message


def test_a_remote_reference_is_refused_and_never_fetched(full_server):
    with McpServer() as listener, pytest.raises(openai.BadRequestError) as refusal:
        Session(full_server, agent=typed({"properties": {"a": {"$ref": listener.url}}}))

    assert refusal.value.param == "agent.text.format.schema"
    assert listener.requests == []


def test_a_pattern_that_cannot_be_checked_is_refused_with_the_reason(full_server):
    with pytest.raises(openai.BadRequestError, match="Python's `re`"):
        Session(full_server, agent=typed({"type": "string", "pattern": r"^\p{L}+$"}))
