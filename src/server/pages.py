"""The docs page, the console, and the files that they load."""

from functools import cache
from pathlib import Path

from starlette.responses import FileResponse, RedirectResponse

from agent_sandbox.handlers.call import Call
from agent_sandbox.runtime.domain.errors import NotFound

STATIC = Path(__file__).with_name("static")

# The pages show what an agent wrote and hold a token, so they run nothing but our own files.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
# In the console, only the sanitiser may turn a string into markup.
_CONSOLE_POLICY = f"{_POLICY}; require-trusted-types-for 'script'; trusted-types dompurify"
_HEADERS = {
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


async def docs_page(call: Call) -> FileResponse:
    return _file("docs.html")


async def console_page(call: Call) -> FileResponse:
    return _file("console.html", _CONSOLE_POLICY)


async def console_from_root(call: Call) -> RedirectResponse:
    return RedirectResponse("console")


async def console_from_slash(call: Call) -> RedirectResponse:
    return RedirectResponse("../console")


async def docs_from_slash(call: Call) -> RedirectResponse:
    return RedirectResponse("../docs")


async def static_asset(call: Call) -> FileResponse:
    return _file(call.path["name"])


async def static_asset_in_folder(call: Call) -> FileResponse:
    return _file(f"{call.path['folder']}/{call.path['name']}")


def _file(name: str, policy: str = _POLICY) -> FileResponse:
    """The name is looked up among the files that there are, and never joined to a path."""
    if file := _files().get(name):
        return FileResponse(file, headers=_HEADERS | {"content-security-policy": policy})
    raise NotFound.resource("file")


@cache
def _files() -> dict[str, Path]:
    return {file.relative_to(STATIC).as_posix(): file for file in STATIC.rglob("*.*")}
