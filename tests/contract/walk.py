"""A seeded walk over one resource's operations, which knows what exists.

Schemathesis writes the bodies and queries. Its own stateful phase seldom gets past a creation that
has rules of its own, so the walk picks the objects, and fails unless every operation succeeds.
"""

import random
from collections import defaultdict
from functools import cache

import hypothesis
import schemathesis

from agent_sandbox.server.document import followed
from tests.contract.confinement import fits
from tests.contract.rules import gist, objects_in, state_rules

_STEPS_PER_EXAMPLE = 3
_MOST_EXTRA_STEPS = 3000
# These follow the clock or a turn.
_MOVING = {"status", "next_run_at", "started_at", "completed_at", "session_id", "turn_id", "error"}


class Walk:
    def __init__(self, server, operations, confinement, examples, seed):
        document, loaded = _loaded(server)
        self._http, self._confinement, self._operations = server.http, confinement, operations
        self._random = random.Random(seed)
        self._steps = _STEPS_PER_EXAMPLE * examples * len(operations)
        self._rules = state_rules(document)
        self._readable = {one.path for one in operations if one.method == "GET"}
        self._cases = {
            one.id: _generated(loaded[one.path][one.method], examples, seed) for one in operations
        }
        self._fits = {
            one.id: fits(_body_schema(one), document)
            for one in operations
            if one.example_body is not None
        }
        self._known = defaultdict(list, {"": [""]})  # URLs, by the path that they fill in
        self._deleted = set()
        self._unproven = {one.id for one in operations}

    def add(self, path, ids):
        """An object that the walk cannot make."""
        self._known[path].append(path.format(**ids))
        return path

    def run(self):
        for step in range(self._steps + _MOST_EXTRA_STEPS):
            if step >= self._steps and not self._unproven:
                break
            self._step(self._random.choice(self._operations))
        assert not self._unproven, f"These never succeeded: {sorted(self._unproven)}"
        for path in self._readable & self._known.keys():
            for url in filter(self._is_gone, self._known[path]):
                assert self._http.get(url).status_code == 404, f"{url} outlived a deletion."

    def _step(self, operation):
        owner = operation.path[: operation.path.rfind("}") + 1]
        living = [url for url in self._known[owner] if not self._is_gone(url)]
        choices = self._known[owner] if self._chance(0.15) else living[-4:]
        # The last of a kind stays, since some kinds cannot be made again.
        if not choices or (operation.method == "DELETE" and len(living) < 2):
            return
        subject = self._random.choice(choices)
        url = subject + operation.path.removeprefix(owner)
        before = self._read(owner, subject)
        query, body = self._request(operation, before)
        is_sound = body is None or self._fits[operation.id](body)

        response = self._http.request(operation.method, url, params=query, json=body)

        told = f"{operation.method} {url} {query} {body!s:.2000}\ngot {response.text:.2000}"
        assert response.status_code < 500, told
        if self._is_gone(subject):
            assert response.status_code in (400, 404), f"It was deleted: {told}"
        elif response.is_error:
            error = response.json()["error"]
            assert (response.status_code, error["param"]) != (404, None), f"It exists: {told}"
            assert not is_sound or gist(error) in self._rules[operation.id], f"No rule: {told}"
            assert self._read(owner, subject) == before, f"A refusal changed it: {told}"
        else:
            assert is_sound, f"It breaks the schema: {told}"
            self._unproven.discard(operation.id)
            if operation.method == "DELETE":
                self._deleted.add(url)
                skill, is_version, _ = url.partition("/versions/")
                if is_version and self._http.get(f"{skill}/versions").status_code == 404:
                    assert sum(one.startswith(skill) for one in living) == 1, told
                    self._deleted.add(skill)  # it goes with its last version
            elif response.headers.get("content-type") == "application/json":
                self._learn(operation, url, subject, query, response.json(), told)

    def _request(self, operation, current):
        """The spec's example, a generated request, or one laid over the other."""
        case, dice = self._random.choice(self._cases[operation.id]), self._random.random()
        query = dict(case.query or {}) if dice < 0.5 else operation.example_query
        body = operation.example_body
        if body is not None and isinstance(case.body, dict) and dice < 0.7:
            fields = [field for field in case.body.items() if self._chance(0.5)]
            body = case.body if dice < 0.35 else body | dict(fields)
        body = self._confinement.body(body, operation.path)
        for fields in (query, body or {}):
            if "expected_revision" in fields and current and self._chance(0.8):
                fields["expected_revision"] = current["revision"]
        return self._confinement.query(query), body

    def _learn(self, operation, url, subject, query, answer, told):
        member = next((path for path in self._readable if _is_member(path, operation.path)), None)
        entries = answer.get("data", [answer]) if member else []
        urls = [f"{url}/{entry['id']}" for entry in entries]
        assert not any(map(self._is_gone, urls)), f"It holds what was deleted: {told}"
        self._known[member] += [one for one in urls if one not in self._known[member]]
        if operation.method != "GET":
            for one, entry in zip(urls, entries, strict=True):
                self._check_stored(member, one, entry, told)
            if subject.endswith(f"/{answer.get('id')}"):
                owner = operation.path[: operation.path.rfind("}") + 1]
                self._check_stored(owner, subject, answer, told)
        elif member and not query and not answer["has_more"]:
            inside = {one for one in self._known[member] if one.startswith(f"{url}/")}
            missing = {one for one in inside if not self._is_gone(one)} - set(urls)
            assert not missing, f"It lacks {missing}: {told}"

    def _check_stored(self, path, url, answer, told):
        """An answer may have more, such as a secret that is shown once."""
        stored = self._read(path, url)
        assert stored and stored.items() <= answer.items(), f"Stored as {stored}: {told}"

    def _read(self, path, url):
        if path not in self._readable or (response := self._http.get(url)).is_error:
            return None
        return {name: value for name, value in response.json().items() if name not in _MOVING}

    def _is_gone(self, url):
        return any(f"{url}/".startswith(f"{deleted}/") for deleted in self._deleted)

    def _chance(self, probability):
        return self._random.random() < probability


def _is_member(path, collection):
    parent, _, name = path.rpartition("/")
    return parent == collection and name.startswith("{")


def _body_schema(operation):
    body = followed(operation.definition["requestBody"], operation.document)
    return body["content"]["application/json"]["schema"]


@cache
def _loaded(server):
    """The walk sends only JSON."""
    document = server.document
    for node in list(objects_in(document)):
        node.pop("multipart/form-data", None)
    return document, schemathesis.openapi.from_dict(document)


def _generated(operation, count, seed):
    cases = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy())
    def collect(case):
        cases.append(case)

    collect()
    return cases
