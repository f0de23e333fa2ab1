"""The treebank's own rules, weighted by relative frequency."""

from collections.abc import Iterable

import numpy as np

from fastpcfg.arrays import Flags, Integers
from fastpcfg.exact.model import GrammarModel
from fastpcfg.parallel import Progress
from fastpcfg.training.any_shape import flattened
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.lexicon import RuleCounts, count_tags, lexical_rules, relative_frequencies
from fastpcfg.training.vocabulary import FEWEST_RARE_WORDS, RARE, learn_vocabulary
from fastpcfg.trees.tree import Tree


def train(trees: Iterable[Tree], *, threads: int, seed: int, progress: Progress) -> GrammarModel:
    treebank = flattened(trees, _own_tags)
    vocabulary = learn_vocabulary(treebank)
    lexicon = lexical_rules(*count_tags(treebank, vocabulary))
    grammar = relative_frequencies(
        treebank.labels, vocabulary, int(treebank.label[0]), _count_rules(treebank), lexicon
    )
    hidden = set(treebank.label[treebank.added].tolist())
    shown = [None if symbol in hidden else label for symbol, label in enumerate(treebank.labels)]
    return GrammarModel(grammar, "plain", shown, vocabulary.word_classes)


def _own_tags(counts: Integers) -> Flags:
    """A word stands in a rule as itself, unless it is one of many rare ones, as unknown words are."""
    rare = (counts > 0) & (counts <= RARE)
    return ~rare | (rare.sum() < FEWEST_RARE_WORDS)


def _count_rules(treebank: FlatTreebank) -> RuleCounts:
    rules, rule, _ = treebank.numbered_rules(treebank.label)
    return RuleCounts(
        np.array([labels[0] for labels in rules]),
        np.array([len(labels) - 1 for labels in rules]),
        np.array([label for labels in rules for label in labels[1:]]),
        np.bincount(rule).astype(np.float64),
    )
