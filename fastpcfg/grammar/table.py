"""A grammar's rules as bare arrays, which the analyses, the formats and the compiler read."""

import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.arrays import Floats, owners
from fastpcfg.errors import GrammarError
from fastpcfg.grammar.characters import CharacterClass
from fastpcfg.grammar.lexers import CHARACTERS, Lexer
from fastpcfg.grammar.rule_checks import first_bad_weight, first_copies, first_improper, indices_fit
from fastpcfg.grammar.rules import Alias, Draft, Hidden, Rule, Terminal, take_rules

# How far from 1 a symbol's probabilities may sum, as in NLTK.
SLACK = 0.01
# A sum this close to 1 is off by rounding alone.
ROUNDING = 1e-9


class RuleTable:
    """Immutable. Rule r is `lhs[r] -> rhs[offsets[r]:offsets[r + 1]]` with weight `weights[r]`.

    In `rhs`, a value s >= 0 stands for `symbols[s]`, and ~t for `terminals[t]`. Duplicate rules become
    one with the summed weight. Unless the grammar is `weighted`, each left side's weights sum to 1.
    """

    symbols: list[Hashable]
    terminals: list[Hashable]
    start: Hashable
    start_id: int
    lhs: np.ndarray
    offsets: np.ndarray
    rhs: np.ndarray
    weights: np.ndarray
    weighted: bool
    _lexer: Lexer | None = None

    def __init__(self, rules: Iterable[Rule], start: Hashable = None, weighted: bool = False) -> None:
        """The start symbol is the first rule's left side unless given. Without weights, each rule has 1."""
        if isinstance(rules, str):
            raise GrammarError("Grammar takes rules; use Grammar.from_string or Grammar.load for text")
        draft = Draft()
        symbols, terminals = draft.symbols, draft.terminals
        for lhs, rhs, weight in rules:
            if isinstance(rhs, str | Terminal) or isinstance(lhs, Terminal):
                raise GrammarError(f"a rule has a nonterminal and then a tuple, not {lhs!r} and {rhs!r}")
            draft.add(
                symbols[lhs],
                [~terminals[item.word] if isinstance(item, Terminal) else symbols[item] for item in rhs],
                weight,
            )
            if 0 < len(draft.weights) < len(draft.lhs):
                raise GrammarError(f"some rules up to {Rule(lhs, rhs)} have a weight and some have none")
        self._finish(draft, start, weighted)

    @classmethod
    def from_arrays(
        cls,
        symbols: Sequence[Hashable],
        terminals: Sequence[Hashable],
        start_id: int,
        lhs: ArrayLike,
        offsets: ArrayLike,
        rhs: ArrayLike,
        weights: ArrayLike,
        weighted: bool = False,
        lexer: Lexer | None = None,
    ) -> Self:
        """Checks and copies the arrays. Weights that do not sum to 1 make the grammar `weighted`."""
        grammar = cls.__new__(cls)
        grammar._fill(symbols, terminals, start_id, lhs, offsets, rhs, weights, weighted)
        grammar.__dict__["_lexer"] = lexer
        return grammar

    @classmethod
    def from_draft(cls, draft: Draft, start: Hashable = None, weighted: bool = False) -> Self:
        grammar = cls.__new__(cls)
        grammar._finish(draft, start, weighted)
        return grammar

    def _finish(self, draft: Draft, start: Hashable, weighted: bool) -> None:
        if not draft.lhs:
            raise GrammarError("the grammar has no rules")
        start_id = draft.lhs[0] if draft.start is None else draft.start
        if start is not None:
            start_id = draft.symbols[start]
        weighted = weighted or draft.weighted or not draft.weights
        weights = draft.weights
        if draft.even_shares and not weighted:
            weights = [draft.even_shares.get(rule, weight) for rule, weight in enumerate(weights)]
        self.__dict__["_lexer"] = draft.lexer
        arrays = draft.lhs, draft.offsets, draft.rhs, weights or None
        self._fill(list(draft.symbols), list(draft.terminals), start_id, *arrays, weighted)
        if self.weighted and not weighted:
            symbol = self.first_improper(SLACK)
            raise GrammarError(
                f"the probabilities of {self.symbols[symbol]} sum to {self.totals()[symbol]:.6g}, not 1. "
                "To use them as plain weights, add the line %weighted or pass weighted=True; "
                "to rescale them, call normalized() on that, or run fastpcfg convert --normalize"
            )

    def _fill(
        self,
        symbols: Sequence[Hashable],
        terminals: Sequence[Hashable],
        start_id: int,
        lhs: ArrayLike,
        offsets: ArrayLike,
        rhs: ArrayLike,
        weights: ArrayLike | None,
        weighted: bool,
    ) -> None:
        lhs, offsets, rhs = _indices(lhs), _indices(offsets), _indices(rhs)
        if not (
            0 <= start_id < len(symbols) and indices_fit(len(symbols), len(terminals), lhs, offsets, rhs)
        ):
            raise GrammarError("the grammar's arrays hold an index that is out of range")
        if len(set(symbols)) < len(symbols) or len(set(terminals)) < len(terminals):
            raise GrammarError("the grammar lists a symbol or a terminal twice")
        fields = self.__dict__
        fields.update(symbols=list(symbols), terminals=list(terminals), lhs=lhs, offsets=offsets, rhs=rhs)
        fields.update(start=symbols[start_id], start_id=int(start_id))
        summed = None if weights is None else self._checked(weights)
        first = first_copies(lhs, offsets, rhs)
        if first is not None:
            keep = first == np.arange(len(lhs))
            offsets, rhs = take_rules(offsets, rhs, keep)
            fields.update(lhs=lhs[keep], offsets=offsets, rhs=rhs)
            if summed is not None:
                summed = self._checked(np.bincount(first, summed, len(lhs))[keep])
        self._weigh(np.ones(len(self.lhs)) if summed is None else summed, weighted)

    def _checked(self, weights: ArrayLike) -> np.ndarray:
        weights = np.array(weights, np.float64)
        if weights.shape != self.lhs.shape:
            raise GrammarError(f"{len(self.lhs)} rules cannot take weights of shape {weights.shape}")
        if (bad := first_bad_weight(weights)) >= 0:
            raise GrammarError(
                f"{self._sides(bad)} has weight {weights[bad]}; it must be finite and at least 0"
            )
        return weights

    def _weigh(self, weights: np.ndarray, weighted: bool) -> None:
        self.__dict__["weights"] = weights
        self.__dict__["weighted"] = bool(weighted) or self.first_improper(SLACK) >= 0
        for array in self.lhs, self.offsets, self.rhs, weights:
            array.setflags(write=False)

    def with_weights(self, weights: ArrayLike, weighted: bool = False) -> Self:
        """The same rules in the same order. Weights that do not sum to 1 make the grammar `weighted`."""
        grammar = type(self).__new__(type(self))
        grammar.__dict__.update(self.__dict__)
        grammar.__dict__.pop("rules", None)
        grammar._weigh(self._checked(weights), weighted)
        return grammar

    def totals(self) -> np.ndarray:
        """The sum of each symbol's rules' weights."""
        return np.bincount(self.lhs, self.weights, len(self.symbols))

    def first_improper(self, tolerance: float = ROUNDING) -> int:
        """The number of the first left side whose weights do not sum to 1, or -1."""
        return first_improper(len(self.symbols), self.lhs, self.weights, tolerance)

    def normalized(self) -> Self:
        """Each weight divided by its left side's total. This changes the distribution over trees."""
        totals = self.totals()
        if np.isinf(totals).any():
            raise GrammarError(f"the weights of {self.symbols[totals.argmax()]} are too large to add up")
        totals = np.where((totals == 0) | (abs(totals - 1) < 1e-12), 1, totals)
        return self.with_weights(self.weights / totals[self.lhs])

    @property
    def has_weights(self) -> bool:
        """False if it is `weighted` and every weight is 1, as when the rules have no numbers."""
        return not self.weighted or bool((self.weights != 1).any())

    @cached_property
    def labels(self) -> list[Hashable]:
        """What each symbol is called in trees, or None if it is hidden. Usually this is `symbols`."""
        if {Hidden, Alias}.isdisjoint(map(type, self.symbols)):
            return self.symbols
        labels = list(map(_label, self.symbols))
        if isinstance(self.start, Hidden):
            labels[self.start_id] = str(self.start)  # a tree needs a root
        return labels

    @property
    def lexer(self) -> Lexer | None:
        """What cuts a text into this grammar's tokens, or None if they are words."""
        return self._lexer or (CHARACTERS if self.has_classes else None)

    @property
    def reads_characters(self) -> bool:
        """Whether each character of a text is a token."""
        return self.lexer == CHARACTERS

    @property
    def shows_its_rules(self) -> bool:
        """Whether each node of a tree is one rule, with its symbols and terminals as they are."""
        return self.labels is self.symbols and not self.has_classes and self.lexer in (None, CHARACTERS)

    @cached_property
    def has_classes(self) -> bool:
        return CharacterClass in set(map(type, self.terminals))

    @cached_property
    def terminal_sizes(self) -> Floats:
        """How many tokens each terminal stands for."""
        return np.array([t.size if isinstance(t, CharacterClass) else 1 for t in self.terminals], float)

    def with_shared_classes(self) -> Self:
        """With the same weight for each tree, and a class's characters sharing their rule's weight.

        In a grammar with weights they do already. In one without, each character has weight 1.
        """
        if not self.has_classes or self.has_weights:
            return self
        weights, is_word = np.ones(len(self.lhs)), self.rhs < 0
        with np.errstate(over="ignore"):
            np.multiply.at(weights, owners(self.offsets)[is_word], self.terminal_sizes[~self.rhs[is_word]])
        return self.with_weights(weights.clip(max=np.finfo(float).max), weighted=True)

    @cached_property
    def symbol_ids(self) -> dict[Hashable, int]:
        return dict(zip(self.symbols, range(len(self.symbols))))

    @cached_property
    def terminal_ids(self) -> dict[Hashable, int]:
        return dict(zip(self.terminals, range(len(self.terminals))))

    @cached_property
    def token_ids(self) -> dict[Hashable, int]:
        """As `terminal_ids`, and also for each word with its accents composed and decomposed."""
        # Normalizing is quadratic in a run of combining marks.
        spellings: dict[Hashable, int] = {
            unicodedata.normalize(form, word): number
            for number, word in enumerate(self.terminals)
            if isinstance(word, str) and not word.isascii() and len(word) < 100
            for form in ("NFC", "NFD")
        }
        return spellings | self.terminal_ids if spellings else self.terminal_ids

    @cached_property
    def rule_ids(self) -> dict[tuple[int, ...], int]:
        """Each rule's number, by the tuple of its values in `lhs` and `rhs`."""
        rhs, bounds = self.rhs.tolist(), pairwise(self.offsets.tolist())
        return {(lhs, *rhs[a:b]): rule for rule, (lhs, (a, b)) in enumerate(zip(self.lhs.tolist(), bounds))}

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        items = [*self.symbols, *map(Terminal, reversed(self.terminals))]
        rhs = tuple(map(items.__getitem__, self.rhs.tolist()))
        sides = (rhs[a:b] for a, b in pairwise(self.offsets.tolist()))
        return tuple(map(Rule, map(items.__getitem__, self.lhs.tolist()), sides, self.weights.tolist()))

    def rule(self, number: int) -> Rule:
        """One of `rules`, without making the rest."""
        return self._sides(number)._replace(weight=float(self.weights[number]))

    def _sides(self, number: int) -> Rule:
        codes = self.rhs[self.offsets[number] : self.offsets[number + 1]].tolist()
        rhs = tuple(self.symbols[code] if code >= 0 else Terminal(self.terminals[~code]) for code in codes)
        return Rule(self.symbols[self.lhs[number]], rhs)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Grammar cannot be changed; with_weights makes a new one")

    def __eq__(self, other: object) -> bool:
        """The same start symbol and the same rules with the same weights, in any order."""
        if not isinstance(other, RuleTable):
            return NotImplemented
        return self is other or self._meaning() == other._meaning()

    def _meaning(self) -> tuple[object, ...]:
        renamed = {pair for pair in zip(self.symbols, self.labels) if pair[0] != pair[1]}
        return self.start, set(self.rules), renamed, self.lexer, self.has_classes and self.has_weights

    def __hash__(self) -> int:
        return hash((self.start, len(self.lhs), len(self.rhs)))

    def __reduce__(self) -> tuple[object, ...]:
        arrays = self.lhs, self.offsets, self.rhs, self.weights
        return self.from_arrays, (
            self.symbols,
            self.terminals,
            self.start_id,
            *arrays,
            self.weighted,
            self._lexer,
        )

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.lhs):,} rules, starting at {self.start}>"


# What an analysis returns is of the class that it was given.
AnyTable = TypeVar("AnyTable", bound=RuleTable)


def _label(symbol: Hashable) -> Hashable:
    if isinstance(symbol, Alias):
        return symbol.rpartition(".")[0] or str(symbol)
    return None if isinstance(symbol, Hidden) else symbol


def _indices(values: ArrayLike) -> np.ndarray:
    given = np.asarray(values)
    if given.ndim == 1 and (given.dtype.kind in "iu" or not len(given)):
        narrowed = given.astype(np.int32)
        if given.dtype == np.int32 or not np.count_nonzero(narrowed != given):
            return narrowed
    raise GrammarError("the grammar's index arrays must be flat and hold 32-bit integers")
