"""Rounds of traffic, one fault, rest, and a check of every invariant."""

import json
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice

from tests.chaos import cluster, faults
from tests.chaos.clients import Client
from tests.chaos.invariants import ENDINGS, EVENTUAL, INVARIANTS, Account
from tests.chaos.users import DEFINITIONS, FILES, User, name_of
from tests.support.server import eventually

USERS = 3
ACTIONS = 5  # of each user in a round
PATIENCE = 30


def schedule(seed, count, kills, others=faults.OTHERS):
    """`kills` SIGKILLs of the server, and the other kinds in equal parts."""
    chosen = [faults.kill_server] * kills + list(islice(cycle(others), count - kills))
    random.Random(seed).shuffle(chosen)
    return chosen


class Run:
    """The seed decides the faults and the traffic. Their interleaving is left to chance."""

    def __init__(self, rig, seed):
        rig.prepare()
        self.rig = rig
        self.client = Client(rig.front)
        self.users = [User(rig, f"{seed}/{number}") for number in range(USERS + 1)]
        self.accounts = []
        self.after_check = []
        self.slowest_stop = 0
        self.turns = {}  # the status of every turn that a check has seen
        self._random = random.Random(seed)
        self._traffic = []
        self._arrived = defaultdict(set)
        self._resumptions = {}

    def suffer(self, fault):
        """What is wrong after one round, by invariant."""
        for user in self.users:
            user.ended, user.deleted, user.erased = [], set(), set()
        for reader in self.readers():
            reader.start()
        while self.after_check:
            self.after_check.pop()()
        with ThreadPoolExecutor(USERS) as self._threads:
            fault(self, self.users[0])
        while self._traffic:
            self._traffic.pop().result()
        self._rest()
        problems = self.check()
        turns = {id: status for account in self.accounts for id, status in account.turns.items()}
        failed = [id for id in turns.keys() - self.turns.keys() if turns[id] == "failed"]
        if failed and fault in (*faults.HARMLESS, *cluster.HARMLESS):
            problems["no_turn_fails_without_cause"] = failed
        self.turns |= turns
        return problems

    def start_traffic(self):
        """Returns at some moment in the middle of it."""

        def act(user):
            for _ in range(ACTIONS):
                user.act()
                time.sleep(user.random.uniform(0, 0.1))

        self._traffic = [self._threads.submit(act, user) for user in self.users[1:]]
        time.sleep(self._random.uniform(0.02, 0.3))

    def check(self, patience=PATIENCE):
        problems = {}
        for invariant in INVARIANTS:
            deadline = time.monotonic() + patience * (invariant in EVENTUAL)
            while (found := list(invariant(self))) and time.monotonic() < deadline:
                time.sleep(0.15)
            if found:
                problems[invariant.__name__] = found
            self.client.close()
        return problems

    def readers(self):
        return [each.reader for user in self.users for each in user.conversations[:]]

    def webhooks(self):
        """By session and type, the ids of the webhooks that the receiver has taken."""
        posts = self.rig.receiver.posts
        while posts:
            post = posts.pop()
            with suppress(json.JSONDecodeError):  # its sender was killed
                if post.status == 200:
                    event = post.event
                    self._arrived[event["data"]["id"], event["type"]].add(event["id"])
        return self._arrived

    def figures(self):
        figures = sum((user.tally for user in self.users), Counter())
        statuses = sum((user.client.statuses for user in self.users), Counter())
        figures["requests"], figures["requests refused with 503"] = statuses.total(), statuses[503]
        figures.update(f"turns {status}" for status in self.turns.values())
        figures["streams resumed"] = sum(self._resumptions.values())
        figures["webhooks"] = sum(map(len, self.webhooks().values()))
        return figures

    def _rest(self):
        """Let all work end and every reader catch up, and take down what the server says."""
        self.accounts = []
        for user in self.users:
            user.finish()
            for path in user.responses:
                eventually(lambda path=path: self._has_ended(path), f"{path} to end")
            self._resolve_doubts(user)
            user.client.close()
            present = [each for each in user.conversations if self.client.get(each.path)]
            self.accounts += [Account.fetch(self.client, each) for each in present]
        for account in self.accounts:
            reader, length = account.conversation.reader, len(account.events)
            with suppress(AssertionError):  # an invariant says what it lacks
                eventually(lambda r=reader, n=length: len(r.events) >= n, timeout=PATIENCE)
            self._resumptions[account.conversation.id] = reader.resumptions
        for reader in self.readers():
            reader.stop()

    def _has_ended(self, path):
        response = self.client.get(path)
        return response is None or response["status"] in ENDINGS

    def _resolve_doubts(self, user):
        """A creation that got no answer may have happened."""
        for collection in (FILES, DEFINITIONS) if user.doubtful else ():
            for entry in self.client.listed(collection):
                if name_of(entry) in user.doubtful:
                    user.objects[f"{collection}/{entry['id']}"] = entry
        user.doubtful.clear()
