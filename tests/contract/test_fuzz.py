"""The short form of `make fuzz`: fewer examples, and no walk over every boundary value."""

import re
from itertools import product

import pytest

from agent_sandbox.server.document import source_document
from tests.contract.fuzz import FEATURES, RESOURCES, faults_logged, fuzz, target
from tests.contract.rules import operations_of

SHORT = "--phases", "examples,fuzzing,stateful", "--max-examples", 8, "--seed", 1


@pytest.fixture(scope="module")
def throwaway(request, tmp_path_factory):
    with target(tmp_path_factory.mktemp("fuzz"), request.param) as server:
        yield server


def test_each_operation_is_fuzzed_with_exactly_one_resource():
    for id in operations_of(source_document()):
        assert sum(bool(re.match(pattern, id)) for pattern in RESOURCES.values()) == 1, id


@pytest.mark.parametrize(
    ("throwaway", "resource"),
    list(product(FEATURES, RESOURCES)),
    indirect=["throwaway"],
    scope="module",
)
def test_schemathesis_finds_nothing(throwaway, resource):
    earlier = len(faults_logged(throwaway))

    run = fuzz(throwaway, resource, *SHORT, capture_output=True)

    assert run.returncode == 0, run.stdout + run.stderr
    assert faults_logged(throwaway)[earlier:] == []
