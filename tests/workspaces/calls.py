"""Short forms of the calls that these tests make again and again."""

import io
import zipfile
from base64 import b64encode

import openai
import pytest

from tests.support.server import eventually


def inline(path, data=b"x"):
    return {"type": "inline", "path": path, "data": b64encode(data).decode()}


def bound(directory, **fields):
    return {"type": "self_hosted", "workspace_directory": str(directory), **fields}


def hosted(**fields):
    return {"type": "openai_hosted", **fields}


def create(client, environment, **options):
    return client.beta.agents.environments.create(environment=environment, **options)


def start(client, environment=None, cli="codex"):
    return client.beta.agents.sessions.create(agent={"model": cli}, environment=environment)


def turn(client, session, prompt):
    with client.beta.agents.sessions.stream(session.id, input=prompt) as stream:
        return stream.get_final_result()


def failed_turn(client, session, prompt):
    with client.beta.agents.sessions.stream(session.id, input=prompt) as stream:
        [failure] = [event for event in stream if event.type == "agent.session.turn.failed"]
    return failure.turn.error


def settled(client, id):
    """The environment, once its setup has ended."""

    def probe():
        environment = client.beta.agents.environments.retrieve(id)
        return environment.status != "pending" and environment

    return eventually(probe, "the setup to end")


def refused(call, *args, **kwargs):
    """The status, code and param of the refusal that a call must meet."""
    with pytest.raises(openai.APIStatusError) as caught:
        call(*args, **kwargs)
    error = caught.value
    assert error.response.headers["x-should-retry"] == "false"
    return error.status_code, error.code, error.param


def differences(thing):
    return thing.model_extra["x_agent_sandbox"]["differences"]


def names_in(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*"))


def fresh_directory(server, id):
    [directory] = server.state_dir.glob(f"workspaces/*/{id}")
    return directory


def state_holds(server, text):
    """Whether the database, an upload or a template has this text in the clear."""
    for pattern in ("files/*", "templates/*"):
        for path in server.state_dir.glob(pattern):
            if text.encode() in path.read_bytes():
                return True
    return text.encode() in server.stored


def manifest(name):
    return f"---\nname: {name}\ndescription: Does a thing.\n---\nFollow these steps.\n"


def skill(name, members):
    """An inline skill. `members` maps a name, or a `ZipInfo`, to its content."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    data = b64encode(buffer.getvalue()).decode()
    source = {"type": "base64", "media_type": "application/zip", "data": data}
    return {"type": "inline", "name": name, "description": "Does a thing.", "source": source}
