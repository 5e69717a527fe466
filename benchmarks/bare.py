"""The least that Starlette can do, on the server's own uvicorn, event loop and HTTP parser."""

import json
import socket
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

if __name__ == "__main__":
    listener, session = socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2])

    async def read_session(_: Request) -> JSONResponse:
        return JSONResponse(session)

    config = uvicorn.Config(
        Starlette(routes=[Route("/v1/agents/sessions/{session_id}", read_session)]),
        loop="uvloop",
        http="httptools",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
    )
    uvicorn.Server(config).run([listener])
