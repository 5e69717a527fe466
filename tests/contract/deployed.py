"""Check a running server against the contract that it serves, and change nothing on it.

It sends reads, and the examples of the rules that the request alone decides. Ids in those name
nothing. The token comes from ABX_SERVER_TOKEN.
"""

import argparse
import os
import sys

import httpx2
import pytest

from tests.contract.rules import UNKNOWN_ID, operations_of, refusal_in, rules_of
from tests.support.conformance import CheckedTransport, Conformance

_CLOSED = {"endpoint_disabled", "missing_scope"}
_URLS = {"mcp_url": "https://mcp.example.invalid/", "http_url": "http://hooks.example.invalid/"}


class Closed(Exception):
    """The server's policy keeps this caller from the operation."""


def nothing(name):
    return _URLS.get(name, UNKNOWN_ID)


def checks(http, document, switches):
    """Pairs of a name and a function that gives a fault or `None`."""

    def sent(response):
        if refusal_in(response)[1] in _CLOSED:
            raise Closed
        return response

    def read(operation):
        response = sent(http.request(**operation.request({}, nothing)))
        if response.is_success or (operation.id, refusal_in(response)) in switched_off:
            return None
        return f"{operation.id} got {response.text[:300]}"

    switched_off = {
        (rule.operation.id, rule.refusal)
        for rule in rules_of(document)
        if rule.lifted_by and rule.applies(switches)
    }

    for operation in operations_of(document).values():
        has_answer = "200" in operation.definition["responses"]
        if operation.method == "GET" and has_answer and not operation.path_names:
            yield operation.id, lambda operation=operation: read(operation)
    for rule in rules_of(document):
        example = rule.definition["example"]
        reads_nothing = rule.operation.method == "GET" and example.get("unknown_id")
        if rule.applies(switches) and (reads_nothing or not rule.needs_state):
            yield str(rule), lambda rule=rule: rule.breach(sent(rule.send(http, nothing)))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.contract.deployed", description=__doc__)
    parser.add_argument("url", help="such as http://127.0.0.1:9000")
    token = os.environ.get("ABX_SERVER_TOKEN")
    options = {
        "base_url": parser.parse_args().url.rstrip("/").removesuffix("/v1"),
        "headers": {"X-Access-Token": token} if token else {},
        "timeout": 30,
        "trust_env": False,
    }
    try:
        with httpx2.Client(**options) as http:
            document = http.get("/openapi.json").raise_for_status().json()
            features = http.get("/capabilities").raise_for_status().json()["features"]
    except httpx2.HTTPError as error:
        sys.exit(f"Cannot read the server's contract. Check the URL and ABX_SERVER_TOKEN.\n{error}")

    passed, closed, faults = 0, 0, []
    with httpx2.Client(**options, transport=CheckedTransport(Conformance(document))) as http:
        for name, check in checks(http, document, features):
            try:
                fault = check()
            except Closed:
                closed += 1
                continue
            except (pytest.fail.Exception, httpx2.HTTPError) as error:
                fault = f"{name}: {error}"
            faults += [fault] if fault else []
            passed += not fault
    print(*faults, f"{passed} passed, {len(faults)} failed, {closed} closed by policy", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
