import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests.executors.executor import variables
from tests.support.model import Function, Run, Say, Spawn, Write


@pytest.fixture(params=["codex", "qwen"])
def app(request, example, full_server):
    return partial(example, server=full_server, cli=request.param)


def test_questions_over_sqlite(app, model, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("CREATE TABLE sales (n); INSERT INTO sales VALUES (1200), (34);")
    prompt = model.script(Function("query", {"sql": "SELECT SUM(n) FROM sales"}), Say("Summed."))

    assert app("apps/sql_analyst.py", "shop.db", prompt) == "Summed.\n"
    assert "[[1234]]" in model.requests(prompt)[-1].result


def test_a_csv_goes_in_and_a_report_comes_out(app, model, tmp_path):
    (tmp_path / "sales.csv").write_text("north,3\nsouth,4\n")
    script = "mkdir outputs; awk -F, '{n += $2} END {print n}' data.csv > outputs/report.md\n"
    prompt = model.script(Write("report.sh", script), Run("sh report.sh"), Say("Done."))

    app("apps/csv_report.py", "sales.csv", prompt)

    assert (tmp_path / "report.md").read_text() == "7\n"


def test_a_typed_verdict_from_both_apis(app, model, monkeypatch):
    verdict = '{"approved": false, "reason": "no back-up"}'
    monkeypatch.setattr(model, "default", Say(verdict))

    printed = app("apps/typed_verdict.py", "May I drop the table?")

    assert printed.count("Verdict(approved=False, reason='no back-up')") == 2


def test_a_correction_reaches_the_agent_mid_turn(app, model, full_server):
    slow = Run("date; sleep 3; echo took-$((1 + 2))")  # Qwen Code refuses a bare sleep
    task, correction = model.script(slow, Say("In Python.")), model.script(Say("In Go."))

    assert app("apps/correct_midturn.py", task, correction) == "In Go.\n"
    assert "took-3" in model.requests(correction)[-1].text
    sessions = full_server.client.beta.agents.sessions
    assert len(sessions.turns.list(sessions.list(limit=1).data[0].id).data) == 1


def test_approval_by_webhook(app, model):
    prompt = model.script(Function("request_approval", {"action": "restart"}), Say("Restarted."))

    printed = app("apps/await_approval.py", prompt, typed="y\n")

    assert printed == "Approve {'action': 'restart'}? [y/N] Restarted.\n"
    assert "approved" in model.requests(prompt)[-1].result


def test_documents_are_reviewed_by_subagents(app, model, tmp_path):
    reviews = {}
    for name in ("a.md", "b.md"):
        (tmp_path / name).write_text(f"the clauses of {name}")
        reviews[name] = model.script(Run(f"cat docs/{name}"), Say(f"{name} is sound."))
    prompt = model.script(*map(Spawn, reviews.values()), Say("Both are sound."))

    printed = app("apps/review_documents.py", prompt, *reviews)

    assert printed == "- a.md is sound.\n- b.md is sound.\nBoth are sound.\n"
    for name, review in reviews.items():
        assert f"the clauses of {name}" in model.requests(review)[-1].result


def test_commands_run_in_an_executor_of_the_apps_own(example, serve, model, tmp_path):
    token = "token-of-the-app"
    server = serve(ABX_AGENTS_FEATURES="executors", ABX_SERVER_TOKEN=token)
    (tmp_path / "project").mkdir()
    prompt = model.script(Run("echo $MACHINE > where"), Say("Noted."))
    env = variables(tmp_path) | {"MACHINE": "mine", "ABX_SERVER_TOKEN": token}

    printed = example("apps/own_machine.py", "project", prompt, server=server, env=env)

    assert printed == "$ echo $MACHINE > where\nNoted.\n"
    assert (tmp_path / "project/where").read_text() == "mine\n"
