"""`make demo`: real Codex does a small task through the official SDK. The model is scripted."""

from tempfile import TemporaryDirectory

from tests.support.model import Run, Say, ScriptedModel, Write
from tests.support.server import Server

TASK = "Write a script that prints the first ten squares, and run it."


def run_task(client, prompt):
    """The part that your own program would have."""
    events = client.beta.agents.sessions.create(
        agent={"model": "codex"}, environment={"type": "openai_hosted"}, input=prompt, stream=True
    )
    for event in events:
        match event.type:
            case "agent.session.turn.output_text.delta":
                print(event.delta, end="", flush=True)
            case "agent.session.turn.output_text.done":
                print()
            case "agent.session.turn.item.done" if event.item.type == "command_execution":
                print(f"$ {event.item.command}\n{event.item.output}")
            case "agent.session.turn.failed":
                raise SystemExit(f"The turn failed: {event.turn.error.message}")
            case "agent.session.turn.completed":
                session_id = event.session_id

    artifacts = client.beta.agents.sessions.artifacts
    for artifact in artifacts.list(session_id):
        content = artifacts.content(artifact.id, session_id=session_id)
        print(f"\nArtifact {artifact.path}:\n{content.text}")


def main():
    print("The server, the SDK and Codex are real. The model is scripted, so no key is needed.\n")
    with (
        TemporaryDirectory() as scratch,
        ScriptedModel() as model,
        Server(scratch, model.url, OPENAI_MODEL="scripted") as server,
    ):
        prompt = model.script(
            Say("I will write the script, then run it."),
            Write(
                "squares.sh", "for n in 1 2 3 4 5 6 7 8 9 10; do printf '%s ' $((n * n)); done\n"
            ),
            Run("sh squares.sh"),
            Say("Done: ", "squares.sh ", "prints the squares from 1 to 100."),
            text=TASK,
        )
        print(f"> {TASK}\n")
        run_task(server.client, prompt)


if __name__ == "__main__":
    main()
