"""Batches of sentences that are encoded once, and serve any weights of the same rules."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, offsets_of, owners
from fastpcfg.exact.constraints import Layers
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.lexicon import Entry
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.kernels.inputs import Batch, LeafTable
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.parsing.spans import crossing
from fastpcfg.trees.tree import Tree


class OwnLeaves(NamedTuple):
    """The entries of each position, for input that the grammar's table of words does not cover.

    A word inside a longer rule has a tag of the compiler's, whose number changes when a rule's weight
    falls to 0. Here that tag is the complement of the word's terminal. Costs leave out the rule's own.
    """

    first: Ints
    tag: Ints
    origin: Ints
    end: Ints
    cost: Floats

    @classmethod
    def of(cls, engine: Engine, positions: Sequence[list[Entry]]) -> Self:
        entries, rules = list(chain.from_iterable(positions)), engine.network.rules
        lasting, made_up = np.arange(rules.n_symbols), rules.tag >= len(engine.grammar.symbols)
        lasting[rules.tag[made_up]] = ~rules.terminal[made_up]
        origin = ints([entry.origin for entry in entries])
        return cls(
            offsets_of([len(each) for each in positions]),
            ints(lasting[ints([entry.tag for entry in entries])]),
            origin,
            ints([entry.end for entry in entries]),
            np.array([entry.cost for entry in entries], float) + np.log(_weights(engine, origin)),
        )

    def table(self, base: Engine, taker: Engine, skips: bool) -> tuple[LeafTable, Ints]:
        """The entries that are possible under the base's weights, and the rule of each."""
        rules, symbols = base.network.rules, len(base.grammar.symbols)
        tag_of = np.append(np.arange(symbols), np.full(len(base.grammar.terminals), NONE))
        made_up = rules.tag >= symbols
        tag_of[~rules.terminal[made_up]] = rules.tag[made_up]
        leaf, weights = np.append(taker.network.leaf, NONE)[tag_of[self.tag]], _weights(base, self.origin)
        kept = (leaf != NONE) & (weights > 0)
        first = offsets_of(np.bincount(owners(self.first)[kept], minlength=len(self.first) - 1))
        cost = self.cost[kept] - np.log(weights[kept])
        return LeafTable(first, ints(leaf[kept]), cost, self.end[kept] if skips else None), self.origin[kept]


def _weights(engine: Engine, origin: Ints) -> Floats:
    return np.where(origin == NONE, 1, engine.grammar.weights[origin])


class Form(NamedTuple):
    """What the sentences of one batch have in common."""

    weight: float
    has_own_leaves: bool = False
    has_brackets: bool = False
    skips: bool = False  # an entry ends beyond the next position
    layers: Layers | None = None
    has_trees: bool = False


class Prepared(NamedTuple):
    """One sentence: its form, its cells' bars, and its terminals or else its own entries."""

    form: Form
    crossed: np.ndarray | None
    positions: list


def prepare(model: GrammarModel, sentence: Sentence | Tree, weight: float) -> Prepared:
    if isinstance(sentence, Tree):
        return Prepared(Form(weight, has_trees=True), None, model.printed_trees.terminals(sentence))
    lexicon, constraints = model.engine.lexicon, model.constraints
    if sentence.is_plain():
        return Prepared(Form(weight), None, list(lexicon.terminals(sentence.tokens)))
    if constraints.are_layered(sentence):
        layers, layer_of_cell = constraints.layers(sentence)
        return Prepared(Form(weight, True, True, False, layers), layer_of_cell, lexicon.entries(sentence))
    crossed = crossing(sentence.brackets, range(len(sentence.tokens) + 1))
    form = Form(weight, has_brackets=crossed is not None)
    if Sentence(sentence.tokens, sentence.tags).is_plain():
        return Prepared(form, crossed, list(lexicon.terminals(sentence.tokens)))
    entries = lexicon.entries(sentence)
    skips = any(entry.end > at + 1 for at, leaving in enumerate(entries) for entry in leaving)
    return Prepared(form._replace(has_own_leaves=True, skips=skips), crossed, entries)


class Shard(NamedTuple):
    """Sentences of one form, sorted by length, with their places in the corpus."""

    form: Form
    places: Ints
    words: Ints
    starts: Ints
    crossed: list[np.ndarray | None] | None
    leaves: OwnLeaves | None

    @classmethod
    def of(cls, model: GrammarModel, sentences: dict[int, Prepared]) -> Self:
        (form, *_), crossed, positions = zip(*sentences.values())
        words, leaves = list(chain.from_iterable(positions)), None
        if form.has_own_leaves:
            words, leaves = list(range(len(words))), OwnLeaves.of(model.engine, words)
        starts = offsets_of([len(each) for each in positions])
        bars = list(crossed) if form.has_brackets else None
        return cls(form, ints(list(sentences)), ints(words), starts, bars, leaves)

    def batch(self, model: GrammarModel) -> tuple[Engine, Batch, Ints]:
        """The engine that takes these sentences, their batch, and the model's rule for each entry."""
        base, layers = model.printed_trees.engine if self.form.has_trees else model.engine, self.form.layers
        engine = model.constraints.engine_with(layers) if layers else base
        table, origins = base.lexicon.table, base.lexicon.origin
        if self.leaves:
            table, origins = self.leaves.table(base, engine, self.form.skips)
        return engine, Batch(table, self.words, self.starts, self.crossed), origins

    def fingerprint(self) -> bytes:
        """The same in every process, unlike the order of a set."""
        wishes = self.form.layers.wishes if self.form.layers else ()
        labels = [[sorted(map(repr, labels)) for labels in wish[:2]] + [wish.keeps_tag] for wish in wishes]
        parts: list = [self.form.weight, self.places, self.words, self.starts]
        parts += [*(self.crossed or ()), *(self.leaves or ())]
        arrays = [*map(np.asarray, parts), *([np.array(repr(labels))] if labels else [])]
        return b"".join(b"%d:%b" % (array.size, array.tobytes()) for array in arrays)
