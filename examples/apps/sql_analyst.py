"""Answer a question over a SQLite file: python sql_analyst.py shop.db "Who spent most?" """

import json
import os
import sqlite3
import sys
from pathlib import Path

from openai import OpenAI
from openai.lib.beta.agents import function_tool

client = OpenAI(
    base_url=os.environ.get("ABX_SERVER_URL", "http://127.0.0.1:9000") + "/v1",
    api_key=os.environ.get("ABX_SERVER_TOKEN", "unused"),
)
model = os.environ.get("AGENT_MODEL", "codex")
path, question = sys.argv[1:]
database = sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro", uri=True)
database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)


@function_tool
def query(sql: str) -> str:
    """Run one read-only SQLite statement and return up to 100 rows. See sqlite_schema first."""
    return json.dumps(database.execute(sql).fetchmany(100), default=str)


with client.beta.agents.sessions.create(
    agent={"model": model, "tools": [query.definition]},
    environment={"type": "none"},  # no shell: the function is its only way to the data
    input=question,
    stream=True,
    tool_handlers={query.name: query},
) as stream:
    print(stream.get_final_result().output_text)
