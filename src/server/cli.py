"""The command line. A command imports what it needs, so that `--help` answers at once."""

import argparse
import gc
import sys
from collections.abc import Sequence
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.server.ages import AGE, parse_age

# With the usual 700, the imports at start-up, or thousands of streams that wake at once, set off
# one garbage collection after another.
_OBJECTS_PER_COLLECTION = 20_000

_COMMANDS = {
    "serve": "serve the API (what runs when no command is given)",
    "run": "have an agent do one task in the current directory",
    "check-config": "try the server's start with these settings, without serving",
    "doctor": "check all that a turn needs, and say how to mend what is wrong",
    "backup": "copy the state directory, also while a server uses it",
    "prune": "delete sessions and responses that have long been unused",
    "vacuum": "rewrite the database, so that nothing deleted is left in it; stop the server first",
    "migrate-to": "move the records from SQLite to PostgreSQL; stop the server first",
}


def main(arguments: Sequence[str] = sys.argv[1:]) -> int:
    if not arguments or (
        arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")
    ):
        arguments = ["serve", *arguments]
    options = _parser().parse_args(arguments)
    if options.command == "run":
        from agent_sandbox.server.run.command import Run

        return Run(options).main()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        return _run(options)
    except ConfigError as error:
        print(f"agent-sandbox: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _run(options: argparse.Namespace) -> int:
    import uvloop

    from agent_sandbox.server.document import endpoint_groups
    from agent_sandbox.server.settings import load_settings

    settings = load_settings(policy_file=options.policy)
    settings.policy.check_endpoints(endpoint_groups())
    match options.command:
        case "serve":
            from agent_sandbox.server.serving import serve

            uvloop.run(serve(settings, options.host, options.port))
        case "backup":
            from agent_sandbox.server.backup import back_up

            uvloop.run(back_up(settings.config, options.directory))
            print(f"Copied {settings.config.state_dir} to {options.directory}.")
        case "prune":
            from agent_sandbox.server.prune import preview, prune

            pruning = preview if options.dry_run else prune
            print(uvloop.run(pruning(settings.config, options.older_than)))
        case "vacuum":
            from agent_sandbox.server.maintenance import vacuum

            uvloop.run(vacuum(settings.config))
            print("Rewrote the database.")
        case "migrate-to":
            from agent_sandbox.server.maintenance import migrate_to

            uvloop.run(migrate_to(settings.config, options.url))
            print("Moved the records. Start the server with that URL in ABX_AGENTS_DATABASE_URL.")
        case _:
            from agent_sandbox.server.doctor import check_config, examine, report

            examination = examine if options.command == "doctor" else check_config
            return report(uvloop.run(examination(settings)))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="agent-sandbox",
        description="A self-hosted OpenAI Agents and Responses API, run by Codex and Qwen Code.",
        epilog="Settings come from the environment, and docs/reference/settings.md lists them. "
        "To start: ABX_SERVER_ENABLED_GROUPS=agents OPENAI_API_KEY=... agent-sandbox",
    )
    parser.add_argument(
        "--version", action="version", version=f"%(prog)s {version('agent-sandbox-server')}"
    )
    parser.set_defaults(policy=None)
    choices = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    commands = {
        name: choices.add_parser(name, help=text, description=text)
        for name, text in _COMMANDS.items()
    }
    serve = commands["serve"].add_argument
    serve("--host", default="127.0.0.1", help="default %(default)s; beyond loopback needs a token")
    serve("--port", default=9000, type=_port, help="default %(default)s; 0 takes a free one")
    run = commands["run"].add_argument
    run("task", nargs="?", help="what to do; text that is piped in is added to it")
    run("--resume", action="store_true", help="go on with this directory's latest session")
    run("--session", metavar="ID", help="go on with that one of its sessions")
    run("--json", action="store_true", help="print each event as a line of JSON, then a result")
    run("--model", help="a model's id, or codex or qwen for that CLI with its default model")
    run("--adapter", metavar="CLI", help="codex or qwen")
    run("--url", help="a server; by default this machine's, or else one is started for the task")
    for name in ("serve", "check-config", "doctor"):
        commands[name].add_argument("--policy", type=Path, metavar="FILE", help="an access policy")
    commands["backup"].add_argument("directory", type=Path, help="where to; it must not exist yet")
    prune = commands["prune"].add_argument
    prune("--older-than", required=True, type=_age, metavar="AGE", help="such as 30d, 12h or 8w")
    prune("--dry-run", action="store_true", help="only count them; works beside a running server")
    commands["migrate-to"].add_argument("url", help="an empty database, as postgresql://...")
    return parser


def _age(text: str) -> timedelta:
    if age := parse_age(text):
        return age
    raise argparse.ArgumentTypeError(f"an age is {AGE}")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)
