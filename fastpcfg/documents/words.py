"""A sentence's own words, as white space divides them, and the tokens that make each."""

import re
from bisect import bisect_left
from typing import NamedTuple

from fastpcfg.documents.passages import Passage

_WORD = re.compile(r"\S+")


class WrittenWord(NamedTuple):
    """`tokens` are those that start in it, or in the space before it, as a grammar's own may.

    In `. . .`, which is one token, the later words have none.
    """

    text: str
    start: int
    end: int
    tokens: slice


def written_words(passage: Passage) -> list[WrittenWord]:
    if passage.spans is None:
        return written_tokens(passage)
    starts, words, first = [start for start, _ in passage.spans], [], 0
    for word in _WORD.finditer(passage.text):
        start, end = passage.start + word.start(), passage.start + word.end()
        stop = bisect_left(starts, end)
        words.append(WrittenWord(word[0], start, end, slice(first, stop)))
        first = stop
    return words


def written_tokens(passage: Passage) -> list[WrittenWord]:
    """Each token as a word of its own."""
    return [
        WrittenWord(passage.written(start, end), start, end, slice(at, at + 1))
        for at, (start, end) in enumerate(passage.offsets)
    ]
