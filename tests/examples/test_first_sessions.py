import pytest

from tests.support.model import Say


@pytest.mark.parametrize(
    ("name", "path"), [("codex", "/v1/responses"), ("qwen", "/v1/chat/completions")]
)
def test_a_hosted_example_prints_its_clis_answer(example, server, model, name, path):
    prompt = model.script(Say("Ahoy."))

    assert example(f"agents/hosted_{name}.py", prompt, server=server) == "Ahoy.\n"
    assert model.requests(prompt)[0].path == path


def test_the_local_example_needs_no_server_model_or_key(example):
    assert "Hello from a file." in example("agents/local_files_and_session.py")
