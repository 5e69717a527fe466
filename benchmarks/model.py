"""A model that costs next to nothing: it parses no request, and its answers are made beforehand."""

import socket
import sys

from aiohttp import web

from tests.support.model_steps import Say, Tokens
from tests.support.model_wire import chat_stream, responses_stream

MODEL = "scripted"
SHORT, LONG = "Say hello.", "Count to five thousand."
ANSWERS = {SHORT: ["Hello", " from", " the", " model."], LONG: [f" {n}" for n in range(5000)]}

_STREAMS = {
    (f"/v1/{path}", prompt): b"".join(stream([Say(*deltas)], Tokens(), MODEL))
    for path, stream in (("responses", responses_stream), ("chat/completions", chat_stream))
    for prompt, deltas in ANSWERS.items()
}


def check_answer(prompt: str, deltas: list[str]) -> None:
    if "".join(deltas) != "".join(ANSWERS[prompt]):
        raise RuntimeError(f"Text was lost: {prompt!r} was answered with {''.join(deltas)[:200]!r}")


async def _answer(request: web.Request) -> web.Response:
    """Once a conversation has asked for the long answer, it gets no other."""
    prompt = LONG if LONG.encode() in await request.read() else SHORT
    return web.Response(body=_STREAMS[request.path, prompt], content_type="text/event-stream")


if __name__ == "__main__":
    app = web.Application(client_max_size=0)
    app.router.add_post("/{path:.*}", _answer)
    web.run_app(app, sock=socket.socket(fileno=int(sys.argv[1])), print=None, access_log=None)
