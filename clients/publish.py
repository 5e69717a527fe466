"""Writes what a team publishes: the spec, as the environment's switches leave it, and its page."""

import argparse
import base64
import json
from pathlib import Path

import jinja2
import yaml

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.server.document import effective_document
from agent_sandbox.server.pages import STATIC
from agent_sandbox.server.settings import load_settings


def publish(document: dict, directory: Path) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent))
    templates.policies["json.dumps_kwargs"] = {}  # sorting would reorder operations and fields
    templates.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    page = templates.get_template("reference.html").render(
        document=document, static=lambda name: (STATIC / name).read_text("utf-8")
    )
    files = {
        "openapi.json": json.dumps(document, indent=2, ensure_ascii=False) + "\n",
        "openapi.yaml": yaml.safe_dump(document, sort_keys=False, allow_unicode=True),
        "index.html": page,
    }
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text, "utf-8")
        print(f"Wrote {directory / name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    try:
        publish(effective_document(load_settings().switches), directory)
    except (ConfigError, OSError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
