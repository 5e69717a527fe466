"""The adapters, and the choice among them."""

from collections.abc import Iterator

from agent_sandbox.runtime.adapters.adapter import Adapter
from agent_sandbox.runtime.adapters.codex.adapter import Codex
from agent_sandbox.runtime.adapters.handshake import shake_hands
from agent_sandbox.runtime.adapters.qwen.adapter import QwenCode
from agent_sandbox.runtime.adapters.spares import Spares
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.adapter_names import adapter_named, names_an_adapter
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError, NotFound
from agent_sandbox.runtime.isolation.launcher import Launcher

_KINDS: tuple[type[Adapter], ...] = (Codex, QwenCode)  # in product order


class Catalog:
    def __init__(self, config: Config, state: StateDirectory, launcher: Launcher) -> None:
        self._model = config.model
        self._scratch = state.cache
        self.spares = Spares(config)
        self._adapters = {kind.id: kind(config, state, launcher, self.spares) for kind in _KINDS}
        default = self.named(config.default) if config.default else next(iter(self))
        if default is None:
            raise ConfigError(
                "ABX_AGENTS_DEFAULT, or the default in ABX_AGENTS_CONFIG, names no adapter. "
                f"Use {self._choices}."
            )
        self.default = default

    def __iter__(self) -> Iterator[Adapter]:
        return iter(self._adapters.values())

    def __getitem__(self, adapter_id: str) -> Adapter:
        return self._adapters[adapter_id]

    def named(self, alias: str | None) -> Adapter | None:
        return self._adapters.get(adapter_named(alias) or "")

    def choose(self, explicit: str | None, model: str | None) -> Adapter:
        """The one that is asked for, else the one that `model` names, else the default."""
        if adapter := self.named(explicit or model):
            return adapter
        if explicit or names_an_adapter(model):
            raise NotFound(
                "agents.unsupported_adapter",
                f"This adapter is not supported. Use {self._choices}.",
                "adapter" if explicit else "model",
            )
        return self.default

    def model_for(self, agent: Agent) -> str | None:
        return self._model if self.named(agent.model) else agent.model

    async def shake_hands(self, adapter: Adapter) -> None:
        """Raises `TurnFailed` if a turn could not start this CLI."""
        await shake_hands(adapter, self._model, self._scratch)

    @property
    def _choices(self) -> str:
        return " or ".join(self._adapters)
