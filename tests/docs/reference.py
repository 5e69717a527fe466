"""Fills the generated parts of docs/reference/ from the code and the spec: `make docs`."""

import argparse
import ast
import inspect
import re
import tomllib
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

import msgspec

from agent_sandbox.runtime.adapters.adapter import Ability
from agent_sandbox.runtime.adapters.catalog import _KINDS
from agent_sandbox.runtime.domain.config import MIB, Config, Feature
from agent_sandbox.server import cli
from agent_sandbox.server.document import source_document
from agent_sandbox.server.settings import _ALL, HttpConfig, variables
from tests.support.server import REPOSITORY

PAGES = sorted(REPOSITORY.glob("docs/reference/*.md"))
PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- /generated -->)", re.DOTALL)

# A setting goes in the first group whose pattern finds its variable.
_GROUPS = {
    "Limits": r"_MAX_",
    "Times": r"TIMEOUT|DELAY|KEEPALIVE|RETENTION",
    "Models": r"OPENAI|MODEL|BRIDGE|LOGIN",
    "Isolation": r"ISOLATION|NETWORK|ALLOW|_PATHS|PASSTHROUGH",
    "Access and logs": r"ABX_SERVER",
    "Agents and state": r"",
}
_SUMMARIES = tomllib.loads(Path(__file__).with_name("error_summaries.toml").read_text())


def filled(page):
    return PART.sub(lambda part: f"{part[1]}\n{PARTS[part[2]]()}\n\n{part[3]}", page.read_text())


def settings():
    groups = {name: [] for name in reversed(_GROUPS)}
    for struct in (Config, HttpConfig):
        names, meanings = variables(struct), _docstrings(struct)
        for field in msgspec.structs.fields(struct):
            if field.name in names:
                meaning = meanings[field.name]
                if get_origin(field.type) is Literal:
                    meaning += f" One of {_codes(get_args(field.type))}."
                variable = _codes(names[field.name], " or ")
                group = next(name for name, mark in _GROUPS.items() if re.search(mark, variable))
                groups[group].append((variable, _default(field), meaning))
    file = 'A JSON file with `{"default": "codex"}`. `ABX_AGENTS_DEFAULT` wins over it.'
    groups["Agents and state"].append(("`ABX_AGENTS_CONFIG`", "", file))
    return _sections(("Variable", "Default", "Meaning"), groups)


def features():
    meanings = _docstrings(Feature)
    rows = [(f"`{one}`", meanings[one.name], "yes" if one in _ALL else "no") for one in Feature]
    return _table(("Feature", "Adds", "In `all`"), rows)


def abilities():
    def support(kind, ability):
        if ability not in kind.capable_of:
            return "no"
        return f"with `{feature}`" if (feature := kind.capable_of[ability]) else "yes"

    rows = [(f"`{one}`", *(support(kind, one) for kind in _KINDS)) for one in Ability]
    return _table(("Ability", *(kind.title for kind in _KINDS)), rows)


def routes():
    document = source_document()
    groups = {tag["name"]: [] for tag in document["tags"]}
    for path, item in document["paths"].items():
        for method, operation in item.items():
            if "operationId" in operation:
                summary = operation["summary"] + " †" * ("x-extension" in operation)
                route = f"`{method.upper()} {re.sub(r'{[a-z_]+_id}', '{id}', path)}`"
                groups[operation["tags"][0]].append(
                    (route, summary, f"`{operation['operationId']}`")
                )
    return _sections(("Route", "Does", "Id"), groups)


def errors():
    document = source_document()
    statuses, causes = defaultdict(set), defaultdict(dict)
    for name in ("Refused", "Failed"):  # these give their causes in a table
        text = document["components"]["responses"][name]["description"]
        for codes, cause in re.findall(r"(?m)^\| \d[^|]*\|([^|]*)\| (.*) \|", text):
            for code in re.findall(r"`(.*?)`", codes):
                causes[code][cause] = None
    for rule in _objects_in(document):
        if {"code", "example"} <= rule.keys():
            statuses[rule["code"]].add(str(rule.get("status", 400)))
            if cause := rule.get("description") or rule.get("message"):
                causes[rule["code"]][cause] = None
    rows = []
    for code in sorted(statuses):
        text = _SUMMARIES.get(code) or " ".join(causes[code])
        rows.append((f"`{code}`", ", ".join(sorted(statuses[code])), text))
    return _table(("Code", "Status", "Cause"), rows)


def markers():
    codes = source_document()["components"]["schemas"]["Difference"]["oneOf"]
    return _table(("Code", "Meaning"), sorted((f"`{c['const']}`", c["description"]) for c in codes))


def metrics():
    """From the source, since a server shows a metric's labels only once it has a sample."""
    rows = []
    for file in REPOSITORY.glob("src/server/*.py"):
        for call in ast.walk(ast.parse(file.read_text())):
            match call:
                case ast.Call(args=[ast.Constant(str(name)), ast.Constant(meaning), *rest]) if (
                    name.startswith("abx_")
                ):
                    kind = re.search("counter|histogram|gauge", ast.unparse(call.func).lower())[0]
                    given = [*rest, *(keyword.value for keyword in call.keywords)]
                    labels = [e.value for arg in given if type(arg) is ast.List for e in arg.elts]
                    name += "_total" * (kind == "counter")
                    rows.append((f"`{name}`", kind, _codes(labels), meaning))
    return _table(("Metric", "Type", "Labels", "Meaning"), sorted(rows))


def commands():
    actions = cli._parser()._actions
    [choices] = [one.choices for one in actions if isinstance(one, argparse._SubParsersAction)]
    rows = []
    for name, parser in choices.items():
        rows.append((f"`{name}`", "", parser.description))
        for option in parser._actions[1:]:  # the first is --help
            value = "" if option.nargs == 0 else option.metavar or option.dest.upper()
            usage = " ".join([*option.option_strings, value]).strip()
            rows.append(("", f"`{usage}`", option.help % vars(option)))
    return _table(("Command", "Argument", "Meaning"), rows)


def targets():
    found = re.findall(r"(?m)^([a-z-]+):.*## (.*)", (REPOSITORY / "Makefile").read_text())
    return _table(("Command", "Does"), [(f"`make {name}`", text) for name, text in found])


PARTS = {
    part.__name__: part
    for part in (settings, features, abilities, routes, errors, markers, metrics, commands, targets)
}


def _docstrings(kind):
    """The string below each attribute of a class."""
    [definition] = ast.parse(inspect.getsource(kind)).body
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case (
                ast.AnnAssign(target=name) | ast.Assign(targets=[name]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name.id] = text
    return found


def _default(field):
    match field.default:
        case int(size) if field.name.endswith("_bytes"):
            unit = f"{size // MIB} MiB" if size < 1024 * MIB else f"{size // MIB // 1024} GiB"
            return f"{size} ({unit})"
        case int(number):
            return str(int(number))
        case float(number):
            return str(number)
        case str(text):
            return f"`{text}`"
    return ""


def _objects_in(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _objects_in(child)


def _codes(names, between=", "):
    return between.join(f"`{name}`" for name in names)


def _sections(header, groups):
    return "\n\n".join(f"## {name}\n\n{_table(header, rows)}" for name, rows in groups.items())


def _table(header, rows):
    def line(cells):
        return f"| {' | '.join(' '.join(cell.split()).replace('|', '&#124;') for cell in cells)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page))
