"""Run a turn of Qwen Code on a server that you have started: python hosted_qwen.py "Say hello" """

import os
import sys

from openai import OpenAI

client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1",
    api_key=os.environ.get("ABX_SERVER_TOKEN", "unused"),
)

with client.beta.agents.sessions.create(
    agent={"model": "qwen"}, input=sys.argv[1] if sys.argv[1:] else "Say hello", stream=True
) as stream:
    print(stream.get_final_result().output_text)
