"""The `openai-agents` package, which keeps the history itself and sends all of it each time."""

import asyncio

import agents
import openai
import pytest

from tests.responses.traces import open_homes, word
from tests.support.model import Function, Run, Say, Think


def run(server, prompt, *, streamed=False, **agent):
    async def main():
        async with openai.AsyncOpenAI(
            base_url=f"{server.url}/v1",
            api_key="unused",
            http_client=openai.DefaultAsyncHttpxClient(trust_env=False),
        ) as client:
            provider = agents.OpenAIProvider(openai_client=client)
            config = agents.RunConfig(model_provider=provider, tracing_disabled=True)
            helper = agents.Agent(name="Helper", instructions="Be brief.", **agent)
            if not streamed:
                return await agents.Runner.run(helper, prompt, run_config=config)
            outcome = agents.Runner.run_streamed(helper, prompt, run_config=config)
            async for _ in outcome.stream_events():
                pass
            return outcome

    return asyncio.run(main()).final_output


@pytest.mark.parametrize("name", ["codex", None])
def test_an_agent_without_tools_answers(server, model, name):
    assert run(server, model.script(Say("Hello.")), model=name) == "Hello."


@pytest.fixture(scope="module")
def function_server(serve_module):
    return serve_module(ABX_AGENTS_FEATURES="function_tools", OPENAI_MODEL="scripted")


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_an_agent_finishes_its_function_loop_in_one_cli(function_server, model, cli):
    found, asked = word(), []

    @agents.function_tool
    def lookup(id: int) -> str:
        asked.append(id)
        return f"{found}-{id}"

    prompt = model.script(
        *(Think("Hm."), Say("Looking."), Function("lookup", {"id": 1})),
        *(Run("true"), Function("lookup", {"id": 2}), Say("Done.")),
    )
    before = len(open_homes(function_server))

    answer = run(function_server, prompt, model=cli, tools=[lookup], streamed=cli == "codex")

    assert (answer, asked) == ("Done.", [1, 2])
    assert f"{found}-2" in model.requests(prompt)[-1].result
    assert len(open_homes(function_server)) == before + 1
