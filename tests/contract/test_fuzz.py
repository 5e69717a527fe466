"""The short form of `make fuzz`: fewer examples, and not every boundary value."""

import re
from contextlib import ExitStack
from functools import cache

import pytest

from agent_sandbox.server.document import source_document
from tests.contract.fuzz import FEATURES, RESOURCES, WALKED, target
from tests.contract.rules import operations_of

EXAMPLES, SEED = 8, 1
LINKED = ["sessions", "definitions", "environments", "responses"]
OTHERS = [name for name in RESOURCES if name not in LINKED]
# Schemathesis takes seconds to start, so the resources whose links it does not follow share runs.
RUNS = [*([name] for name in LINKED), *(OTHERS[start::3] for start in range(3))]


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(target(tmp_path_factory.mktemp("fuzz"), name)))


@pytest.fixture
def throwaway(targets, features):
    earlier = len(targets(features).faults_logged())
    yield targets(features)
    assert targets(features).faults_logged()[earlier:] == []


def test_each_operation_is_fuzzed_with_exactly_one_resource():
    for id in operations_of(source_document()):
        assert sum(bool(re.match(pattern, id)) for pattern in RESOURCES.values()) == 1, id


@pytest.mark.parametrize("resources", RUNS, ids="+".join)
@pytest.mark.parametrize("features", FEATURES)
def test_schemathesis_finds_nothing(throwaway, resources):
    phases = "examples,fuzzing,stateful" if resources[0] in LINKED else "examples,fuzzing"
    options = "--phases", phases, "--max-examples", EXAMPLES, "--seed", SEED

    run = throwaway.fuzz(resources, *options, capture_output=True)

    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("resource", WALKED)
@pytest.mark.parametrize("features", ["all"])
def test_a_walk_over_real_objects_finds_nothing(throwaway, resource):
    throwaway.walk(resource, EXAMPLES, SEED)
