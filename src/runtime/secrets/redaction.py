"""Masks registered secrets, and tokens of well-known shapes, in text."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits
from typing import Any
from urllib.parse import quote, unquote

from agent_sandbox.runtime.pacing.slices import SLICE, STEP, joined, pause, slices

MASK = "[REDACTED]"

Guesses = list[tuple[int, str]]
"""What was masked only for its shape, each with the index of its mask in the redacted text."""

_SCHEMES = frozenset({"bearer", "basic", "token"})

# Common placeholder keys and setting values. Masking these would only spoil prose.
_STOCK = re.compile(
    r"anything|placeholder|not.needed|lm.?studio|password|postgres|python3"
    r"|production|development|disabled|localhost|127\.0\.0\.1|\w+\.utf-?8",
    re.IGNORECASE,
)

_ALNUM = ascii_letters + digits
_BASE64 = _ALNUM + "+/="
_BASE64URL = _ALNUM + "-_"

# A token's prefixes, the alphabet of the rest, and the least length of the rest. The prefix stays
# readable, so a stream has nothing to hold back until it has seen a whole one.
_SHAPES = [
    (["sk-", "sk_live_", "sk_test_", "rk_live_"], _ALNUM, 20),
    (["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-ant-", "sk-or-"], _BASE64URL, 20),
    (["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_", "npm_"], _ALNUM, 30),
    (["github_pat_", "glpat-", "xoxb-", "xoxp-", "xapp-", "AIzaSy"], _BASE64URL, 20),
    (["AKIA"], ascii_uppercase + digits, 16),
    (["whsec_"], _BASE64, 32),
    (["Bearer ", "eyJhbGci", "eyJ0eXAi", "eyJraWQi"], _BASE64URL + ".", 32),
    (
        [f"BEGIN {kind}PRIVATE KEY-----" for kind in ("", "RSA ", "EC ", "OPENSSH ")],
        _BASE64 + "\r\n\\ \t",  # it may be indented, or have its lines numbered
        48,
    ),
]
_BODIES = {
    prefix: (re.compile(f"[{re.escape(alphabet)}]*"), least)
    for prefixes, alphabet, least in _SHAPES
    for prefix in prefixes
}
_PREFIXES = sorted(_BODIES, key=len, reverse=True)
# A prefix starts a word. Looking behind only after the literal lets `re` skip ahead quickly.
_PREFIX = re.compile("|".join(rf"{p}(?<![A-Za-z0-9]{p})" for p in map(re.escape, _PREFIXES)))
_LONGEST_PREFIX = len(_PREFIXES[0])


def _clue(first: str) -> re.Pattern[str]:
    """Finds the prefixes in which `first` follows the lower-case letters, if there are any."""
    ends = {p: end for p in _PREFIXES if (end := p.lstrip(ascii_lowercase)).startswith(first)}
    before = {p.removesuffix(end)[-1:] for p, end in ends.items()}
    likely = "" if "" in before else f"(?<=[{''.join(before)}].)"
    whole = (rf"{re.escape(end[1:])}(?<=(?<![A-Za-z0-9]){re.escape(p)})" for p, end in ends.items())
    return re.compile(f"{re.escape(first)}{likely}(?:{'|'.join(whole)})")


# `re` is quickest with one literal first character that is rare in prose.
_CLUES = {first: _clue(first) for first in {p.lstrip(ascii_lowercase)[0] for p in _PREFIXES}}


class Redactor:
    def __init__(self, secrets: Iterable[str], *, shapes: bool = True) -> None:
        self._shapes = shapes
        self._secrets = _in_order(form for secret in secrets for form in _forms(secret))

    def including(self, secrets: Iterable[str]) -> "Redactor":
        if not (more := Redactor(secrets, shapes=self._shapes))._secrets:
            return self
        more._secrets = _in_order([*self._secrets, *more._secrets])
        return more

    @cached_property
    def exact(self) -> "Redactor":
        """For data that programs act on. It masks the registered secrets, and guesses no shapes."""
        exact = Redactor((), shapes=False)
        exact._secrets = self._secrets
        return exact

    def redact(self, text: str, guesses: Guesses | None = None) -> str:
        """Adds to `guesses`, if they are given."""
        if not any(self._finds_any(text, start) for start in range(0, len(text), SLICE)):
            return text
        stream = RedactedStream(self._secrets, self._shapes, guesses)
        return joined(stream.whole(text))

    def deep(self, value: Any) -> Any:
        """Redact every string in a JSON value, keys included."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, dict):
            return {self.deep(key): self.deep(entry) for key, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self.deep(entry) for entry in value]
        return value

    def stream(self) -> "RedactedStream":
        return RedactedStream(self._secrets, self._shapes)

    def _finds_any(self, text: str, start: int) -> bool:
        """Whether something to mask may begin in the slice at `start`."""
        end = start + SLICE
        pause(STEP + min(len(text), SLICE))
        return any(text.find(each, start, end + len(each)) >= 0 for each in self._secrets) or (
            self._shapes and _has_clue(text, start, end + _LONGEST_PREFIX)
        )


def restored(text: str, guesses: Guesses) -> str:
    """Put back what `redact` has only guessed to be a secret."""

    def pieces(done: int = 0) -> Iterator[str]:
        for index, hidden in guesses:
            yield from slices(text, done, index)
            yield hidden
            done = index + len(MASK)
        yield from slices(text, done)

    return joined(pieces())


class RedactedStream:
    """Redacts text that arrives in deltas. The joined output equals `redact` of the whole."""

    def __init__(self, secrets: list[str], shapes: bool, guesses: Guesses | None = None) -> None:
        self._held = dict.fromkeys(secrets, "")
        self._tokens = _Tokens(guesses) if shapes else None

    def feed(self, text: str) -> str:
        """Return the text that is safe to show. What may begin a secret is held back."""
        for secret, held in self._held.items():
            if held or secret[0] in text:
                *before, rest = (held + text).split(secret)
                safe = _start_of_partial(rest, secret)
                self._held[secret] = rest[safe:]
                text = MASK.join([*before, rest[:safe]])
        return self._tokens.feed(text, last=False) if self._tokens else text

    def whole(self, text: str) -> Iterator[str]:
        yield from map(self.feed, slices(text))
        yield self.flush()

    def flush(self) -> str:
        """End the text, and return what was held back. The stream can then take another."""
        text = ""
        for secret, held in self._held.items():
            text = (held + text).replace(secret, MASK)
            self._held[secret] = ""
        if self._tokens:
            text = self._tokens.feed(text, last=True)
            self._tokens = _Tokens()
        return text


class _Tokens:
    """Masks tokens of well-known shapes, such as `sk-...`, in a stream."""

    def __init__(self, guesses: Guesses | None = None) -> None:
        self._guesses = guesses
        self._length = 0  # of all that is shown
        self._tail = ""  # the end of the text so far, in which a prefix may have begun
        self._scan = 0  # no token starts before this index of the tail
        self._done = 0  # the tail is shown or masked up to this index
        self._open: re.Pattern[str] | None = None  # the body of a masked token that may go on

    def feed(self, delta: str, *, last: bool) -> str:
        text = self._tail + delta
        shown = []
        safe = len(text)
        undecided = len(text) - _LONGEST_PREFIX
        if self._open:
            self._swallow(self._open, text)
        position = self._scan
        has_clue = _has_clue(text, position, len(text))
        while has_clue and (prefix := _PREFIX.search(text, position)):
            body, least = _BODIES[prefix[0]]
            end = _end_of_run(body, text, prefix.end())
            if end - prefix.end() >= least:
                shown += [text[self._done : prefix.end()], MASK]
                self._length += prefix.end() - self._done + len(MASK)
                self._done = prefix.end()
                self._swallow(body, text)
                position = end
            elif end == len(text) and not last:
                safe = prefix.end()
                undecided = min(undecided, prefix.start())
                break
            else:
                position = prefix.start() + 1
        shown.append(text[self._done : safe])
        self._length += len(shown[-1])

        scan = max(self._scan, undecided)
        cut = max(scan - 1, 0)  # one character more, to tell whether a word starts there
        self._tail, self._scan, self._done = text[cut:], scan - cut, safe - cut
        return "".join(shown)

    def _swallow(self, body: re.Pattern[str], text: str) -> None:
        end = _end_of_run(body, text, self._done)
        if self._guesses is not None:
            self._guesses.append((self._length - len(MASK), text[self._done : end]))
        self._scan = self._done = end
        self._open = body if end == len(text) else None


def _has_clue(text: str, start: int, end: int) -> bool:
    """Whether a token may begin there. It is told far sooner than where."""
    for first, clue in _CLUES.items():
        if (at := text.find(first, start, end)) >= 0 and clue.search(text, at, end):
            return True
    return False


def _end_of_run(run: re.Pattern[str], text: str, start: int) -> int:
    match = run.match(text, start)
    return match.end() if match else start


def _start_of_partial(text: str, secret: str) -> int:
    """The index of a trailing prefix of the secret, or the text's length if there is none."""
    start = max(len(text) - len(secret) + 1, 0)
    while (start := text.find(secret[0], start)) >= 0:
        if secret.startswith(text[start:]):
            return start
        start += 1
    return len(text)


def _in_order(forms: Iterable[str]) -> list[str]:
    """Longest first, or a secret inside another would leave the rest of that one readable."""
    return sorted(set(forms), key=lambda form: (-len(form), form))


def _forms(value: str) -> Iterator[str]:
    """The spellings in which a registered value is likely to be echoed."""
    scheme, _, token = value.strip().partition(" ")
    if scheme.lower() not in _SCHEMES:
        token = value
    secret = token.strip() if _can_be_secret(token.strip()) else value.strip()
    if _can_be_secret(secret):
        yield secret
        yield json.dumps(secret)[1:-1]  # not msgspec, which cannot write é as \u00e9
        yield quote(secret, safe="", errors="replace")
    if url := re.match(r"[\w+]+://[^:/@]*:([^/]+)@", secret):
        yield from _forms(unquote(url[1]))


def _can_be_secret(value: str) -> bool:
    mixed = any(map(str.isalpha, value)) and any(map(str.isdigit, value))
    return len(value) >= (6 if mixed else 8) and not _STOCK.fullmatch(value)
