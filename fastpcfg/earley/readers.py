"""The four ways in which a state reads a grammar: by tokens or by bytes, with weights or without."""

import math
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Floats, Ints, ints, likeliest_first
from fastpcfg.earley.columns import DEAD, Column, Machine
from fastpcfg.earley.masks import StepTable
from fastpcfg.earley.spelling import encoded, spelled
from fastpcfg.earley.transitions import predicting, recognizing
from fastpcfg.earley.vocabulary import Vocabulary
from fastpcfg.errors import UnsupportedError
from fastpcfg.grammar.characters import CharacterClass, is_character
from fastpcfg.grammar.compile.closures import Costs, summed_costs
from fastpcfg.grammar.compile.left_corners import emitted
from fastpcfg.grammar.compile.network import Network, build_network
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.inputs import LeafTable

# The column after a prefix, or None if no sentence begins so; and minus the prefix's log probability.
Place = tuple[Column | None, float]


class TokenTable(Protocol):
    """How tokens meet the leaves of a network."""

    table: LeafTable

    def terminals(self, tokens: Sequence[Any]) -> Iterable[int]: ...


class Reader:
    """This one is for a grammar without sentences."""

    start: Place = DEAD

    def read(self, column: Column, token: Any) -> Place:
        """The next column, and the token's own cost."""
        return DEAD


class TokenReader(Reader):
    """Given a tight PCFG's summed `costs`, it has probabilities. A word is a row of the table, or leaves."""

    def __init__(self, network: Network, words: TokenTable, costs: Costs | None = None) -> None:
        self.network, self._words, table = network, words, words.table

        def entries(word: int | tuple[int, ...]) -> tuple[Ints, Floats]:
            if isinstance(word, tuple):
                return ints(word), np.zeros(len(word))
            rows = slice(table.first[word], table.first[word + 1])
            return table.leaf[rows], table.cost[rows]

        self.machine = Machine(predicting(costs) if costs else recognizing(network), entries)
        self.start = self.machine.start, 0.0
        self._next_words, self._expected = _Remembered(), _Remembered()

    def read(self, column: Column, token: Any) -> Place:
        (word,) = self._words.terminals((token,))
        return self.machine.step(column, word)

    def follow(self, words: Iterable[Hashable], spare: float, steps_a_word: float) -> Iterator[Place]:
        """Each live column from the first on, with its word's cost. A last None says the steps ran out."""
        column, allowed = self.machine.start, self.machine.work + spare
        yield self.start
        for word in words:
            following, cost = self.machine.step(column, word)
            if following is None:
                return
            # Unused steps are not saved up for a hopeless stretch further on.
            column, allowed = following, min(allowed + steps_a_word, self.machine.work + spare + steps_a_word)
            yield column, cost
            if self.machine.work > allowed:
                yield DEAD
                return

    def _emitted(self, column: Column) -> Floats:
        """The probability that each terminal comes next."""
        return emitted(self.network, self.machine.leaves(column))

    def expected(self, column: Column) -> list[Hashable]:
        found = self._expected.get(column.serial)
        if found is None:
            terminals = self.network.grammar.terminals
            found = [terminals[terminal] for terminal in self._emitted(column).nonzero()[0].tolist()]
            self._expected.keep(column.serial, found, 100 + 8 * len(found))
        return found.copy()

    def next_words(self, column: Column) -> dict[Hashable, float]:
        found = self._next_words.get(column.serial)
        if found is None:
            probabilities = np.append(self._emitted(column), math.exp(-column.ending_cost))
            found = likeliest_first([*self.network.grammar.terminals, None], probabilities)
            self._next_words.keep(column.serial, found, 100 * len(found))
        return found.copy()


class ByteReader(Reader):
    """For a tight PCFG if `weighted`, or else any grammar without useless rules. None has no sentences."""

    def __init__(self, grammar: RuleTable | None, weighted: bool) -> None:
        self._weighted = weighted
        if grammar is None:
            return
        network = build_network(spelled(grammar))
        first, last = np.array(network.grammar.terminals, int).reshape(-1, 2)[network.rules.terminal].T
        # Bytes that the same terminals match are of one kind.
        edges = np.unique(np.concatenate(([0], first, last + 1)))
        self._kinds = ints(edges.searchsorted(np.arange(256), "right") - 1)
        leaves, costs = (
            network.leaf[network.rules.tag],
            np.log((last + 1 - first) / network.rules.lexical_weight),
        )

        def entries(kind: int) -> tuple[Ints, Floats]:
            matching = (first <= edges[kind]) & (edges[kind] <= last)
            return leaves[matching], costs[matching]

        self.machine = Machine(
            predicting(summed_costs(network)) if weighted else recognizing(network), entries
        )
        self.start = self.machine.start, 0.0
        self._kind_of = bytes(self._kinds.tolist())
        self._table, self._lock = StepTable(self.machine, self._kinds), threading.Lock()
        self._answers = _Remembered()

    def read(self, column: Any, token: Any) -> Place:
        total = 0.0
        for kind in encoded(token).translate(self._kind_of):
            column, cost = self.machine.step(column, kind)
            if column is None:
                return DEAD
            total += cost
        return column, total

    def answers(self, column: Column | None, vocabulary: Vocabulary) -> Any:
        """Log probabilities if the reader is weighted, and else flags."""
        if column is None:
            return np.full(len(vocabulary), -np.inf if self._weighted else False)
        found = self._answers.get((column.serial, vocabulary))
        if found is None:
            with self._lock:
                found = (self._table.logprobs if self._weighted else self._table.allowed)(
                    vocabulary.trie, column
                )
            if vocabulary.end is not None:
                found[vocabulary.end] = 0.0 - column.ending_cost if self._weighted else column.can_end
            self._answers.keep((column.serial, vocabulary), found, found.nbytes)
        return found.copy()


class Readers:
    """Each is made when a state first needs it. There is no recognizer if the grammar has no sentences."""

    def __init__(
        self,
        grammar: RuleTable,
        recognizer: Callable[[], TokenReader | None],
        predictor: Callable[[], TokenReader],
    ) -> None:
        self._recognizer, self._predictor = recognizer, predictor
        self._names_tokens = bool(grammar.lexer) and not grammar.reads_characters
        self.has_characters = not self._names_tokens and all(
            is_character(each) or isinstance(each, CharacterClass) for each in grammar.terminals
        )

    @cached_property
    def recognizer(self) -> Reader:
        return self._recognizer() or Reader()

    @cached_property
    def predictor(self) -> TokenReader:
        return self._predictor()

    @cached_property
    def byte_recognizer(self) -> ByteReader:
        self._check_spelled()
        return ByteReader(
            self.recognizer.network.grammar if isinstance(self.recognizer, TokenReader) else None, False
        )

    @cached_property
    def byte_predictor(self) -> ByteReader:
        self._check_spelled()
        return ByteReader(self.predictor.network.grammar, True)

    def _check_spelled(self) -> None:
        if self._names_tokens:
            raise UnsupportedError(
                "a Lark grammar's states take whole tokens; pieces of text need a grammar over characters"
            )


class _Remembered(dict):
    """Answers about columns, all dropped whenever they take too much memory."""

    size = 0

    def keep(self, key: Hashable, answer: Any, size: int) -> None:
        self.size += size + 200
        if self.size > limits.REMEMBERED_BYTES:
            self.clear()
            self.size = size
        self[key] = answer
