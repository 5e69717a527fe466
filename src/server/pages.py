"""The docs page, the console, and the files that they load."""

from pathlib import Path

from starlette.responses import FileResponse

from agent_sandbox.handlers.call import Call
from agent_sandbox.runtime.domain.errors import NotFound

STATIC = Path(__file__).with_name("static")

# The pages show what an agent wrote and hold a token, so they run nothing but our own files.
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


async def docs_page(call: Call) -> FileResponse:
    return _file("docs.html")


async def console_page(call: Call) -> FileResponse:
    return _file("console.html")


async def static_asset(call: Call) -> FileResponse:
    [name] = call.path.values()
    return _file(name)


def _file(name: str) -> FileResponse:
    """The name is compared with the files that there are, and never joined to a path."""
    for file in STATIC.glob("*.*"):
        if file.name == name:
            return FileResponse(file, headers=_HEADERS)
    raise NotFound.resource("file")
