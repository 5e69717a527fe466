"""Get a typed verdict from both APIs: python typed_verdict.py "Is it safe to drop this table?" """

import os
import sys

from openai import OpenAI
from pydantic import BaseModel

client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1",
    api_key=os.environ.get("ABX_SERVER_TOKEN", "unused"),
)
model = os.environ.get("AGENT_MODEL", "codex")
question = sys.argv[1]


class Verdict(BaseModel):
    approved: bool
    reason: str


with client.beta.agents.sessions.create(
    agent={"model": model},
    environment={"type": "none"},
    input=question,
    output_type=Verdict,
    stream=True,
) as stream:
    print("Agents API:", repr(stream.get_final_result().output_parsed))

response = client.responses.parse(model=model, input=question, text_format=Verdict)
print("Responses API:", repr(response.output_parsed))
