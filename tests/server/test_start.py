"""What a server loads before it needs it, every server pays for in memory and at each start."""

import subprocess
import sys

ON_DEMAND = {
    *("alembic", "asyncpg", "genai_prices", "httpx", "jinja2", "jsonschema_rs", "opentelemetry"),
    *("requests", "sqlalchemy.dialects.postgresql", "werkzeug"),
}


def test_heavy_libraries_are_loaded_only_on_demand():
    program = "import sys, agent_sandbox.server.serving; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert not ON_DEMAND.intersection(loaded)
