"""Layers: directories of installed packages, each built once for an owner and a list.

A layer is a cache entry. One that is missing when an environment needs it is built again.
"""

import asyncio
import hashlib
import math
import os
import platform
import secrets
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import asdict

from agent_sandbox.runtime.disk.caching import revalidate
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch
from agent_sandbox.runtime.isolation.variables import inherited_variables
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.mutexes import Mutexes
from agent_sandbox.runtime.store.store import StorageError, Store
from agent_sandbox.runtime.workspaces.networks import Networks
from agent_sandbox.runtime.workspaces.packages import apt
from agent_sandbox.runtime.workspaces.packages.search_paths import search_paths
from agent_sandbox.runtime.workspaces.records import Environment
from agent_sandbox.runtime.workspaces.setup import Setup

_INSTALLER = Path(__file__).with_name("install.sh")
_SWEEP_SECONDS = 24 * 3600
_UNUSED_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Software:
    """What a launch needs in order to use an environment's packages."""

    env: Mapping[str, str]
    readable: tuple[Path, ...] = ()


class Layers:
    def __init__(
        self,
        config: Config,
        state: StateDirectory,
        store: Store,
        mutexes: Mutexes,
        setup: Setup,
        networks: Networks,
    ) -> None:
        self._config = config
        self._root = state.cache.resolve() / "layers"
        self._drafts = Blobs(state.cache / "layer-drafts", state, store, lambda tx, name: False)
        self._swept_at = -math.inf
        self._mutexes = mutexes
        self._setup = setup
        self._networks = networks
        self._inherited = inherited_variables(config)
        # Compiled code fits only the machine and the interpreters that it was installed for.
        found = (shutil.which(name, path=self._inherited["PATH"]) for name in ("python3", "node"))
        interpreters = [path and os.path.realpath(path) for path in found]
        self._machine = [platform.machine(), platform.libc_ver(), *interpreters]
        self._builds: dict[Path, asyncio.Task[str | None]] = {}
        store.cluster.on_loss(self.close)

    async def recover(self) -> None:
        await self._drafts.recover()
        if time.monotonic() - self._swept_at > _SWEEP_SECONDS:
            self._swept_at = time.monotonic()
            await self._sweep()

    async def close(self) -> None:
        for build in self._builds.values():
            build.cancel()
        await asyncio.gather(*self._builds.values(), return_exceptions=True)

    def is_missing(self, environment: Environment) -> bool:
        return bool(environment.packages) and not self._path(environment).is_dir()

    async def attach(self, environment: Environment, env: Mapping[str, str]) -> Software:
        """Waits for the layer if it must be built. Raises `TurnFailed` if that fails."""
        if not environment.packages:
            return Software(env)
        layer = self._path(environment)
        if not layer.is_dir():
            if layer not in self._builds:
                self._builds[layer] = asyncio.create_task(self._build(environment, layer))
                self._builds[layer].add_done_callback(lambda _: self._builds.pop(layer))
            if error := await asyncio.shield(self._builds[layer]):  # others may wait for it too
                raise TurnFailed("sandbox_error", error)
        os.utime(layer)
        return Software(search_paths(layer, env, self._inherited), (layer,))

    def _path(self, environment: Environment) -> Path:
        lists = {kind: sorted(set(names)) for kind, names in asdict(environment.packages).items()}
        identity = ascii((environment.owner, lists, self._machine))
        return self._root / hashlib.sha256(identity.encode()).hexdigest()[:32]

    async def _build(self, environment: Environment, layer: Path) -> str | None:
        """Says why it failed, if it did. The layer appears whole or not at all."""
        try:
            async with self._mutexes.held(f"layer {layer.name}"):
                revalidate(self._root)
                if layer.is_dir():  # another server has built it
                    return None
                async with self._drafts.changing(secrets.token_hex(16)) as scratch:
                    scratch.mkdir(mode=0o700, parents=True)
                    error = await self._install(environment, scratch / "layer", scratch / "home")
                    if error is None and not layer.is_dir():
                        self._root.mkdir(exist_ok=True)
                        (scratch / "layer").rename(layer)
                    return error
        except StorageError as fault:
            return f"The packages could not be stored. {fault.message}"

    async def _install(self, environment: Environment, draft: Path, homes: Path) -> str | None:
        """Others will share it, so it gets no file, variable or vault of the environment."""
        draft.mkdir()
        async with self._networks.open(environment.id, environment, setting_up=True) as network:
            for kind, names in asdict(environment.packages).items():
                if not names:
                    continue
                # A home for each, since the server must not write where a package's code has run.
                (home := homes / kind).mkdir(parents=True)
                script = shutil.copyfile(_INSTALLER, home / _INSTALLER.name)
                launch = Launch(
                    argv=["/bin/sh", str(script), kind, *names],
                    env=search_paths(draft, {}, self._inherited),
                    network=network,
                    workspace=draft,
                    home=home,
                    size=environment.size,
                )
                if kind == "system":
                    readable = apt.copy_settings(self._config.environ, home / "apt/etc")
                    launch = replace(launch, readable=readable)
                if error := await self._setup.run_program(f"Installing packages.{kind}", launch):
                    return error
        return None

    async def _sweep(self) -> None:
        for layer in await asyncio.to_thread(self._unused):
            # Renamed first, so that a half-removed layer is never attached.
            async with self._drafts.changing(secrets.token_hex(16)) as scratch:
                with suppress(FileNotFoundError):  # another server was quicker
                    layer.rename(scratch)

    def _unused(self) -> list[Path]:
        unused = []
        for layer in self._root.glob("*"):
            with suppress(OSError):
                if time.time() - layer.stat().st_mtime > _UNUSED_SECONDS:
                    unused.append(layer)
        return unused
