"""A grammar whose symbols remember their ancestors and sisters, smoothed by backing off to less."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from fastpcfg.arrays import Flags, Integers, ints
from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.models.markov.annotation import Annotation, annotate
from fastpcfg.parallel import Progress
from fastpcfg.parsing.word_classes import WordClasses
from fastpcfg.training.any_shape import flattened
from fastpcfg.training.counting import join, narrow_distinct
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.lexicon import (
    RuleCounts,
    count_tags,
    lexical_rules,
    named_symbols,
    relative_frequencies,
)
from fastpcfg.training.splitting import MIN_COUNT
from fastpcfg.training.vocabulary import LearnedWords, learn_vocabulary
from fastpcfg.trees.tree import Tree

MAX_ORDER = 8
# Witten and Bell's weight for the wider context, for each different rule that a symbol was seen with.
BACK_OFF = 2.0
# An unseen rule must be expected this often in a treebank of the same size.
LEAST_COUNT = 0.1
# The weight, in tokens, that a word gives to the places where its tag stands.
PLACE_PRIOR = 2.0
# A word never takes an unseen place that is less likely than this.
LEAST_PLACE = 0.01
# The nats that a rule must gain, in a treebank of a million nodes. A smaller one can afford more.
RULE_PRICE = 6.0
# A split by contents multiplies the rules of every symbol above, and so its rules cost more.
INNER_MARKUP = 1.5
# Words among phrases are told apart from the start if they are an alphabet of at most this many.
ALPHABET = 30


@dataclass(frozen=True)
class MarkovEstimate:
    grammar: Grammar
    labels: list[Hashable]  # of each symbol; None if binarizing added it
    vocabulary: LearnedWords

    @property
    def word_classes(self) -> WordClasses:
        return self.vocabulary.word_classes


def train(
    trees: Iterable[Tree],
    *,
    threads: int,
    seed: int,
    progress: Progress,
    horizontal: int = 2,
    vertical: int = 3,
    max_rules: int = 12_000,
) -> GrammarModel:
    result = estimate(flattened(trees, _own_tags).binarized(), horizontal, vertical, max_rules, progress)
    return GrammarModel(result.grammar, "markov", result.labels, result.word_classes)


def _own_tags(counts: Integers) -> Flags:
    """Splitting looks at one word at a time, and so would never find that a letter pairs with another."""
    letters = np.count_nonzero(counts)
    return np.full(len(counts), letters <= ALPHABET and counts.sum() >= MIN_COUNT * letters)


def estimate(
    tree: FlatTreebank,
    horizontal: int,
    vertical: int,
    max_rules: int,
    progress: Progress,
    rule_price: float = RULE_PRICE,
    inner_markup: float = INNER_MARKUP,
) -> MarkovEstimate:
    """The grammar of binarized trees."""
    if not (0 <= horizontal <= MAX_ORDER and 1 <= vertical <= MAX_ORDER and max_rules > 0):
        raise FastpcfgError(
            f"horizontal must be from 0 to {MAX_ORDER}, vertical from 1 to {MAX_ORDER}, "
            "and max_rules at least 1"
        )
    vocabulary = learn_vocabulary(tree)
    price = rule_price * (len(tree) / 1e6) ** 0.5
    annotation = annotate(tree, vocabulary, horizontal, vertical, price, inner_markup, progress)
    node = np.empty(int(annotation.symbol.max()) + 1, np.int64)
    node[annotation.symbol] = np.arange(len(tree))
    start = int(annotation.symbol[0])
    names, shown = named_symbols(tree, node, start)
    grammar = relative_frequencies(
        names,
        vocabulary,
        start,
        _phrase_rules(tree, annotation, max_rules),
        _word_rules(tree, annotation, vocabulary),
    )
    return MarkovEstimate(grammar, shown, vocabulary)


def _phrase_rules(tree: FlatTreebank, annotation: Annotation, max_rules: int) -> RuleCounts:
    """Each symbol may expand as any node of its category did, likelier so the closer their contexts."""
    phrases = ints(np.flatnonzero(tree.word < 0))
    category = np.append(annotation.category, np.int32(-1))
    left, right = category[tree.left[phrases]], category[tree.right[phrases]]
    expansion, example = narrow_distinct(category[phrases], left, right)
    lineage = annotation.lineage()
    left, right = left[example], right[example]
    symbol, option = map(ints, join(lineage[0], category[phrases[example]]))
    # Rows are sorted by symbol, and a symbol's rows are its category's expansions in order.
    first_row = np.searchsorted(symbol, np.arange(len(lineage[0])))
    row = ints(first_row - np.append(option, 0)[first_row])[annotation.symbol[phrases]] + expansion
    seen = np.bincount(row, minlength=len(symbol))

    # The category alone has nothing to back off to.
    probability = np.zeros(len(symbol))
    for depth, level in enumerate(lineage):
        context = ints(level)[symbol]
        cell, cell_example = narrow_distinct(context, option)
        pooled = np.bincount(cell, seen)
        total = np.bincount(context[cell_example], pooled)
        weight = BACK_OFF * np.bincount(context[cell_example], pooled > 0) * (depth > 0)
        probability *= weight[context]
        probability += pooled[cell]
        probability /= (total + weight)[context]
        del cell, cell_example, pooled
    count = probability * total[context]
    kept = np.zeros(len(count), bool)
    kept[np.argsort(-count, kind="stable")[:max_rules]] = True
    kept &= (seen > 0) | (count >= LEAST_COUNT)
    # With the rule of its smallest node, every symbol still derives something.
    smallest = np.full(len(lineage[0]), len(tree), np.int32)
    size, own_symbol = tree.size[phrases], annotation.symbol[phrases]
    np.minimum.at(smallest, own_symbol, size)
    kept[row[size == smallest[own_symbol]]] = True

    symbol, left, right = symbol[kept], left[option[kept]], right[option[kept]]
    children = np.column_stack(
        [
            annotation.child_symbols(symbol, left, np.full_like(left, -1)),
            annotation.child_symbols(symbol, right, left),
        ]
    )
    present = np.column_stack([left, right]) >= 0
    return RuleCounts(symbol, present.sum(1), children[present], count[kept])


def _word_rules(tree: FlatTreebank, annotation: Annotation, vocabulary: LearnedWords) -> RuleCounts:
    """Shares each count of a tag and a terminal among the tag's symbols."""
    tag, terminal, count = count_tags(tree, vocabulary)
    category = annotation.tag_categories(tag, terminal)
    symbol_category = annotation.lineage()[0]
    by_category = np.argsort(symbol_category, kind="stable")
    pair, at = map(ints, join(category, symbol_category[by_category]))
    symbol = ints(by_category)[at]

    token_symbol = annotation.symbol[tree.preterminals]
    words = len(vocabulary.word_classes.words)
    rare = vocabulary.rare & (vocabulary.terminal < words)
    terminals = [ints(terminal)[pair], vocabulary.terminal, words + vocabulary.word_class[rare]]
    cell, example = narrow_distinct(
        np.concatenate([symbol, token_symbol, token_symbol[rare]], dtype=np.int32),
        np.concatenate(terminals, dtype=np.int32),
    )
    seen = np.bincount(cell[len(pair) :], minlength=len(example))[cell[: len(pair)]]
    del at, terminals, cell, example
    # A symbol that has many different words is the likelier to take a new one.
    variety = np.bincount(symbol, seen > 0)[symbol] + 0.5
    share = seen + PLACE_PRIOR * variety / np.bincount(pair, variety)[pair]
    share /= np.bincount(pair, share)[pair]
    kept = (seen > 0) | (share >= LEAST_PLACE)
    return lexical_rules(symbol[kept], terminal[pair[kept]], (count[pair] * share)[kept])
