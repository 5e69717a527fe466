"""The file names and variables of a real checkout, which only a hosted environment takes.

Without `hosted_environments` the spec refuses them everywhere. With it the request alone cannot
decide, because a template or an id does not say whose directory it is.
"""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paths import is_control_directory
from agent_sandbox.runtime.workspaces.recipes import NewFile, refusal

_CONTROL_FILE = re.compile(
    r"\.mcp\.json|AGENTS(\.override)?\.md|QWEN(\.local)?\.md|\.((ba|z|k|c|tc|mk)?shrc|z?profile"
    r"|bash_(profile|login|logout|aliases)|z?log(in|out)|zshenv|envrc)",
    re.IGNORECASE,
)
_TOOL_VARIABLE = re.compile(r"GIT_\w*|NODE_(OPTIONS|PATH)|PYTHONPATH", re.IGNORECASE)
_ONLY_HOSTED = "so only an openai_hosted environment takes it."


def admitted(files: Sequence[NewFile], *, hosted: bool) -> tuple[NewFile, ...]:
    """The files as they are to be written. No SDK sends a mode, so a hosted script gets one."""
    for file in () if hosted else files:
        if any(is_control_directory(name) or _CONTROL_FILE.fullmatch(name) for name in file.parts):
            message = f"A file at that path would change what the next turn runs, {_ONLY_HOSTED}"
            raise refusal("agents.path_refused", message, file, "path")
    return tuple(replace(file, detect_script=hosted) for file in files)


def check_variables(names: Iterable[str], *, hosted: bool) -> None:
    for name in () if hosted else names:
        if _TOOL_VARIABLE.fullmatch(name):
            message = f"The variable would change what git or an interpreter runs, {_ONLY_HOSTED}"
            raise Invalid("agents.env_refused", message, f"environment.env.{name}")
