"""What a caller wants put into an environment, directly or by a template."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.network import NetworkPolicy
from agent_sandbox.runtime.domain.packages import NO_PACKAGES, Packages
from agent_sandbox.runtime.domain.paths import MAX_DEPTH, Parts
from agent_sandbox.runtime.domain.record import Sealed
from agent_sandbox.runtime.domain.sizes import Size

_MAX_NAME_BYTES = 255


class NewFile(Struct, frozen=True, kw_only=True):
    param: str  # where it stood in its request, such as `files[2].`, for refusals
    parts: Parts
    data: bytes = b""
    file_id: str | None = None  # an upload, whose bytes take the place of `data`
    executable: bool | None = None
    detect_script: bool = False  # unless `executable` is given, a leading `#!` decides


class FileInfo(Struct, frozen=True, kw_only=True):
    """What can be told of a file whose content is never returned."""

    id: str
    parts: Parts
    size_bytes: int
    file_id: str | None


class SkillInfo(Struct, frozen=True):
    name: str
    description: str
    skill_id: str | None = None  # with `version`, if it came from the registry
    version: str | None = None


class Skill(Struct, frozen=True, kw_only=True):
    param: str
    info: SkillInfo
    archive: bytes


class SkillReference(Struct, frozen=True, kw_only=True):
    param: str
    skill_id: str
    version: str | None  # a number or `latest`; None is the default version


class PluginInfo(Struct, frozen=True):
    name: str
    description: str


class Plugin(Struct, frozen=True, kw_only=True):
    param: str
    info: PluginInfo
    archive: bytes


class SetupCommand(Struct, frozen=True):
    command: Sealed
    cwd: Parts


class Recipe(Struct, frozen=True, kw_only=True):
    env: dict[str, Sealed] = {}
    files: tuple[NewFile, ...] = ()
    skills: tuple[Skill, ...] = ()
    skill_references: tuple[SkillReference, ...] = ()  # resolve them before `over`
    plugins: tuple[Plugin, ...] = ()
    packages: Packages = NO_PACKAGES
    setup_commands: tuple[SetupCommand, ...] = ()
    capability_directories: tuple[Parts, ...] = ()
    build_once: bool = False
    version: str = ""  # of the template that it was read from
    base: "Recipe | None" = None  # the template that it lies over, if that is built once
    container_size: Size | None = None
    network: NetworkPolicy | None = None

    def over(self, base: "Recipe") -> "Recipe":
        """Add this to a template's recipe, replacing what has the same name or path."""
        paths = {file.parts for file in self.files}
        names = {skill.info.name for skill in self.skills}
        plugins = {plugin.info.name for plugin in self.plugins}
        directories = base.capability_directories + self.capability_directories
        return Recipe(
            env=base.env | self.env,
            network=self.network or base.network,
            files=(*(file for file in base.files if file.parts not in paths), *self.files),
            skills=(*(one for one in base.skills if one.info.name not in names), *self.skills),
            plugins=(*(one for one in base.plugins if one.info.name not in plugins), *self.plugins),
            packages=self.packages.over(base.packages),
            setup_commands=base.setup_commands + self.setup_commands,
            capability_directories=tuple(dict.fromkeys(directories)),
            base=base if base.build_once and base.setup_commands else None,
            container_size=self.container_size or base.container_size,
        )


def refusal(code: str, message: str, entry: NewFile | Skill | Plugin, field: str) -> Invalid:
    """Blames a field of the entry, or the template's id if that is what brought the entry in."""
    return Invalid(code, message, entry.param + field if _is_prefix(entry.param) else entry.param)


def _is_prefix(param: str) -> bool:
    return not param or param.endswith(".")


def check_paths(files: Sequence[NewFile]) -> None:
    """Refuse files that no directory could hold side by side."""
    seen: dict[Parts, NewFile] = {}
    directories: set[Parts] = set()
    for file in files:
        longest = max(len(name.encode()) for name in file.parts)
        if len(file.parts) > MAX_DEPTH or longest > _MAX_NAME_BYTES:
            message = f"A path has at most {MAX_DEPTH} names of {_MAX_NAME_BYTES} bytes each."
            raise refusal("agents.path_refused", message, file, "path")
        above = {file.parts[:depth] for depth in range(1, len(file.parts))}
        twin = seen.setdefault(file.parts, file)
        differs = replace(twin, param=file.param) != file
        if differs or file.parts in directories or not above.isdisjoint(seen):
            message = "An earlier file of this request or its template is in the way of this one."
            raise refusal("agents.file_exists", message, file, "path")
        directories |= above
