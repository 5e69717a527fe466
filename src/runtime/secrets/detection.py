"""Tells secrets from settings, among a caller's variables and headers.

Settings must not be masked, because an agent's answers and function calls often repeat them.
"""

import re
from collections.abc import Mapping

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

# These match a name written as lower-case words with a space between them.
_CREDENTIAL = re.compile(
    r"(secret|token|password|passwd|passphrase|pwd|credential|cookie|signature|mnemonic)s?\b"
    r"|\b(api|access|app|private|secret)?keys?\b"
    r"|\b(o?auth|authorization|authentication|pass|pw|creds?|sig|jwt|pat|salt|seed|licen[cs]e"
    r"|session|private)\b"
)
_LOOKUP_KEY = re.compile(r"\b(project|space|issue|cache|object|partition|primary|sort|public) key")
_LABEL = re.compile(r"\b(id|name|user|username|path|dir|file|sha|commit|version|type|mode|model)$")
_ADDRESS = re.compile(r"\b(url|uri|host|domain|endpoint|issuer|audience|provider|method|header)$")

_DECLARED = re.compile(r"://[^/@:]*:[^/@]+@|^(bearer|basic|token) |(password|pwd)=", re.IGNORECASE)
_TELLTALE = re.compile(r"\b(secret|password|token)\b|[?&]\w*(key|token|sig)=", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{10,}")
# Words with a number after them, or a number as long as a timestamp.
_READABLE = re.compile(r"([A-Z]{,16}|[a-z]{,20})([A-Z][a-z]{2,16})*\d{,8}|\d{,14}")


def names_a_credential(name: str) -> bool:
    """True of `X-Api-Key` and `PGPASSWORD`, and not of `AUTHOR`, `AUTH_URL` or `KEY_FILE`."""
    words = _words(name)
    return _mentions_a_credential(words) and not (_LABEL.search(words) or _ADDRESS.search(words))


def secrets_among(named: Mapping[str, str]) -> list[str]:
    return [value for name, value in named.items() if _is_secret(name, value)]


def _is_secret(name: str, value: str) -> bool:
    if names_a_credential(name) or _DECLARED.search(value):
        return True
    words = _words(name)
    if _LABEL.search(words) and not _mentions_a_credential(words):
        return False  # a tenant's id or a commit looks as random as a key
    looks_random = not all(map(_READABLE.fullmatch, _LONG_RUN.findall(value)))
    return looks_random or _TELLTALE.search(value) is not None


def _words(name: str) -> str:
    return " ".join(_NAME_WORD.findall(name)).lower()


def _mentions_a_credential(words: str) -> bool:
    return _CREDENTIAL.search(_LOOKUP_KEY.sub("", words)) is not None
