"""Terminals that stand for any one of many characters."""

import re
import sys
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import index

import numpy as np

from fastpcfg.arrays import Ints, ints, offsets_of, ranges
from fastpcfg.errors import GrammarError

Range = tuple[int, int]
# Surrogates are no characters: no encoding holds them.
_CHARACTERS = (0, 0xD7FF), (0xE000, sys.maxunicode)
_NEEDS_ESCAPE = re.compile(r"[\\\[\]^-]")


@dataclass(frozen=True)
class CharacterClass:
    """A terminal for any one character in `ranges`, which are inclusive pairs of code points."""

    ranges: tuple[Range, ...]

    def __post_init__(self) -> None:
        merged: list[Range] = []
        for first, last in sorted((index(first), index(last)) for first, last in self.ranges):
            if not 0 <= first <= last <= sys.maxunicode:
                raise GrammarError(f"{first} to {last} is not a range of code points")
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = merged[-1][0], max(last, merged[-1][1])
            else:
                merged.append((first, last))
        clipped = ((max(a, low), min(b, high)) for a, b in merged for low, high in _CHARACTERS)
        object.__setattr__(self, "ranges", tuple((a, b) for a, b in clipped if a <= b))
        if not self.ranges:
            raise GrammarError("the character class matches nothing")

    def __contains__(self, token: object) -> bool:
        if not is_character(token):
            return False
        code = ord(str(token))
        at = bisect_right(self.ranges, (code, sys.maxunicode))
        return at > 0 and code <= self.ranges[at - 1][1]

    def __iter__(self) -> Iterator[str]:
        return (chr(code) for first, last in self.ranges for code in range(first, last + 1))

    @cached_property
    def size(self) -> int:
        return sum(last + 1 - first for first, last in self.ranges)

    def character(self, number: int) -> str:
        """Its character of this number, from 0."""
        for first, last in self.ranges:
            if number <= last - first:
                return chr(first + number)
            number -= last + 1 - first
        raise IndexError("the class has fewer characters")

    def __repr__(self) -> str:
        """As the text format has it."""
        others = complement(self.ranges)
        is_negated = bool(others) and self.ranges[-1][1] == sys.maxunicode
        parts = (
            _spelled(first) + "-" * (last > first + 1) + _spelled(last) * (last > first)
            for first, last in (others if is_negated else self.ranges)
        )
        return f"[{'^' * is_negated}{''.join(parts)}]"


def complement(taken: Iterable[Range]) -> tuple[Range, ...]:
    """The characters outside these ranges."""
    gaps, first = [], 0
    for low, high in sorted([*taken, (0xD800, 0xDFFF), (sys.maxunicode + 1, sys.maxunicode + 1)]):
        if first < low:
            gaps.append((first, low - 1))
        first = max(first, high + 1)
    return tuple(gaps)


def is_character(token: object) -> bool:
    return isinstance(token, str) and len(token) == 1


def _spelled(code: int) -> str:
    character = chr(code)
    if not character.isprintable():
        return ascii(character)[1:-1]
    return "\\" + character if _NEEDS_ESCAPE.match(character) else character


class Alphabet(dict[Hashable, int]):
    """Numbers each token by the terminals that it matches: row r has `matches[first[r]:first[r + 1]]`.

    The first rows are the terminals' own, and one for a token that matches nothing. Then comes one for
    each stretch of characters that no class and no terminal tells apart.
    """

    first: Ints
    matches: Ints

    def __init__(self, terminals: Sequence[Hashable], token_ids: dict[Hashable, int]) -> None:
        super().__init__({token: row for token, row in token_ids.items() if not is_character(token)})
        self._unknown = len(terminals)
        spans = [(first, last + 1, t) for t, each in enumerate(terminals) for first, last in _ranges_of(each)]
        starts, stops, owner = np.array(spans, int).reshape(-1, 3).T
        edges = np.unique(np.concatenate(([0], starts, stops)))
        starts, stops = ints(edges.searchsorted(starts)), ints(edges.searchsorted(stops))
        stretch = ranges(starts, stops)
        own = np.arange(len(terminals))
        self.matches = ints(np.append(own, owner.repeat(stops - starts)[stretch.argsort(kind="stable")]))
        sizes = np.ones_like(own), [0], np.bincount(stretch, minlength=len(edges))
        self.first = offsets_of(np.concatenate(sizes))
        self._edges = edges.tolist()

    @property
    def sizes(self) -> Ints:
        """How many tokens have each row."""
        own = np.zeros(self._unknown + 1, int)
        own[
            [
                row
                for token, row in list(self.items())
                if row < self._unknown and type(token) is not CharacterClass
            ]
        ] = 1
        return ints(np.concatenate((own, np.diff(self._edges), [0])))

    def __missing__(self, token: Hashable) -> int:
        if not is_character(token):
            return self._unknown
        row = self._unknown + bisect_right(self._edges, ord(str(token)))
        self[token] = row = row if self.first[row] < self.first[row + 1] else self._unknown
        return row


def _ranges_of(terminal: Hashable) -> Iterable[Range]:
    if isinstance(terminal, CharacterClass):
        return terminal.ranges
    return [(ord(str(terminal)),) * 2] if is_character(terminal) else []
