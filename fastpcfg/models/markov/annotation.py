"""Marking the nodes of binarized trees with as much of their surroundings as the data supports.

A node's category is its label, split by what the node holds: its word, or its children. Its symbol
is its category, split by where it stands: its parent's symbol (vertical markovization) and its sister's
category (horizontal). Each round reaches one node further. Every mark follows from the rule above or
below the node, so a tree has one derivation.
"""

from dataclasses import dataclass

import numpy as np

from fastpcfg.arrays import Flags, Integers
from fastpcfg.parallel import Progress
from fastpcfg.training.counting import narrow_distinct
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.splitting import Split, learn_split
from fastpcfg.training.vocabulary import LearnedWords

INNER_ROUNDS = 2
# Rarer words are represented by their classes when deciding how to split a tag.
COMMON_WORD = 20


@dataclass(frozen=True)
class Annotation:
    category: Integers  # of each node
    symbol: Integers  # of each node
    tag_category: Integers  # of each label that is a tag, before `by_word`
    by_word: Split
    rounds: list[tuple[Split, Split]]  # by parent, and by sister

    def tag_categories(self, tag: Integers, terminal: Integers) -> Integers:
        return self.by_word(self.tag_category[tag], terminal)

    def lineage(self) -> list[Integers]:
        """For each symbol, what it was after each round, from its category to itself."""
        levels: list[Integers] = [np.arange(int(self.symbol.max()) + 1)]
        for by_parent, by_sister in reversed(self.rounds):
            levels.insert(0, by_parent.origin[by_sister.origin[levels[0]]])
        return levels

    def child_symbols(self, parent: Integers, category: Integers, sister: Integers) -> Integers:
        """`sister` is the category of the child before this one, or -1."""
        symbol = category
        for level, (by_parent, by_sister) in zip(self.lineage(), self.rounds):
            symbol = by_parent(symbol, 2 * level[parent] + (sister >= 0))
            symbol = by_sister(symbol, sister)
        return symbol


def annotate(
    tree: FlatTreebank,
    vocabulary: LearnedWords,
    horizontal: int,
    vertical: int,
    rule_price: float,
    inner_markup: float,
    progress: Progress,
) -> Annotation:
    is_tag, below = tree.word >= 0, tree.parent >= 0
    second = tree.previous_sibling >= 0
    state, _ = narrow_distinct(tree.label, tree.added, is_tag, below)
    tag_category = np.zeros(len(tree.labels), np.int64)
    tag_category[tree.label[is_tag]] = state[is_tag]

    def split(nodes: Flags, value: Integers, outcome: Integers, price: float) -> Split:
        result, state[nodes] = learn_split(int(state.max()) + 1, state[nodes], value, outcome[nodes], price)
        return result

    def state_of(nodes: Integers) -> Integers:
        return np.append(state, np.int32(-1))[nodes]

    def place() -> Integers:
        sister = state_of(np.maximum(tree.previous_sibling, tree.next_sibling))
        return narrow_distinct(state_of(tree.parent), second, sister)[0]

    rounds = max(horizontal, vertical - 1)
    terminal, words = vocabulary.terminal, len(vocabulary.word_classes.words)
    by_word = split(is_tag, terminal, place(), rule_price * inner_markup)
    phrases = below & ~is_tag
    for done in range(INNER_ROUNDS):
        progress("splitting symbols", done, INNER_ROUNDS + rounds)
        outcome = place()
        for child in (tree.left, tree.right):
            split(phrases, state_of(child[phrases]), outcome, rule_price * inner_markup)

    del outcome
    category = state.copy()
    content, _ = narrow_distinct(state_of(tree.left), state_of(tree.right))
    common = np.bincount(terminal)[terminal] >= COMMON_WORD
    content[is_tag] = np.where(common, terminal, words + vocabulary.word_class)
    sister_category = state_of(tree.previous_sibling)
    splits = []
    for done in range(rounds):
        progress("splitting symbols", INNER_ROUNDS + done, INNER_ROUNDS + rounds)
        nodes = below & (done < vertical - 1)
        by_parent = split(nodes, 2 * state[tree.parent[nodes]] + second[nodes], content, rule_price)
        nodes = below & (done < horizontal)
        splits.append((by_parent, split(nodes, sister_category[nodes], content, rule_price)))
    return Annotation(category, state, tag_category, by_word, splits)
