"""The treebank's own rules, weighted by relative frequency."""

import numpy as np

from fastpcfg.exact.model import GrammarModel
from fastpcfg.parallel import Progress
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.lexicon import RuleCounts, count_tags, lexical_rules, relative_frequencies
from fastpcfg.training.vocabulary import learn_vocabulary
from fastpcfg.trees.tree import Tree


def train(trees: list[Tree], *, threads: int, seed: int, progress: Progress) -> GrammarModel:
    treebank = FlatTreebank.from_trees(trees)
    vocabulary = learn_vocabulary(treebank)
    lexicon = lexical_rules(*count_tags(treebank, vocabulary))
    grammar = relative_frequencies(
        treebank.labels, vocabulary, int(treebank.label[0]), _count_rules(treebank), lexicon
    )
    return GrammarModel(grammar, "plain", treebank.labels, vocabulary.word_classes)


def _count_rules(treebank: FlatTreebank) -> RuleCounts:
    rules, rule, _ = treebank.numbered_rules(treebank.label)
    return RuleCounts(
        np.array([labels[0] for labels in rules]),
        np.array([len(labels) - 1 for labels in rules]),
        np.array([label for labels in rules for label in labels[1:]]),
        np.bincount(rule).astype(np.float64),
    )
