"""The caller's functions, as the MCP server that the CLIs see."""

import re

from tests.gateway.turns import PNG
from tests.support.model import Function, Run
from tests.support.sessions import Session, both_clis

CAMERA = {"type": "function", "name": "camera", "description": "Takes a photo.", "parameters": {}}


def answer(session, call, **result):
    kind = "agent.session.input.tool_result"
    session.send({"type": kind, "turn_id": call.turn_id, "call_id": call.call_id, **result})


@both_clis
def test_an_image_a_file_and_an_error_from_a_function_reach_the_model(full_server, model, cli):
    prompt = model.script(Function("camera"), Function("camera"))
    session = Session(full_server, cli, agent={"tools": [CAMERA]}, input=prompt)
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"}
    notes = {"type": "input_file", "filename": "notes.txt", "file_data": "ZGFyaw=="}
    results = [
        {"success": False, "error": "Lens cap on.", "output": "Exposed for 3 s."},
        {"success": True, "output": [image, notes]},
    ]
    for count, result in enumerate(results, 1):
        (call,) = session.until("requires_action", count).session.required_actions
        answer(session, call, **result)
    assert session.turns()[0].status == "completed"
    *_, last = (request for request in model.requests() if prompt in request.text)
    assert len(last.images) == 1
    assert all(text in last.text for text in ("Lens cap on.", "Exposed for 3 s."))
    saved = re.search(r"saved at (\S+notes.txt)", last.text)[1]
    session.ask(model.script(Run(f"cat {saved}")))
    assert [item.output for item in session.items() if item.type == "command_execution"] == ["dark"]
