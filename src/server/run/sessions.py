"""The sessions of one directory, which are found again by a label."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from agent_sandbox.server.run.api import Api, Json, RunError

SESSIONS = "/v1/agents/sessions"
_LABEL = "run_directory"


def key_of(directory: Path) -> str:
    """A path may be too long for a label or a file's name."""
    return hashlib.sha256(bytes(directory)).hexdigest()[:32]


@dataclass(frozen=True)
class Sessions:
    api: Api
    directory: Path

    async def create(self, model: str | None, adapter: str | None) -> str:
        chosen = {name: value for name, value in (("model", model), ("adapter", adapter)) if value}
        body = {
            "environment": await self._environment(),
            "metadata": {_LABEL: key_of(self.directory)},
        }
        session = await self.api.call("POST", SESSIONS, body | chosen)
        if not await self._sees_our_files(session["environment"]["id"]):
            await self.api.call("DELETE", f"{SESSIONS}/{session['id']}")
            raise RunError(
                f"The server at {self.api.url} has other files in {self.directory}. If it is on "
                "another machine or in a container, mount this directory there at the same path."
            )
        return str(session["id"])

    async def find(self, id: str | None) -> str:
        """That session, or else the newest. It must be free, or Ctrl-C would hit another's turn."""
        key = key_of(self.directory)
        if id:
            found = [await self.api.call("GET", f"{SESSIONS}/{quote(id, safe='')}")]
        else:
            query = {f"metadata[{_LABEL}]": key, "limit": "1"}
            found = (await self.api.call("GET", SESSIONS, None, **query))["data"]
        if not found or found[0].get("metadata", {}).get(_LABEL) != key:
            raise RunError(f"There is no such earlier run in {self.directory} to go on with.")
        [session] = found
        if session["status"] != "idle":
            state = session["error"] or f"Its status is {session['status']}."
            raise RunError(f"The session {session['id']} cannot take a task now. {state}")
        return str(session["id"])

    async def _environment(self) -> Json:
        # With one slash, /workspace would stand for the server's default workspace.
        slash = "/" if self.directory.is_relative_to("/workspace") else ""
        bound = {"type": "self_hosted", "workspace_directory": f"{slash}{self.directory}"}
        if "executors" not in (await self.api.call("GET", "/capabilities"))["features"]:
            return bound
        # There, a directory that a session names would wait for an executor.
        made = await self.api.call("POST", "/v1/agents/environments", {"environment": bound})
        return {"type": "self_hosted", "id": made["id"]}

    async def _sees_our_files(self, environment_id: str) -> bool:
        """A server makes a directory that it lacks, and the agent would then work in that one."""
        page = await self.api.call("GET", f"/v1/agents/environments/{environment_id}/files")
        if theirs := [file["path"].removeprefix("/workspace/") for file in page["data"]]:
            return any("\ufffd" in path or (self.directory / path).exists() for path in theirs)
        ours = self.directory.glob("[!.]*")
        return not any(path.is_file() and not path.is_symlink() for path in ours)
