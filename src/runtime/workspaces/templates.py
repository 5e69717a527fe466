"""Saved recipes for environments."""

import asyncio
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from msgspec import msgpack
from msgspec.structs import replace

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.syncing import write_synced
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.network import UNRESTRICTED, NetworkPolicy
from agent_sandbox.runtime.domain.packages import NO_PACKAGES, Packages
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.paths import Parts
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.domain.sizes import Size
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.store import StorageError, Store, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.workspaces.plugins import check_plugins
from agent_sandbox.runtime.workspaces.recipes import (
    FileInfo,
    PluginInfo,
    Recipe,
    SkillInfo,
    SkillReference,
    check_paths,
)
from agent_sandbox.runtime.workspaces.skills import check_skills
from agent_sandbox.runtime.workspaces.uploads import Uploads


class Template(Record, frozen=True, kw_only=True):
    """What callers may see. The recipe, which can be large, lies in a file of its own."""

    TABLE: ClassVar = "templates"
    PREFIX: ClassVar = "envtmpl_"
    NOUN: ClassVar = "environment template"

    name: str | None = None
    updated_at: float = 0
    recipe_file: str = ""
    files: tuple[FileInfo, ...] = ()
    skills: tuple[SkillInfo, ...] = ()
    skill_references: tuple[SkillReference, ...] = ()
    plugins: tuple[PluginInfo, ...] = ()
    packages: Packages = NO_PACKAGES
    capability_directories: tuple[Parts, ...] = ()
    size: Size | None = None
    network: NetworkPolicy = UNRESTRICTED
    has_setup: bool = False
    build_once: bool = False


_TEMPLATES = Table(Template)


class _Overtaken(Exception):
    """Another request has changed the template since it was read."""


class Templates:
    def __init__(
        self, config: Config, state: StateDirectory, store: Store, uploads: Uploads
    ) -> None:
        self._config = config
        self._store = store
        self._uploads = uploads
        self._blobs = Blobs(state.templates, state, store, is_current)

    async def recover(self) -> None:
        await self._blobs.recover()

    async def create(self, owner: str, name: str | None, recipe: Recipe) -> Template:
        return await self._save(Template(id=Template.new_id(), owner=owner, name=name), recipe)

    async def update(self, owner: str, id: str, changes: Mapping[str, Any]) -> Template:
        """`changes` holds a new `name`, and replacements for fields of the recipe."""
        fields = {field: value for field, value in changes.items() if field != "name"}
        while True:
            template, recipe = await self._load(owner, id)
            renamed = replace(template, name=changes.get("name", template.name))
            with suppress(_Overtaken):
                async with self._blobs.changing(template.recipe_file):
                    recipe = replace(recipe, **fields)
                    return await self._save(renamed, recipe, files_changed="files" in fields)

    async def delete(self, owner: str, id: str) -> None:
        def delete(template: Template, tx: Transaction) -> None:
            _take_unchanged(tx, template)
            _TEMPLATES.delete(tx, template)

        while True:
            template = await self.get(owner, id)
            with suppress(_Overtaken):
                async with self._blobs.changing(template.recipe_file):
                    return await self._store.run(partial(delete, template))

    async def get(self, owner: str, id: str, param: str | None = None) -> Template:
        return await self._store.read(lambda tx: _TEMPLATES.get(tx, owner, id, param))

    async def page(self, owner: str, window: Window) -> Page[Template]:
        return await self._store.read(lambda tx: _TEMPLATES.page(tx, window, owner=owner))

    async def recipe(self, owner: str, id: str, param: str) -> Recipe:
        """Whatever is refused of it is blamed on `param`, which named the template."""
        template, recipe = await self._load(owner, id, param)
        return replace(
            recipe,
            version=template.recipe_file,
            files=tuple(replace(file, param=param) for file in recipe.files),
            skills=tuple(replace(skill, param=param) for skill in recipe.skills),
            skill_references=tuple(replace(one, param=param) for one in recipe.skill_references),
            plugins=tuple(replace(plugin, param=param) for plugin in recipe.plugins),
        )

    async def _load(self, owner: str, id: str, param: str | None = None) -> tuple[Template, Recipe]:
        while True:
            template = await self.get(owner, id, param)
            try:
                return template, await asyncio.to_thread(self._read, template)
            except OSError as error:  # a change removes the file that it has replaced
                if await self.get(owner, id, param) == template:
                    raise StorageError(error) from error

    def _read(self, template: Template) -> Recipe:
        return msgpack.decode((self._blobs.root / template.recipe_file).read_bytes(), type=Recipe)

    async def _save(
        self, template: Template, recipe: Recipe, *, files_changed: bool = True
    ) -> Template:
        files = template.files
        if files_changed:
            check_paths(recipe.files)
            files = await self._uploads.describe(template.owner, recipe.files)
        await asyncio.to_thread(check_skills, recipe.skills, self._config.max_file_bytes)
        await asyncio.to_thread(check_plugins, recipe.plugins, self._config.max_file_bytes)
        saved = replace(
            template,
            updated_at=time.time() if template.recipe_file else template.created_at,
            recipe_file=f"{template.id}.{secrets.token_hex(8)}",
            files=files,
            skills=tuple(skill.info for skill in recipe.skills),
            skill_references=recipe.skill_references,
            plugins=tuple(plugin.info for plugin in recipe.plugins),
            packages=recipe.packages,
            capability_directories=recipe.capability_directories,
            build_once=recipe.build_once,
            size=recipe.container_size,
            network=recipe.network or UNRESTRICTED,
            has_setup=bool(recipe.setup_commands or recipe.packages),
        )

        def save(tx: Transaction) -> Template:
            if template.recipe_file:
                _take_unchanged(tx, template)
            return _TEMPLATES.put(tx, saved)

        async with self._blobs.changing(saved.recipe_file) as path:
            await run_to_end(lambda: write_synced(path, msgpack.encode(recipe)))
            return await self._store.run(save)


def _take_unchanged(tx: Transaction, template: Template) -> None:
    if _TEMPLATES.take(tx, template.owner, template.id).recipe_file != template.recipe_file:
        raise _Overtaken


def is_current(tx: Transaction, recipe_file: str) -> bool:
    template = _TEMPLATES.find(tx, id=recipe_file.partition(".")[0])
    return template is not None and template.recipe_file == recipe_file
