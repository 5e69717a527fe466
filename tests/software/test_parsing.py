"""Whatever an archive's manifests hold, it is refused by name or stays inside its directory."""

import io
import json
import tracemalloc
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_BZIP2, ZIP_LZMA, ZipFile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.workspaces import plugins, skills
from agent_sandbox.runtime.workspaces.recipes import Plugin, PluginInfo
from tests.software.index import zipped
from tests.workspaces.calls import manifest

NAMES = st.sampled_from(["..", ".", "", "skills", "one", "${PLUGIN_ROOT}", ".mcp.json", "\0"])
PATHS = st.lists(NAMES, max_size=3).map("/".join)
VALUES = st.none() | st.integers() | PATHS | st.lists(PATHS, max_size=2)
SERVERS = st.dictionaries(
    st.sampled_from(["kit", "a b", "mcpServers"]),
    st.fixed_dictionaries({"command": st.just("kit")}, optional={"cwd": VALUES, "args": VALUES}),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(named=VALUES, servers=SERVERS | VALUES)
@example(named=None, servers={"kit": {"command": "kit", "cwd": "skills/one"}})
def test_a_plugins_paths_lead_to_its_own_directories(named, servers):
    files = {
        ".codex-plugin/plugin.json": json.dumps(
            {"name": "kit", "skills": named, "mcpServers": servers}
        ),
        "skills/one/SKILL.md": manifest("one"),
    }
    plugin = Plugin(param="", info=PluginInfo("kit", ""), archive=zipped(files))

    with TemporaryDirectory() as directory, suppress(Invalid):
        plugins.install(plugin, Path(directory).resolve(), 10_000)
        found = plugins.installed(Path(directory).resolve(), "kit")
        for path in (*found.skills, *filter(None, map(found.cwd_of, found.servers.values()))):
            assert path.is_dir()
            assert path.resolve().is_relative_to(found.root)


def described(method, padding, stated_size=None):
    with ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("SKILL.md", manifest("one"))
        archive.writestr("padding", padding)
        archive.getinfo("padding").file_size = stated_size or len(padding)
    return partial(skills.describe, buffer.getvalue(), 10_000, partial(Invalid, "refused"))


@pytest.mark.parametrize("method", [ZIP_BZIP2, ZIP_LZMA])
def test_the_rarer_kinds_of_compression_are_read(method):
    assert described(method, bytes(range(256)) * 30)().name == "one"


def test_an_entry_that_lies_about_its_size_is_not_unpacked():
    describe = described(ZIP_LZMA, bytes(24 << 20), stated_size=5000)

    tracemalloc.start()
    try:
        with pytest.raises(Invalid):
            describe()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < 20 << 20
