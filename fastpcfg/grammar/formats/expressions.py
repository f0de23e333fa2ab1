"""What notations with groups, repetition and character classes share: turning those into plain rules."""

import re
import sys
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from fastpcfg import limits
from fastpcfg.errors import GrammarError
from fastpcfg.grammar.characters import CharacterClass, Range, complement
from fastpcfg.grammar.rules import Draft, Hidden, Numbering

CLASS = r"\[(?:[^\]\\\n]|\\.)*+\]"
REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_CHARACTER = r"\\x[\da-fA-F]{2}|\\u[\da-fA-F]{4}|\\U[\da-fA-F]{8}|\\?[\s\S]"
_RANGE = re.compile(rf"({_CHARACTER})(?:-({_CHARACTER}))?")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def unescaped(text: str) -> str:
    return "".join(map(_character, re.findall(_CHARACTER, text)))


def _character(spelled: str) -> str:
    if len(spelled) == 1:
        return spelled
    if len(spelled) > 2:
        code = int(spelled[2:], 16)
        if code > sys.maxunicode:
            raise GrammarError(f"{spelled} is past the last character")
        return chr(code)
    if spelled[1].isalnum() and spelled[1] not in _CONTROLS:
        raise GrammarError(rf"unknown escape {spelled}; there are \n, \r, \t, \xHH, \uHHHH and \UHHHHHHHH")
    return _CONTROLS.get(spelled[1], spelled[1])


def read_class(bracketed: str) -> CharacterClass | str:
    """A class of one character is that character."""
    is_negated = bracketed.startswith("[^")
    ranges: list[Range] = []
    for low, high in _RANGE.findall(bracketed[1 + is_negated : -1]):
        ranges.append((ord(_character(low)), ord(_character(high or low))))
        if ranges[-1][0] > ranges[-1][1]:
            raise GrammarError(f"the range {low}-{high} runs backwards")
    found = CharacterClass(complement(ranges) if is_negated else tuple(ranges))
    return found.character(0) if found.size == 1 else found


class Alternative(NamedTuple):
    codes: list[int]
    weight: float | None


@dataclass
class _Group:
    """Its finished alternatives, the one being read, and where the last item starts in that."""

    alternatives: list[Alternative] = field(default_factory=list)
    codes: list[int] = field(default_factory=list)
    weight: float | None = None
    last: int | None = None


@dataclass(eq=False)
class _Unnamed:
    """A hidden symbol, until all the names that it must avoid are known."""

    owner: str


class RuleBuilder:
    """Takes right sides piece by piece, as a reader meets them."""

    def __init__(self) -> None:
        self.draft = Draft()
        self._groups = [_Group()]
        self._owner, self._copies, self._has_weights = "", 0, False
        self._own: list[tuple[int, Alternative]] = []
        self._hidden: list[tuple[int, Alternative, int]] = []

    @property
    def depth(self) -> int:
        return len(self._groups) - 1

    @property
    def is_weighed(self) -> bool:
        """Whether the alternative that is being read has its weight."""
        return self._groups[-1].weight is not None

    def begin(self, lhs: Hashable) -> None:
        self._lhs, self._owner = self.draft.symbols[lhs], str(lhs)

    def item(self, codes: list[int]) -> None:
        group = self._groups[-1]
        group.last = len(group.codes)
        group.codes += codes

    def characters(self, text: str) -> None:
        self.item([~self.draft.terminals[character] for character in text])

    def weigh(self, weight: float) -> None:
        self._groups[-1].weight, self._groups[-1].last, self._has_weights = weight, None, True

    def bar(self) -> None:
        """Ends an alternative."""
        group = self._groups[-1]
        alternative = Alternative(group.codes, group.weight)
        if self.depth:
            group.alternatives.append(alternative)
        else:
            self._own.append((self._lhs, alternative))
        group.codes, group.weight, group.last = [], None, None

    def open(self) -> None:
        self._groups.append(_Group())

    def close(self) -> int:
        """Returns the group's number of alternatives."""
        if not self.depth:
            raise GrammarError("this ) closes nothing")
        self.bar()
        alternatives = self._groups.pop().alternatives
        if len({each.weight is None for each in alternatives}) > 1:
            raise GrammarError("an alternative of this group has no [probability], though others have one")
        if len(alternatives) == 1 and alternatives[0].weight is None and len(alternatives[0].codes) < 10:
            self.item(alternatives[0].codes)
        else:
            self.item([self._define(self._new_symbol(), alternatives)])
        return len(alternatives)

    def repeat(self, least: int, most: int | None) -> None:
        """Repeats the last item, so that each number of times has one derivation."""
        group = self._groups[-1]
        if group.last is None:
            raise GrammarError("there is nothing before this to repeat")
        if most is not None and most < least:
            raise GrammarError(f"at least {least} and at most {most} times is never")
        once = group.codes[group.last :]
        del group.codes[group.last :]
        if not once:
            return
        self._copies += max(max(least, most or 0) - 1, 0) * len(once)
        if self._copies > limits.REPEATED_ITEMS:
            raise GrammarError(f"the repetitions make more than {limits.REPEATED_ITEMS:,} copies")
        rest: list[int] = []
        if most is None:
            loop = self._new_symbol()
            rest, least = [self._choice(loop, [loop, *once], once if least else [])], max(least - 1, 0)
        else:
            for _ in range(most - least):
                rest = [self._choice(self._new_symbol(), once + rest, [])]
        group.codes += once * least + rest

    def _new_symbol(self) -> int:
        return self.draft.symbols[_Unnamed(self._owner)]

    def _choice(self, symbol: int, *sides: list[int]) -> int:
        return self._define(symbol, [Alternative(codes, None) for codes in sides])

    def _define(self, symbol: int, alternatives: list[Alternative]) -> int:
        self._hidden += [(symbol, each, len(alternatives)) for each in alternatives]
        return symbol

    def finish(self) -> Draft:
        """The rules as they were written, and then those of the hidden symbols."""
        draft, default = self.draft, 1.0 if self._has_weights else None
        for lhs, (codes, weight) in self._own:
            draft.add(lhs, codes, default if weight is None else weight)
        for lhs, (codes, weight), choices in self._hidden:
            if weight is None:
                draft.even_shares[len(draft.lhs)] = 1 / choices
            draft.add(lhs, codes, default if weight is None else weight)
        used: Counter[str] = Counter()

        def named(owner: str) -> Hidden:
            while True:
                used[owner] += 1
                if (name := Hidden(f"{owner}.{used[owner]}")) not in draft.symbols:
                    return name

        names = [named(each.owner) if isinstance(each, _Unnamed) else each for each in draft.symbols]
        draft.symbols = Numbering(zip(names, range(len(names))))
        return draft
