"""From a sentence's tokens to the weighted leaves that a kernel starts from."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from fastpcfg.arrays import Ints, ints, offsets_of, ranges
from fastpcfg.errors import FastpcfgError
from fastpcfg.grammar.characters import Alphabet
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels import inputs
from fastpcfg.kernels.graphs import group
from fastpcfg.parsing.sentence import Label, Lattice, Sentence, Token, Word, likeliest
from fastpcfg.parsing.spans import crossing
from fastpcfg.parsing.token_lists import joined
from fastpcfg.parsing.word_classes import WordClasses

_BRACKETS = attrgetter("brackets")


class Entry(NamedTuple):
    """One way to read the input from some position up to `end`."""

    tag: int
    cost: float
    end: int
    token: Word
    origin: int  # the user's rule, or NONE


class Encoded(NamedTuple):
    """One sentence as a batch with a lexicon of its own, whose entries are `entries`."""

    batch: inputs.Batch
    entries: list[Entry]

    def words(self, chosen: bytes) -> list[Word]:
        """The tokens at a derivation's leaves."""
        return [self.entries[entry].token for entry in memoryview(chosen).cast("i")]


class Lexicon:
    """A token's entries are a row of `table`: its terminal's, or with character classes, its `alphabet` row.

    A character then has the entries of every terminal that it matches, so a tag may occur twice in a row.
    """

    def __init__(self, network: Network, labels: list[Label], word_classes: WordClasses | None) -> None:
        self.network, self.labels, self.word_classes = network, labels, word_classes
        rules, grammar = network.rules, network.grammar
        self.unknown = len(grammar.terminals)  # a terminal without entries
        self.first, order = group(self.unknown + 1, rules.terminal)
        self.alphabet = Alphabet(grammar.terminals, grammar.token_ids) if grammar.has_classes else None
        if self.alphabet is not None:
            starts, stops = self.first[self.alphabet.matches], self.first[self.alphabet.matches + 1]
            self.first, order = offsets_of(stops - starts)[self.alphabet.first], order[ranges(starts, stops)]
        self.tag, self.origin = rules.tag.take(order), rules.lexical_origin.take(order)
        self.cost = -np.log(rules.lexical_weight.take(order))
        if grammar.has_classes and grammar.has_weights:
            self.cost += np.log(grammar.terminal_sizes)[rules.terminal[order]]
        self.table = inputs.LeafTable(self.first, network.leaf.take(self.tag), self.cost)

    def terminals(self, tokens: Sequence[Token]) -> Iterable[int]:
        if self.word_classes is not None:
            return self.word_classes.terminal_ids(tokens)
        grammar = self.network.grammar
        names = grammar.lexer.terminals(tokens) if grammar.lexer else tokens
        if self.alphabet is not None:
            return map(self.alphabet.__getitem__, names)
        return map(grammar.token_ids.get, names, repeat(self.unknown))

    def words(self, sentences: Sequence[Sentence]) -> tuple[Ints, Ints]:
        """The terminals of sentences of plain words, and where each sentence starts."""
        rows, grammar = [sentence.tokens for sentence in sentences], self.network.grammar
        if self.word_classes or grammar.lexer or self.alphabet is not None:
            return joined(list(map(list, map(self.terminals, rows))))
        return joined(rows, grammar.token_ids, self.unknown)

    def batch(self, sentences: Sequence[Sentence]) -> inputs.Batch:
        """Sentences of plain words, perhaps with brackets, over the grammar's own table."""
        crossed = None
        if any(map(_BRACKETS, sentences)):
            crossed = [crossing(sentence.brackets, range(len(sentence.tokens) + 1)) for sentence in sentences]
        return inputs.Batch(self.table, *self.words(sentences), crossed)

    def tagged_batch(self, sentences: Sequence[Sentence]) -> inputs.Batch:
        """Sentences of words with one tag each, or None, over a table of the pairs that they have."""
        numbers: dict[tuple[int, Label], int] = {}
        entries: list[list[Entry]] = []
        rows = []
        for sentence in sentences:
            pairs = list(zip(self.terminals(sentence.tokens), sentence.tags or ()))
            for token, pair in zip(sentence.tokens, pairs):
                if pair not in numbers:
                    numbers[pair] = len(entries)
                    entries.append(self._tagged(pair[0], token, 0, 1.0, pair[1]))
            rows.append(pairs)
        return inputs.Batch(self.encode_entries(entries, None).batch.lexicon, *joined(rows, numbers))

    def encode(self, sentence: Sentence) -> Encoded:
        """Any sentence, but for its required and forbidden spans."""
        crossed = crossing(sentence.brackets, range(len(sentence.tokens) + 1))
        return self.encode_entries(self.entries(sentence), crossed)

    def encode_entries(self, by_position: list[list[Entry]], crossed: np.ndarray | None) -> Encoded:
        entries = list(chain.from_iterable(by_position))
        skips = any(entry.end > at + 1 for at, leaving in enumerate(by_position) for entry in leaving)
        table = inputs.LeafTable(
            ints([0, *accumulate(map(len, by_position))]),
            self.network.leaf[[entry.tag for entry in entries]],
            np.array([entry.cost for entry in entries], float),
            ints([entry.end for entry in entries]) if skips else None,
        )
        words, starts = ints(range(len(by_position))), ints([0, len(by_position)])
        return Encoded(inputs.Batch(table, words, starts, None if crossed is None else [crossed]), entries)

    def entries(self, sentence: Sentence) -> list[list[Entry]]:
        tokens = sentence.tokens
        if isinstance(tokens, Lattice):
            return [
                [
                    entry
                    for _, end, token, weight in arcs
                    for entry in self.entries_of(next(iter(self.terminals([token]))), token, end, weight)
                ]
                for arcs in tokens
            ]
        # A word's class may depend on the rest of the sentence, for which the likeliest words stand in.
        text = likeliest(tokens)
        terminals = list(self.terminals(text))
        result: list[list[Entry]] = []
        for at, (token, tags) in enumerate(zip(tokens, sentence.tags or repeat(None))):
            result.append([])
            for word, weight in token.items() if type(token) is dict else [(token, 1.0)]:
                terminal = terminals[at]
                if word is not text[at]:
                    before = text[max(0, at - 3) : at]
                    terminal = list(self.terminals([*before, word, *text[at + 1 : at + 4]]))[len(before)]
                result[-1] += self._tagged(terminal, word, at + 1, weight, tags)
        return result

    def entries_of(self, terminal: int, token: Word, end: int, weight: float = 1.0) -> list[Entry]:
        rows = slice(self.first[terminal], self.first[terminal + 1]) if weight else slice(0)
        columns = self.tag[rows].tolist(), self.cost[rows].tolist(), self.origin[rows].tolist()
        return [
            Entry(tag, cost - math.log(weight), end, token, origin) for tag, cost, origin in zip(*columns)
        ]

    def _tagged(self, terminal: int, token: Word, end: int, weight: float, tags: Any) -> list[Entry]:
        entries = self.entries_of(terminal, token, end, weight)
        if tags is None or not weight:
            return entries
        costs = {}
        for label, tag_weight in tags.items() if type(tags) is dict else [(tags, 1.0)]:
            if label not in self._tags_by_label:
                raise FastpcfgError(f"{label!r}, given for {token!r}, is not a tag of this grammar")
            if tag_weight:
                costs.update(dict.fromkeys(self._tags_by_label[label], -math.log(tag_weight)))
        kept = [entry._replace(cost=entry.cost + costs[entry.tag]) for entry in entries if entry.tag in costs]
        if kept:
            return kept
        if entries and not self.word_classes:
            raise FastpcfgError(f"the grammar has no rule that gives {token!r} the tag {tags!r}")
        # The caller knows what the grammar does not.
        return [Entry(tag, cost - math.log(weight), end, token, NONE) for tag, cost in costs.items()]

    @cached_property
    def _tags_by_label(self) -> dict[Label, list[int]]:
        tags: dict[Label, list[int]] = {}
        for symbol in (self.network.leaf[: len(self.labels)] != NONE).nonzero()[0].tolist():
            tags.setdefault(self.labels[symbol], []).append(symbol)
        return tags
