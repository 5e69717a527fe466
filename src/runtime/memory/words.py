"""Splits text into the words that a search compares, in any script."""

import operator
import re
import unicodedata
from collections.abc import Iterator

from Stemmer import Stemmer  # type: ignore[import-not-found]

MOST_QUERY_WORDS = 32
EXCERPT_CHARACTERS = 400

# Nothing marks a word's end in these, so each character and each pair of neighbours is a word.
_UNSPACED = (
    "\u0e00-\u0eff\u0f40-\u0fbc\u1000-\u1049\u1780-\u17d3"  # Thai, Lao, Tibetan, Myanmar, Khmer
    "\u3005\u3007\u3041-\u30fa\u30fc-\u30ff"  # kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\uac00-\ud7a3"  # Hangul, which joins particles to its words
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs
_RUN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC}])+)")
_ASCII_RUN = re.compile("[a-z0-9]+")  # the same for folded ASCII, and ten times as fast
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]+")  # and Hebrew and Arabic vowels

_stem = Stemmer("english", 0).stemWord  # its cache costs more than it saves


def of_text(text: str) -> list[str]:
    """Each word once."""
    words: list[str] = []
    for token in dict.fromkeys(_folded(text).split()):
        if token.isascii():
            words += map(_stem, _ASCII_RUN.findall(token))
        else:
            for unspaced, word in _RUN.findall(token):
                words += [_stem(word)] if word else [*unspaced, *_pairs(unspaced)]
    return list(dict.fromkeys(words))


def of_query(query: str) -> list[str]:
    """The words that a text has if it holds the query."""
    words: list[str] = []
    for unspaced, word in _RUN.findall(_folded(query)):
        words += [_stem(word)] if word else list(_pairs(unspaced)) or [unspaced]
    return list(dict.fromkeys(words))


def excerpt(text: str, query_words: list[str]) -> str:
    """The part of the text that has the most of the words."""
    if len(text) <= EXCERPT_CHARACTERS:
        return text
    step = EXCERPT_CHARACTERS // 2
    # A stem is a word's beginning, but that a final y becomes an i.
    beginnings = [word.removesuffix("i") or word for word in query_words]

    def score(start: int) -> int:
        part = _folded(text[start : start + step + step // 2])
        return sum(len(beginning) for beginning in beginnings if beginning in part)

    start = max(0, max(range(0, len(text), step), key=score) - step // 4)
    end = start + EXCERPT_CHARACTERS
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def _folded(text: str) -> str:
    """Without case, accents and such variants as full-width letters."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed))


def _pairs(run: str) -> Iterator[str]:
    return map(operator.add, run, run[1:])
