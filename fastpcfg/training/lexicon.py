"""Smoothed rules from tags to terminals, and the model that they complete."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Floats, Integers, offsets_of
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.training.counting import distinct, join
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.vocabulary import LearnedWords

# The weight, in tokens, that a word gives to the tags of its class.
WORD_PRIOR = 0.5
# A word or a class never takes an unseen tag that is less likely than this.
LEAST_SHARE = 0.01


class TagCounts(NamedTuple):
    """How often each label is expected over each terminal."""

    tag: Integers
    terminal: Integers
    counts: Floats


class RuleCounts(NamedTuple):
    """As in Grammar, with counts in the place of weights."""

    lhs: Integers
    lengths: Integers
    rhs: Integers
    counts: Floats


def count_tags(treebank: FlatTreebank, vocabulary: LearnedWords) -> TagCounts:
    """A word's counts lean towards its class's tags, and a class is as common as its rarest words."""
    tag, terminal = treebank.label[treebank.preterminals], vocabulary.terminal
    words, terminals = len(vocabulary.word_classes.words), len(vocabulary.word_classes)
    own = terminal < words
    seen_total = np.bincount(terminal[own], minlength=terminals)
    word_class = np.arange(terminals) - words
    word_class[terminal] = vocabulary.word_class
    novelty = np.where(own, seen_total[terminal].clip(1) ** -2.0, 1)[vocabulary.rare]
    total = seen_total + np.bincount(words + vocabulary.word_class[vocabulary.rare], novelty, terminals)
    total = total + 0.5 * (np.arange(terminals) >= words)  # no class is impossible

    # Only the tags that a terminal was seen with, or that are likely in its class, can pass.
    class_tags = vocabulary.class_tags
    least = np.minimum(LEAST_SHARE, class_tags.max(1))
    likely_class, likely_tag = np.nonzero(class_tags >= least[:, None])
    offered, at = join(word_class, likely_class)
    tag, terminal = np.append(tag[own], likely_tag[at]), np.append(terminal[own], offered)
    pair, example = distinct(terminal, tag)
    seen = np.bincount(pair[: own.sum()], minlength=len(example))
    tag, terminal = tag[example], terminal[example]

    prior = WORD_PRIOR / (seen_total[terminal] + WORD_PRIOR)
    share = seen / (seen_total[terminal] + WORD_PRIOR) + prior * class_tags[word_class[terminal], tag]
    kept = (seen > 0) | (share >= least[word_class[terminal]])
    return TagCounts(tag[kept], terminal[kept], (share * total[terminal])[kept])


def lexical_rules(symbol: Integers, terminal: Integers, count: Floats) -> RuleCounts:
    return RuleCounts(symbol, np.ones_like(symbol), ~terminal, count)


def named_symbols(tree: FlatTreebank, node: Integers, start: int) -> tuple[list[Hashable], list[Hashable]]:
    """From one node of each symbol: a name of its own, and its label, or None if binarizing added it."""
    labels = [tree.labels[label] for label in tree.label[node].tolist()]
    added = tree.added[node].tolist()
    names: list[Hashable] = [f"{'@' * added[s]}{label}_{s}" for s, label in enumerate(labels)]
    names[start] = labels[start]
    return names, [None if hidden else label for label, hidden in zip(labels, added)]


def relative_frequencies(
    symbols: list[Hashable], vocabulary: LearnedWords, start: int, *parts: RuleCounts
) -> Grammar:
    lhs, lengths, rhs, count = map(np.concatenate, zip(*parts))
    return Grammar.from_arrays(
        symbols,
        list(vocabulary.word_classes.terminals),
        start,
        lhs.astype(np.int32),
        offsets_of(lengths),
        rhs.astype(np.int32),
        count / np.bincount(lhs, count)[lhs],
        False,
    )
