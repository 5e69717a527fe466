"""Types generated from the spec."""

import shutil

from tests.clients.node import CLIENTS, TOOLS, output_of
from tests.support.server import REPOSITORY


def test_generated_types_take_a_sound_client_and_refuse_mistakes(tmp_path):
    spec = REPOSITORY / "openapi" / "agents.yaml"
    shutil.copy(CLIENTS / "typed.ts", tmp_path)
    output_of(TOOLS / "openapi-typescript", spec, "--output", "api.ts", cwd=tmp_path)

    options = ["--strict", "--noEmit", "--module", "nodenext", "--lib", "es2022"]
    assert output_of(TOOLS / "tsc", *options, "typed.ts", cwd=tmp_path) == ""
