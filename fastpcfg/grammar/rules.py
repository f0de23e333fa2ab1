"""Rules as objects, and as the arrays that a `Grammar` keeps."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastpcfg.grammar.lexers import Lexer


@dataclass(frozen=True, slots=True)
class Terminal:
    """A word on a rule's right side. Anything else there is a nonterminal."""

    word: Hashable

    def __repr__(self) -> str:
        return f"Terminal({self.word!r})"


class Hidden(str):
    """The name of a nonterminal that stays out of trees: its children go to its parent."""

    __slots__ = ()


class Alias(str):
    """The name of a nonterminal that trees show up to its last dot, so that several can share a label."""

    __slots__ = ()


# By the names that files have for them.
SYMBOL_KINDS: dict[str, type[str]] = {"hidden": Hidden, "aliases": Alias}


class Rule(NamedTuple):
    lhs: Hashable
    rhs: tuple[Hashable, ...]
    weight: float | None = None

    def __str__(self) -> str:
        items = (repr(item.word) if isinstance(item, Terminal) else str(item) for item in self.rhs)
        return " ".join([str(self.lhs), "->", *items])


class Numbering(dict[Hashable, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = number = len(self)
        return number


class Draft:
    """Rules as they are read, in the layout of `Grammar`'s arrays."""

    def __init__(self) -> None:
        self.symbols = Numbering()
        self.terminals = Numbering()
        self.lhs: list[int] = []
        self.offsets = [0]
        self.rhs: list[int] = []
        self.weights: list[float] = []  # stays empty for a grammar without weights
        self.start: int | None = None  # None for the first rule's left side
        self.weighted = False
        self.holds_counts = False  # a probability is a count over its left side's total
        self.even_shares: dict[int, float] = {}  # by rule: its probability, where its weight was left out
        self.pseudo_counts: dict[int, float] = {}  # by rule, from Johnson's second column
        self.lexer: Lexer | None = None

    def add(self, lhs: int, rhs: list[int], weight: float | None) -> None:
        self.lhs.append(lhs)
        self.rhs += rhs
        self.offsets.append(len(self.rhs))
        if weight is not None:
            self.weights.append(weight)


def take_rules(offsets: np.ndarray, rhs: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and right sides of the rules that a mask or an array of indices picks."""
    lengths = np.diff(offsets)[chosen]
    taken = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=taken[1:])
    return taken, rhs[np.repeat(offsets[:-1][chosen] - taken[:-1], lengths) + np.arange(taken[-1])]


def without_terminals(offsets: np.ndarray, rhs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and right sides that are left when every terminal is struck out."""
    before = np.zeros(len(rhs) + 1, np.int32)
    np.cumsum(rhs >= 0, out=before[1:])
    return before[offsets], rhs[rhs >= 0]
