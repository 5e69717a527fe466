"""Correct an agent as it works: python correct_midturn.py "Write a sorter" "In Go, please" """

import os
import sys

from openai import OpenAI

client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1",
    api_key=os.environ.get("ABX_SERVER_TOKEN", "unused"),
)
model = os.environ.get("AGENT_MODEL", "codex")
task, correction = sys.argv[1:]
sessions = client.beta.agents.sessions

with sessions.create(
    agent={"model": model}, environment={"type": "openai_hosted"}, input=task, stream=True
) as stream:
    corrected = False
    for event in stream:
        if event.type == "agent.session.turn.output_text.done":
            print(event.text)
        started = event.type == "agent.session.turn.item.added"
        if started and event.item.type == "command_execution" and not corrected:
            message = {"role": "user", "content": [{"type": "input_text", "text": correction}]}
            sessions.events.create(
                event.session_id,
                events=[{"type": "agent.session.input.message", "input": [message]}],
            )
            corrected = True
