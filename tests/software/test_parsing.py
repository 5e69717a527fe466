"""Whatever an archive's manifests hold, it is refused by name or stays inside its directory."""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import example, given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.workspaces import plugins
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
@given(skills=VALUES, servers=SERVERS | VALUES)
@example(skills=None, servers={"kit": {"command": "kit", "cwd": "skills/one"}})
def test_a_plugins_paths_lead_to_its_own_directories(skills, servers):
    files = {
        ".codex-plugin/plugin.json": json.dumps(
            {"name": "kit", "skills": skills, "mcpServers": servers}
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
