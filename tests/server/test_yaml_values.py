"""The server's own reading of YAML gives what PyYAML's gives."""

import pytest
import yaml

from agent_sandbox.server import yaml_values
from tests.support.server import REPOSITORY


def test_the_spec_reads_the_same():
    text = (REPOSITORY / "openapi" / "agents.yaml").read_bytes()

    assert repr(yaml_values.load(text)) == repr(yaml.load(text, yaml.CSafeLoader))


def test_an_alias_is_refused():
    with pytest.raises(yaml.YAMLError, match="Write the value out"):
        yaml_values.load(b"a: &one 1\nb: *one")
