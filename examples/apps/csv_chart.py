"""Chart a CSV in a sandbox that cannot send it out: python csv_chart.py sales.csv "By region" """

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
        "instructions": "Chart data.csv with pygal, which is installed, as outputs/chart.svg.",
    },
    environment={
        "type": "openai_hosted",
        "files": upload.files,
        # Installed once, before the network is narrowed. Later runs start at once.
        "packages": {"python": ["pygal"]},
        "network": {"access": "restricted", "allowed_domains": ["www.pygal.org"]},
    },
    input=task,
    stream=True,
) as stream:
    result = stream.get_final_result()

agents.sessions.artifacts.for_result(result).download(
    "/workspace/outputs/chart.svg", to="chart.svg"
)
print(result.output_text, "Saved as chart.svg.", sep="\n")
