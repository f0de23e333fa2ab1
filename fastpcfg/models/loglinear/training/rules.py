"""Training a log-linear grammar whose only features are its rules, on whole charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastpcfg.arrays import Floats, Integers
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.models.loglinear.feature_sums import descend
from fastpcfg.parallel import Progress
from fastpcfg.training.counting import distinct
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.lexicon import (
    RuleCounts,
    count_tags,
    lexical_rules,
    named_symbols,
    relative_frequencies,
)
from fastpcfg.training.raw_corpus import RawCorpus
from fastpcfg.training.vocabulary import learn_vocabulary
from fastpcfg.trees.tree import Tree

KIND = "loglinear-rules"
RATE = 0.15
STEPS = 60
# Longer sentences would take most of the time.
LONGEST = 40


@dataclass(frozen=True)
class Backbone:
    """A PCFG that derives every training tree. Tree t uses the rules `rule[roots[t] : roots[t + 1]]`."""

    model: GrammarModel
    sentences: list[list[Any]]
    roots: Integers
    rule: Integers

    @classmethod
    def from_trees(cls, trees: list[Tree]) -> Self:
        flat = FlatTreebank.from_trees(trees).binarized()
        vocabulary, sentences = learn_vocabulary(flat, min_count=2), [tree.leaves() for tree in trees]
        symbol, example = _symbols(flat)
        phrases, rule = np.flatnonzero(flat.word < 0), np.empty(len(flat), np.int64)
        children = np.append(symbol, -1)[np.column_stack([flat.left[phrases], flat.right[phrases]])]
        rule[phrases], first = distinct(symbol[phrases], *children.T)
        present = children[first] >= 0
        phrasal = RuleCounts(
            symbol[phrases[first]],
            present.sum(1),
            children[first][present],
            np.bincount(rule[phrases]).astype(float),
        )

        # The smoothed lexicon, and whatever else the trees need as the parser will read them.
        tag, terminal, count = count_tags(flat, vocabulary)
        tag_symbol = np.zeros(len(flat.labels), np.int64)
        tag_symbol[flat.label[flat.preterminals]] = symbol[flat.preterminals]
        read = np.concatenate([vocabulary.word_classes.terminal_ids(tokens) for tokens in sentences])
        tag, terminal = np.append(symbol[flat.preterminals], tag_symbol[tag]), np.append(read, terminal)
        entry, seen = distinct(tag, terminal)
        rule[flat.preterminals] = len(first) + entry[: len(read)]
        counts = np.maximum(np.bincount(entry[len(read) :], count, len(seen)), 0.01)

        start = int(symbol[0])
        names, shown = named_symbols(flat, example, start)
        lexical = lexical_rules(tag[seen], terminal[seen], counts)
        grammar = relative_frequencies(names, vocabulary, start, phrasal, lexical)
        model = GrammarModel(grammar, KIND, shown, vocabulary.word_classes)
        return cls(model, sentences, np.append(flat.roots, len(flat)), rule)

    def with_changes(self, changes: np.ndarray) -> GrammarModel:
        """The model whose log weights are the PCFG's and these."""
        model = self.model
        grammar: Grammar = model.grammar.with_weights(model.grammar.weights * np.exp(changes, dtype=float))
        return GrammarModel(grammar, KIND, model.labels, model.word_classes)

    def loss(self, changes: np.ndarray, trees: Sequence[int], threads: int = 1) -> tuple[float, Floats]:
        """Minus the conditional log likelihood of some of the trees, and its gradient."""
        model = self.with_changes(changes)
        totals, expected = RawCorpus(model, [self.sentences[tree] for tree in trees]).expect(
            model, True, threads, None
        )
        parsed = totals > -np.inf
        used = np.concatenate(
            [self.rule[self.roots[tree] : self.roots[tree + 1]] for tree in np.compress(parsed, trees)]
        )
        value = totals[parsed].sum() - np.log(model.grammar.weights[used]).sum()
        return float(value), expected - np.bincount(used, minlength=len(expected))


def _symbols(flat: FlatTreebank) -> tuple[Integers, Integers]:
    """A phrase's symbol has its parent's label, and the chain of unary phrases below it.

    So only the chains seen in training are possible, and no weights make a sum diverge.
    """
    is_phrase, label = flat.word < 0, flat.label.tolist()
    chain = np.zeros(len(flat), np.int64)
    chains: dict[tuple[int, int], int] = {}
    for node in reversed(
        np.flatnonzero((flat.arity == 1) & (flat.parent >= 0) & np.roll(is_phrase, -1)).tolist()
    ):
        chain[node] = chains.setdefault((label[node + 1], chain[node + 1]), len(chains) + 1)
    above = np.where(is_phrase & ~flat.added & (flat.parent >= 0), flat.label[flat.parent], -1)
    return distinct(is_phrase, flat.label, flat.added, chain, above)


def train(
    trees: list[Tree],
    passes: int,
    variance: float,
    threads: int,
    random: np.random.Generator,
    progress: Progress,
) -> GrammarModel:
    """AdaGrad, from the relative frequencies, on which the prior is centred."""
    backbone = Backbone.from_trees(trees)
    short = [tree for tree, tokens in enumerate(backbone.sentences) if len(tokens) <= LONGEST]
    changes = np.zeros(len(backbone.model.grammar.lhs), np.float32)
    squares, steps = np.ones_like(changes), min(STEPS, -(-len(short) // 16))
    for number in range(passes if short else 0):
        for step, batch in enumerate(np.array_split(random.permutation(short), steps), number * steps):
            progress("training", step, passes * steps)
            gradient = backbone.loss(changes, batch.tolist(), threads)[1].astype(np.float32)
            descend(changes, squares, gradient, RATE, 1 / (variance * steps))
    return backbone.with_changes(changes)
