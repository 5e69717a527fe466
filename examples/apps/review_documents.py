"""Review documents with sub-agents: python review_documents.py "Find risks" a.md b.md"""

import os
import sys
from pathlib import Path

from openai import OpenAI

client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1",
    api_key=os.environ.get("ABX_SERVER_TOKEN", "unused"),
)
model = os.environ.get("AGENT_MODEL", "codex")
task, *paths = sys.argv[1:]
agents = client.beta.agents

upload = agents.environments.files.prepare({f"/workspace/docs/{Path(p).name}": p for p in paths})
with agents.sessions.create(
    agent={
        "model": model,
        "instructions": "Give each file in docs/ to a sub-agent, then sum up what they found.",
        "multi_agent": {"enabled": True},
    },
    environment={"type": "openai_hosted", "files": upload.files},
    input=task,
    stream=True,
) as stream:
    result = stream.get_final_result()

subagents = agents.sessions.subagents
for subagent in subagents.list(result.session_id, order="asc"):
    items = subagents.items.list(subagent.id, session_id=result.session_id)
    print("-", next(item for item in items if item.type == "message").output_text)
print(result.output_text)
