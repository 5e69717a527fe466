"""The baselines: each CLI with no server, gateway or sandbox.

It is started as the server starts it, without npm's launcher, and has the same quiet settings. Like
a user's own, its home is used again, and Qwen Code has none of the server's changes to it.
"""

import asyncio
import os
import signal
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import perf_counter

import msgspec

from agent_sandbox.runtime.adapters.codex import certificates
from agent_sandbox.runtime.adapters.codex import settings as codex_settings
from agent_sandbox.runtime.adapters.codex.adapter import native_binary
from agent_sandbox.runtime.adapters.qwen import settings as qwen_settings
from agent_sandbox.runtime.adapters.qwen.adapter import bundle_of
from benchmarks.client import Json
from benchmarks.model import MODEL, SHORT, check_answer
from tests.support.server import MODEL_KEY, PINNED_CLIS, SYSTEM_PATH


class Pipe:
    """JSON lines to and from a CLI."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.thread_id = ""

    def send(self, method: str, params: Json, **envelope: int) -> None:
        message = {"jsonrpc": "2.0", "method": method, "params": params, **envelope}
        self.process.stdin.write(msgspec.json.encode(message) + b"\n")

    async def receive(self) -> Json:
        if not (line := await self.process.stdout.readline()):
            raise RuntimeError(f"The CLI exited with status {await self.process.wait()}.")
        return msgspec.json.decode(line)

    async def request(self, method: str, params: Json) -> Json:
        self.send(method, params, id=1)
        while "method" in (message := await self.receive()):
            pass
        return message["result"]


class Cli(ABC):
    id: str
    title: str
    serve: list[str]  # the command that speaks its protocol

    def __init__(self, home: Path) -> None:
        self.workspace = home / "workspace"
        self.workspace.mkdir(parents=True)
        self.env = {"PATH": f"{PINNED_CLIS}:{SYSTEM_PATH}", "HOME": str(home), "LANG": "C.UTF-8"}
        self._thread_id: str | None = None

    @asynccontextmanager
    async def conversation(self, thread_id: str | None = None) -> AsyncIterator[Pipe]:
        async with self._running(self.serve) as pipe:
            pipe.thread_id = await self._begin(pipe, thread_id)
            yield pipe

    async def turn(self, pipe: Pipe, prompt: str) -> float:
        """The seconds from sending the prompt to seeing the turn end."""
        started = perf_counter()
        deltas = await self._converse(pipe, prompt)
        seconds = perf_counter() - started
        check_answer(prompt, deltas)
        return seconds

    async def turn_in_new_process(self) -> float:
        """Goes on with one thread. The clock stops at the turn's end, before the process exits."""
        started = perf_counter()
        async with self._running(self._once(self._thread_id)) as pipe:
            pipe.process.stdin.write(SHORT.encode())
            pipe.process.stdin.close()
            self._thread_id, text = await self._outcome(pipe)
            seconds = perf_counter() - started
        check_answer(SHORT, [text])
        return seconds

    @asynccontextmanager
    async def _running(self, argv: list[str]) -> AsyncIterator[Pipe]:
        process = await asyncio.create_subprocess_exec(
            *argv,
            env=self.env,
            cwd=self.workspace,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            limit=2**24,
            start_new_session=True,
        )
        try:
            yield Pipe(process)
            process.stdin.close()
            await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    @abstractmethod
    async def _begin(self, pipe: Pipe, thread_id: str | None) -> str:
        """Start or resume a thread, and give its id."""

    @abstractmethod
    async def _converse(self, pipe: Pipe, prompt: str) -> list[str]:
        """Run a turn, and give its deltas."""

    @abstractmethod
    def _once(self, thread_id: str | None) -> list[str]:
        """The command that runs one turn, with the prompt on its standard input."""

    @abstractmethod
    async def _outcome(self, pipe: Pipe) -> tuple[str, str]:
        """That command's thread id and answer."""


class Codex(Cli):
    id, title = "codex", "Codex"

    def __init__(self, home: Path, model_url: str) -> None:
        super().__init__(home)
        self.env[certificates.VARIABLE] = str(certificates.FILE)
        options = {
            "model": MODEL,
            "model_provider": "scripted",
            "model_providers.scripted.name": "scripted",
            "model_providers.scripted.base_url": model_url,
            "model_providers.scripted.experimental_bearer_token": MODEL_KEY,
            "approval_policy": "never",
            "sandbox_mode": "danger-full-access",
            "web_search": "disabled",
        }
        chosen = [part for name, value in options.items() for part in ("-c", f'{name}="{value}"')]
        self._arguments = [*codex_settings.ARGUMENTS, *chosen]
        self._program = str(native_binary((PINNED_CLIS / "codex").resolve()))
        self.serve = [self._program, "app-server", *self._arguments]

    async def _begin(self, pipe: Pipe, thread_id: str | None) -> str:
        await pipe.request("initialize", {"clientInfo": {"name": "benchmark", "version": "1"}})
        pipe.send("initialized", {})
        if thread_id:
            await pipe.request("thread/resume", {"threadId": thread_id, "excludeTurns": True})
        return thread_id or (await pipe.request("thread/start", {}))["thread"]["id"]

    async def _converse(self, pipe: Pipe, prompt: str) -> list[str]:
        text = {"type": "text", "text": prompt}
        pipe.send("turn/start", {"threadId": pipe.thread_id, "input": [text]}, id=1)
        deltas = []
        while (message := await pipe.receive()).get("method") != "turn/completed":
            if message.get("method") == "item/agentMessage/delta":
                deltas.append(message["params"]["delta"])
        return deltas

    def _once(self, thread_id: str | None) -> list[str]:
        command = [self._program, "exec", "--json", "--skip-git-repo-check", *self._arguments]
        return [*command, *(["resume", thread_id] if thread_id else []), "-"]

    async def _outcome(self, pipe: Pipe) -> tuple[str, str]:
        thread_id, text = (await pipe.receive())["thread_id"], ""
        while (event := await pipe.receive())["type"] != "turn.completed":
            text = event.get("item", {}).get("text", text)
        return thread_id, text


class CodexForHttps(Codex):
    """With the machine's certificate authorities, which it needs where no gateway does its TLS."""

    def __init__(self, home: Path, model_url: str) -> None:
        super().__init__(home, model_url)
        del self.env[certificates.VARIABLE]


class QwenCode(Cli):
    id, title = "qwen-code", "Qwen Code"

    def __init__(self, home: Path, model_url: str) -> None:
        super().__init__(home)
        system_settings = home / "system.json"
        system_settings.write_bytes(msgspec.json.encode(qwen_settings.QUIET_SETTINGS))
        (home / ".qwen").mkdir()
        trust = {str(self.workspace): "TRUST_FOLDER"}
        (home / ".qwen/trustedFolders.json").write_bytes(msgspec.json.encode(trust))
        self.env |= qwen_settings.QUIET_VARIABLES | {
            "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(system_settings),
            "NODE_COMPILE_CACHE": str(home / "compiled"),
            "OPENAI_API_KEY": MODEL_KEY,
            "OPENAI_BASE_URL": model_url,
        }
        self._command = [
            *(
                str(PINNED_CLIS / "node"),
                "--expose-gc",
                str(bundle_of((PINNED_CLIS / "qwen").resolve())),
            ),
            *("--approval-mode=yolo", "--auth-type=openai", f"--model={MODEL}"),
            f"--exclude-tools={','.join(qwen_settings.UNATTENDED)}",
        ]
        self.serve = [*self._command, "--acp"]

    async def _begin(self, pipe: Pipe, thread_id: str | None) -> str:
        await pipe.request("initialize", {"protocolVersion": 1})
        place = {"cwd": str(self.workspace), "mcpServers": []}
        if thread_id:
            await pipe.request("session/resume", {"sessionId": thread_id, **place})
        return thread_id or (await pipe.request("session/new", place))["sessionId"]

    async def _converse(self, pipe: Pipe, prompt: str) -> list[str]:
        text = {"type": "text", "text": prompt}
        pipe.send("session/prompt", {"sessionId": pipe.thread_id, "prompt": [text]}, id=1)
        deltas = []
        while "method" in (message := await pipe.receive()):
            update = message["params"].get("update", {})
            if update.get("sessionUpdate") == "agent_message_chunk":
                deltas.append(update["content"]["text"])
            elif "id" in message:  # as a client must, for a request that it does not know
                refusal = {"code": -32601, "message": "Method not found"}
                answer = {"jsonrpc": "2.0", "id": message["id"], "error": refusal}
                pipe.process.stdin.write(msgspec.json.encode(answer) + b"\n")
        return deltas

    def _once(self, thread_id: str | None) -> list[str]:
        resume = [f"--resume={thread_id}"] if thread_id else []
        return [*self._command, "--output-format=stream-json", *resume]

    async def _outcome(self, pipe: Pipe) -> tuple[str, str]:
        while (event := await pipe.receive())["type"] != "result":
            pass
        return event["session_id"], event["result"]
