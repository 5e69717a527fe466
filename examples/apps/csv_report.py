"""Upload a CSV and download a report on it: python csv_report.py sales.csv "Total by region" """

import os
import sys

from openai import OpenAI

client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1",
    api_key=os.environ.get("ABX_SERVER_TOKEN", "unused"),
)
model = os.environ.get("AGENT_MODEL", "codex")
path, task = sys.argv[1:]
agents = client.beta.agents

upload = agents.environments.files.prepare({"/workspace/data.csv": path})
with agents.sessions.create(
    agent={
        "model": model,
        "instructions": "Analyse data.csv with a script that writes outputs/report.md.",
    },
    environment={"type": "openai_hosted", "files": upload.files},
    input=task,
    stream=True,
) as stream:
    result = stream.get_final_result()

agents.sessions.artifacts.for_result(result).download(
    "/workspace/outputs/report.md", to="report.md"
)
print(result.output_text, "Saved as report.md.", sep="\n")
