"""Sub-agents in the background, of which Qwen Code 0.24 sends no updates.

Their steps are read from the transcripts that it writes for them.
"""

from datetime import UTC, datetime
from pathlib import Path

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.adapters.events import UsageAdded
from agent_sandbox.runtime.adapters.home import Tail
from agent_sandbox.runtime.adapters.qwen.tools import Outcome, ToolCall
from agent_sandbox.runtime.adapters.qwen.updates import Updates
from agent_sandbox.runtime.adapters.rpc import Json
from agent_sandbox.runtime.domain.content import Usage


class BackgroundAgents:
    """Those of one turn."""

    def __init__(self, plan: Plan, updates: Updates, max_line_bytes: int) -> None:
        self._plan = plan
        self._updates = updates
        self._max_line_bytes = max_line_bytes
        self._since = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._transcripts: dict[Path, Tail] = {}
        self._active: set[str] = set()

    def follow(self, tasks: list[Json]) -> bool:
        """Emit what is new, and return whether any is still at work."""
        running = False
        for task in tasks:
            if task["kind"] == "agent" and task.get("isBackgrounded"):
                subagent = task.get("toolUseId") or task["id"]
                self._read(subagent, self._plan.paths.on_host(Path(task.get("outputFile", ""))))
                if task["status"] == "running":
                    running = True
                elif subagent in self._active:
                    self._active.remove(subagent)
                    self._updates.end_subagent(subagent, task["status"] != "completed")
        return running

    def _read(self, subagent: str, path: Path) -> None:
        if path not in self._transcripts:
            self._transcripts[path] = Tail(self._plan.home, path, self._max_line_bytes)
        for record in self._transcripts[path].read():
            if record.get("timestamp", "") >= self._since:
                self._active.add(subagent)
                self._replay(subagent, record)

    def _replay(self, subagent: str, record: Json) -> None:
        narrator = self._updates.narrators[subagent]
        for part in record.get("message", {}).get("parts", ()):
            match part:
                case {"text": str(text), "thought": True}:
                    narrator.think(text)
                case {"text": str(text)} if record["type"] == "assistant":
                    narrator.say(text)
                case {"functionCall": {"id": key, "name": name} as call}:
                    self._updates.start(ToolCall(key, name, call.get("args") or {}, subagent))
                case {"functionResponse": {"id": key, "response": response}}:
                    text = str(response.get("error") or response.get("output", ""))
                    self._updates.finish(key, Outcome("error" in response, text))
        if counts := record.get("usageMetadata"):
            usage = Usage(
                input_tokens=counts.get("promptTokenCount", 0),
                cached_tokens=counts.get("cachedContentTokenCount", 0),
                output_tokens=counts.get("candidatesTokenCount", 0),
                reasoning_tokens=counts.get("thoughtsTokenCount", 0),
            )
            self._plan.emit(UsageAdded(usage, subagent))
