"""The faults. Each is over when its function returns.

`user` is the fault's own, and first gives it something to hit, whatever the other traffic does.
"""

import resource
import time
from contextlib import closing, contextmanager, suppress

import psutil

from tests.chaos.clients import Client
from tests.chaos.users import CODEX, QWEN, STANDIN
from tests.chaos.witness import NARROW
from tests.support.model import Cut, Gate, Native, Run, Say, Verbatim
from tests.support.model_rules import POISON
from tests.support.server import PATIENCE, eventually

STOP_SECONDS = 10


def kill_server(run, user):
    with mid_turn(run, user):
        run.rig.server.kill()
    run.rig.server.start()


def stop_server(run, user):
    """With a second signal, which does not wait for the turns."""
    with mid_turn(run, user) as conversation:
        if user.random.random() < 0.5:
            _signal(run.rig.clis(conversation.id), psutil.Process.suspend)
        started = time.monotonic()
        _begin_drain(run)
        status = run.rig.server.stop()
    run.slowest_stop = max(run.slowest_stop, time.monotonic() - started)
    assert status == 0, f"SIGTERM ended the server with status {status}."
    assert run.slowest_stop < STOP_SECONDS, f"SIGTERM took {run.slowest_stop:.1f} s."
    run.rig.server.start()


def drain_server(run, user):
    with mid_turn(run, user, "deltas=1 sleep=0.5 deltas=20"):
        _begin_drain(run)
    status = run.rig.server.process.wait(PATIENCE)
    assert status == 0, f"The drain ended the server with status {status}."
    run.rig.server.start()


def kill_clis(run, user):
    with mid_turn(run, user) as conversation:
        others = [cli for cli in run.rig.clis() if user.random.random() < 0.5]
        _signal([*run.rig.clis(conversation.id), *others], psutil.Process.kill)


def freeze_cli(run, user):
    """It never thaws. Its user gives up on the turn, or on the session."""
    with mid_turn(run, user) as conversation:
        _signal(run.rig.clis(conversation.id), psutil.Process.suspend)
        user.random.choice([user.cancel, user.close])(conversation)


def cut_model_stream(run, user):
    """Codex tries three times, so a third cut fails the turn."""
    cuts = [Say("One ", Cut(user.random.random() < 0.5)) for _ in range(user.random.randint(1, 3))]
    run.start_traffic()
    conversation = user.open(CODEX, work=[*cuts, Say("One ", "two.")])
    _await(conversation, "turn.completed", "turn.failed")
    user.send(conversation)


def print_a_lot(run, user):
    """A megabyte, from a command in the foreground and then from one beside the answer."""
    cli = user.real_cli()
    loud = "for n in $(seq 20); do yes 12345678 | head -c 50000; sleep 0.01; done; sleep 60"
    background = Native("run_shell_command", {"command": loud, "is_background": True})
    steps = [
        Run("yes 12345678 | head -c 900000"),
        background if cli == QWEN else Run(f"({loud}) &"),
    ]
    run.start_traffic()
    conversation = user.open(cli, work=[*steps, user.say(300)])
    run.after_check.append(lambda: user.close(conversation))


def overflow_window(run, user):
    """Three prompts of 12 KB, for a window with room for 30."""
    paste = " word" * 2400
    run.start_traffic()
    conversation = user.open(user.real_cli(), [user.say(5)], NARROW, paste)
    conversation.forgets = True
    for padding in (paste, paste, ""):
        user.finish()
        user.send(conversation, work=[user.say(5)], padding=padding)


def refuse_history(run, user):
    """An answer, a command's output or a call that the model's host will not have back."""
    steps = user.random.choice(
        [
            [Say(f"It is {POISON}.")],
            [Run(f"printf %s%s {POISON[:4]} {POISON[4:]}"), user.say(5)],
            [Verbatim("no such tool", '{"half', "call_0"), user.say(5)],
        ]
    )
    run.start_traffic()
    conversation = user.open(user.real_cli(), steps)
    user.finish()
    user.send(conversation)


def drop_readers(run, user):
    run.start_traffic()
    _await(user.open(STANDIN, work="interval=0.005 deltas=100"), "turn.output_text.delta")
    for _ in range(8):
        for reader in run.readers():
            reader.drop()
        time.sleep(user.random.uniform(0, 0.1))


def stall_readers(run, user):
    """One of them for more output than the sockets between it and the server can hold."""
    run.start_traffic()
    flooded = user.open(STANDIN, work="sleep=0.1" + " size=100000" * 20)
    readers = run.readers()
    for reader in readers:
        reader.awake.clear()
    user.finish()
    for reader in readers:
        reader.awake.set()
    run.after_check.append(lambda: user.close(flooded))


def fail_receiver(run, user):
    receiver = run.rig.receiver
    receiver.status = 500
    if user.random.random() < 0.5:
        receiver.awake.clear()
    earlier = len(receiver.posts)
    run.start_traffic()
    user.open(STANDIN)
    eventually(lambda: len(receiver.posts) > earlier, "a webhook to refuse")
    time.sleep(user.random.uniform(0.2, 0.8))
    receiver.status = 200
    receiver.awake.set()


def fill_disk(run, user):
    """No file can grow past a size: at the larger ones, some writes fit and others do not."""
    rig, unlimited = run.rig, resource.RLIM_INFINITY
    size = user.random.choice([0, 0, 64 * 1024, 256 * 1024])
    with mid_turn(run, user, "interval=0.01 deltas=200"):
        rig.process.rlimit(resource.RLIMIT_FSIZE, (size, unlimited))
        time.sleep(user.random.uniform(0.3, 1))
    for process in [rig.process, *rig.process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))


OTHERS = (
    stop_server,
    drain_server,
    kill_clis,
    freeze_cli,
    cut_model_stream,
    print_a_lot,
    overflow_window,
    refuse_history,
    drop_readers,
    stall_readers,
    fail_receiver,
    fill_disk,
)
HARMLESS = (
    drain_server,
    print_a_lot,
    overflow_window,
    refuse_history,
    drop_readers,
    stall_readers,
    fail_receiver,
)
"""No turn may fail by these."""


@contextmanager
def mid_turn(run, user, words="deltas=1 hang"):
    """A session whose agent is in the middle of an answer, with more input behind it."""
    gate, cli = Gate(), user.any_cli()
    conversation = user.open(cli, words if cli == STANDIN else [Say("Half ", gate, "done.")])
    _await(conversation, "turn.output_text.delta")
    run.rig.aim_at(conversation.id)
    user.send(conversation)
    run.start_traffic()
    try:
        yield conversation
    finally:
        gate.open()


def _begin_drain(run):
    def is_draining():
        with closing(Client(run.rig.server)) as client:
            answer = client.once("GET", "/health")
        return answer is None or answer.status == 503

    run.rig.server.process.terminate()
    eventually(is_draining, "the drain to begin")


def _await(conversation, *names):
    types = {f"agent.session.{name}" for name in names}
    events = conversation.reader.events
    eventually(lambda: any(event["type"] in types for _, event in events), " or ".join(names))


def _signal(processes, how):
    assert processes, "There was no CLI to hit."
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            how(process)
