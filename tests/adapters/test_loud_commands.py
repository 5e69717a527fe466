"""A command that prints a lot costs the turn nothing."""

from tests.adapters.agents import of_type, start
from tests.support.model import Native, Run, Say
from tests.support.sessions import both_clis

WORDS = [f"word{number} " for number in range(300)]


@both_clis
def test_a_command_that_prints_900_kb_keeps_its_exit_code(server, model, cli):
    session = start(server, cli)
    for _ in range(3):
        session.ask(model.script(Run("yes 12345678 | head -c 900000; exit 7"), Say("Done.")))

    assert [command.exit_code for command in of_type(session, "command_execution")] == [7] * 3


def test_qwen_code_loses_no_word_while_a_background_command_prints(serve, model):
    session = start(serve(ABX_AGENTS_TURN_TIMEOUT=30), "qwen-code")
    # It outlives the turn, or Qwen Code would tell the model of its end and get a second answer.
    loud = "for n in $(seq 20); do yes 12345678 | head -c 50000; sleep 0.01; done; sleep 120"
    for number in range(6):
        shell = {"command": f"{loud} # {number}", "is_background": True}
        prompt = model.script(Native("run_shell_command", shell), Say(*WORDS))

        assert session.ask(prompt) == "".join(WORDS)
