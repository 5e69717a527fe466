"""What must hold once the server is at rest. Each function yields what it finds wrong."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

from tests.chaos.readers import parse
from tests.chaos.rig import WEBHOOKS
from tests.chaos.users import DEFINITIONS, FILES, SESSIONS, STANDIN, Conversation
from tests.chaos.witness import TAG, Sent

ENDINGS = ("completed", "failed", "cancelled")


@dataclass
class Account:
    """What the server says of one session."""

    conversation: Conversation
    turns: dict  # statuses by id
    items: list
    events: list

    @classmethod
    def fetch(cls, client, conversation):
        path = conversation.path
        turns = {turn["id"]: turn["status"] for turn in client.listed(f"{path}/turns")}
        replay = client.insist("GET", f"{path}/events?after=0").content
        events = list(parse(replay.splitlines(keepends=True)))
        return cls(conversation, turns, client.listed(f"{path}/items"), events)

    @property
    def inputs(self):
        """In order, each stored input's tag and turn."""
        said = (item for item in self.items if item.get("role") == "user")
        return [(tag, item["turn_id"]) for item in said for tag in TAG.findall(str(item))]


def acknowledged_objects_are_there(run):
    known = set()
    for user in run.users:
        known |= {*user.objects, *(each.path for each in user.conversations)}
        for path, acknowledged in user.objects.items():
            if run.client.get(path) != acknowledged:
                yield f"{path} is gone or changed."
        for path, data in user.contents.items():
            if run.client.insist("GET", f"{path}/content", tolerated=[404]).content != data:
                yield f"{path} has lost its content."
        for path, (_, acknowledged) in user.responses.items():
            stored = run.client.get(path)
            if stored is None or (acknowledged["status"] in ENDINGS and stored != acknowledged):
                yield f"{path} is gone or changed."
        yield from (
            f"{path} is back after its deletion." for path in user.deleted if run.client.get(path)
        )
    listed = {
        f"{collection}/{entry['id']}"
        for collection in (SESSIONS, FILES, DEFINITIONS)
        for entry in run.client.listed(collection)
    }
    yield from (f"{path} is not listed." for path in known - listed)
    yield from (f"{path} was refused, or made twice." for path in listed - known)


def each_input_has_one_terminal_turn(run):
    for account in run.accounts:
        name, stored = account.conversation.id, Counter(tag for tag, _ in account.inputs)
        for tag, fate in account.conversation.inputs.items():
            if stored[tag] not in {"accepted": [1], "refused": [0], "unanswered": [0, 1]}[fate]:
                yield f"{name}: {tag} was {fate}, and is in {stored[tag]} turns."
        endings = defaultdict(list)
        for _, event in account.events:
            if event.get("turn", {}).get("status") in ENDINGS:
                endings[event["turn_id"]].append(event["turn"]["status"])
        for turn, status in account.turns.items():
            if endings[turn] != [status]:
                yield f"{name}: {turn} is {status}, and its stream ended it as {endings[turn]}."
        for turn in account.turns.keys() - {turn for _, turn in account.inputs}:
            yield f"{name}: {turn} has no input."


def no_input_ran_twice(run):
    runs = run.rig.witness.runs()
    yield from (f"{tag} ran {count} times." for tag, count in runs.items() if count > 1)
    for account in run.accounts:
        for tag, turn in account.inputs:
            if account.turns.get(turn) == "completed" and not runs[tag]:
                yield f"{account.conversation.id}: {tag} completed, and never reached the agent."


def agents_remember(run):
    for account in run.accounts:
        completed = set()
        for tag, turn in account.inputs:
            forgotten = completed - run.rig.witness.history.get(tag, completed)
            if forgotten and not account.conversation.forgets:
                yield f"{account.conversation.id}: {tag} ran without {sorted(forgotten)}."
            if account.turns.get(turn) == "completed":
                completed.add(tag)
        if account.events[-1][1]["type"] == "agent.session.failed":
            yield f"{account.conversation.id}: {account.events[-1][1]['session']['error']}"


def answers_are_what_the_model_sent(run):
    sent = run.rig.witness.sent
    for account in run.accounts:
        for turn, status in account.turns.items():
            tags = [tag for tag, its_turn in account.inputs if its_turn == turn]
            if account.conversation.cli == STANDIN:  # which gives one answer to all of them
                messages = [Sent("".join(m.text for tag in tags for m in sent[tag]), True)]
            else:
                messages = [message for tag in tags for message in sent[tag]]
            items = [item for item in account.items if item["turn_id"] == turn]
            yield from _faults_in(turn, status, items, messages)
    for user in run.users:
        for path, (tag, _) in user.responses.items():
            if response := run.client.get(path):
                yield from _faults_in(path, response["status"], response["output"], sent[tag])


def _faults_in(name, status, items, messages):
    """A turn that completed has every whole message. One that did not has their beginnings."""
    answers = [item for item in items if item.get("role") == "assistant"]
    texts = [(item["status"], item["content"][0]["text"]) for item in answers]
    for _, text in texts:
        if not any(message.text.startswith(text) for message in messages):
            yield f"{name} has an answer that was never sent: {text[:200]!r}"
    stored = [text for state, text in texts if state == "completed"]
    whole = [message.text for message in messages if message.whole]
    if stored != (whole if status == "completed" else whole[: len(stored)]):
        yield f"{name} is {status} with {stored!r:.500}, and the model sent {whole!r:.500}."


def resumed_streams_are_whole(run):
    for account in run.accounts:
        name, read = account.conversation.id, account.conversation.reader.events
        if [number for number, _ in read] != list(range(1, len(account.events) + 1)):
            yield f"{name}: the resumed stream has a gap or a repeat."
        elif read != account.events:
            yield f"{name}: the resumed stream differs from its replay."


def streams_agree_with_items(run):
    for account in run.accounts:
        name, items, texts = account.conversation.id, {}, defaultdict(str)
        for _, event in account.conversation.reader.events:
            if "item" in event:
                items[event["item"]["id"]] = event["item"]
            elif event["type"].endswith("output_text.delta"):
                texts[event["item_id"]] += event["delta"]
        if list(items.values()) != account.items:
            yield f"{name}: the stream's items are not the stored ones."
        for item in account.items:
            if item["status"] == "in_progress":
                yield f"{name}: {item['id']} never ended."
            elif (
                item.get("role") == "assistant" and item["content"][0]["text"] != texts[item["id"]]
            ):
                yield f"{name}: {item['id']} is not the sum of its deltas."


def due_webhooks_arrive(run):
    arrived = run.webhooks()
    for user in run.users:
        for conversation in [*user.conversations, *user.ended]:
            due = Counter(WEBHOOKS.get(event["type"]) for _, event in conversation.reader.events)
            for kind, count in due.items():
                if kind and (got := len(arrived[conversation.id, kind])) < count:
                    yield f"{conversation.id}: {got} of {count} {kind} webhooks arrived."


def no_process_is_left(run):
    yield from (f"{process} is left." for process in run.rig.agents())


def no_descriptor_is_left(run):
    if (more := run.rig.descriptors() - run.rig.idle_descriptors) > 0:
        yield f"The server has {more} more descriptors than at its start."


def no_file_is_left(run):
    server = run.rig.server
    state = server.state_dir
    # No route lists the sessions behind responses.
    tables = "sessions WHERE NOT deleted", "uploads", "environments", "artifacts"
    recorded = set(server.column(" UNION ".join(f"SELECT id FROM {table}" for table in tables)))
    for pattern in ("homes/*", "files/*", "artifacts/*", "artifacts/*/*/*", "workspaces/*/*"):
        for path in state.glob(pattern):
            if path.name.removesuffix(".tar.gz") not in recorded:
                yield f"{path} belongs to nothing."
    temporary = [path for each in run.rig.servers for path in each.temp_dir.iterdir()]
    drafts = state.glob("workspaces/*/*/.upload-*")
    for path in [*state.glob("unsettled/*/*"), *drafts, *temporary]:
        yield f"{path} is left."


def no_secret_is_out_of_place(run):
    places = dict(_files(run.rig))
    places |= {each.conversation.path: repr(each.events).encode() for each in run.accounts}
    for place, data in places.items():
        yield from (f"{place} holds {s[:11]}..." for s in run.rig.secrets if s.encode() in data)


def what_is_deleted_is_gone(run):
    erased = {tag for user in run.users for tag in user.erased}
    for place, data in _files(run.rig, but="state.db"):
        yield from (f"{place} holds {tag}." for tag in erased if tag.encode() in data)


def nothing_was_unexpected(run):
    for client in [run.client, *(user.client for user in run.users)]:
        yield from client.surprises
    for server in run.rig.servers:
        _, found, rest = server.log.partition("Traceback")
        if found:
            yield f"{server.root.name} logged a traceback{rest[:3000]}"


def _files(rig, but=None):
    yield "The database", rig.server.stored
    for path in rig.directory.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file() and not path.is_symlink() and path.name != but:
                yield path, path.read_bytes()


INVARIANTS = (
    acknowledged_objects_are_there,
    each_input_has_one_terminal_turn,
    no_input_ran_twice,
    agents_remember,
    answers_are_what_the_model_sent,
    resumed_streams_are_whole,
    streams_agree_with_items,
    due_webhooks_arrive,
    no_process_is_left,
    no_descriptor_is_left,
    no_file_is_left,
    no_secret_is_out_of_place,
    what_is_deleted_is_gone,
    nothing_was_unexpected,
)
EVENTUAL = (
    due_webhooks_arrive,
    no_process_is_left,
    no_descriptor_is_left,
    no_file_is_left,
    what_is_deleted_is_gone,
)
"""The server works towards these in the background, so they are given time."""
