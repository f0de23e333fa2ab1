"""A tree-adjoining grammar as rules of at most two children, with the way back to its derivations.

An auxiliary tree with words on one side only is a sister of the node that it adjoins at, and its foot is
left out (Schabes and Waters 1995). Any other has a gap at its foot, and wraps that node. Trees that
adjoin at each other's roots are attached one after another, so that those alone never need a gap.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastpcfg.arrays import Ints, ints
from fastpcfg.grammar.adjoining.grammar import BOTH, RIGHT, Choice, TreeGrammar
from fastpcfg.grammar.adjoining.text import ElementaryTree
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.kernels.graphs import components, productive_rules
from fastpcfg.trees.elementary import ADJOIN, START, SUBSTITUTE, Address, Foot, Slot, Step
from fastpcfg.trees.tree import Tree, fold

# The first three symbols. The last two derive no words: the one is nothing, and the other any gap.
ROOT, EMPTY, GAP = range(3)


class GapRule(NamedTuple):
    parent: int
    left: int
    right: int = NONE
    weight: float = 1.0
    wraps: bool = False  # the right child fills the left child's gap


@dataclass(frozen=True, eq=False)
class Body:
    """The label of a symbol that derives an elementary tree and all that is attached to it."""

    entry: ElementaryTree

    def __str__(self) -> str:
        return str(self.entry.tree.label)


@dataclass(frozen=True)
class Site:
    """The label of a symbol at which one elementary tree is attached."""

    operation: str
    address: Address
    label: Hashable

    def __str__(self) -> str:
        return str(self.label)


class GapRules:
    """Each derivation of the grammar is one tree of these rules, with the same weight."""

    def __init__(self, grammar: TreeGrammar) -> None:
        self.grammar = grammar
        self.labels: list[Hashable] = [Site(START, (), grammar.start), None, None]
        self.rules: list[GapRule] = []
        self.words: dict[Hashable, int] = {}
        self._bodies: dict[int, int] = {}
        self._groups: dict[Choice, dict[tuple[Choice | None, int], int]] = {}
        self._waiting: list[int] = []
        self._substitute(ROOT, grammar.opening)
        while self._waiting:
            number = self._waiting.pop()
            self.rules.append(
                GapRule(self._bodies[number], self._node(number, grammar.entries[number].tree, ()))
            )
        self.is_context_free = not any(rule.wraps for rule in self.rules)

    def _symbol(self, label: Hashable = None) -> int:
        self.labels.append(label)
        return len(self.labels) - 1

    def _node(self, number: int, node: Any, address: Address) -> int:
        if type(node) is Foot:
            return GAP if self.grammar.sides[number] == BOTH else EMPTY
        if type(node) is Slot:
            site = self._symbol(Site(SUBSTITUTE, address, node.label))
            self._substitute(site, self.grammar.choices[number][address])
            return site
        if type(node) is not Tree:
            if node not in self.words:
                self.words[node] = self._symbol()
            return self.words[node]
        children = [self._node(number, child, (*address, at)) for at, child in enumerate(node.children, 1)]
        bottom = reduce(self._pair, children, EMPTY)
        choice = self.grammar.choices[number][address]
        if not choice.weights or (not address and self.grammar.entries[number].foot):
            return bottom
        return self._adjoin(bottom, choice, Site(ADJOIN, address, node.label))

    def _pair(self, left: int, right: int) -> int:
        if EMPTY in (left, right):
            return right if left == EMPTY else left
        self.rules.append(GapRule(self._symbol(), left, right))
        return self.rules[-1].parent

    def _substitute(self, site: int, choice: Choice) -> None:
        self.rules += [GapRule(site, group) for group in self._grouped(choice).values()]

    def _adjoin(self, bottom: int, first: Choice, site: Site) -> int:
        """One symbol for each choice that the root of the outermost tree so far may offer."""
        top = self._symbol()
        symbols: dict[Choice, int] = {}
        waiting = [(first, bottom)]
        for choice, inner in waiting:
            if choice.nothing:
                self.rules.append(GapRule(top, inner, weight=choice.nothing))
            for (following, sides), group in self._grouped(choice).items():
                assert following is not None
                if following not in symbols:
                    symbols[following] = self._symbol(site)
                    waiting.append((following, symbols[following]))
                left, right = (inner, group) if sides == RIGHT else (group, inner)
                self.rules.append(GapRule(symbols[following], left, right, wraps=sides == BOTH))
        return top

    def _grouped(self, choice: Choice) -> dict[tuple[Choice | None, int], int]:
        """One symbol for the choice's trees that attach alike: by the choice at their root, and by sides."""
        if choice not in self._groups:
            groups = self._groups[choice] = {}
            for number, weight in choice.weights.items():
                entry = self.grammar.entries[number]
                key = self.grammar.choices[number][()] if entry.foot else None, self.grammar.sides[number]
                if key not in groups:
                    groups[key] = self._symbol()
                if number not in self._bodies:
                    self._bodies[number] = self._symbol(Body(entry))
                    self._waiting.append(number)
                self.rules.append(GapRule(groups[key], self._bodies[number], weight=weight))
        return self._groups[choice]

    def context_free(self) -> Grammar:
        rules = [(rule.parent, rule[1 : 2 + (rule.right != NONE)], rule.weight) for rule in self.rules]
        rules += [(symbol, (~terminal,), 1.0) for terminal, symbol in enumerate(self.words.values())]
        lhs, sides, weights = zip((EMPTY, (), 1.0), *rules)
        return Grammar.from_arrays(
            [f"{'' if label is None else label}_{symbol}" for symbol, label in enumerate(self.labels)],
            list(self.words),
            ROOT,
            lhs,
            np.cumsum([0, *map(len, sides)]),
            [child for side in sides for child in side],
            weights,
        )

    def ranks(self) -> Ints:
        """Orders the symbols so that each follows those that it can derive without adding a word."""
        pairs = [(EMPTY, NONE, NONE), (GAP, NONE, NONE), *(rule[:3] for rule in self.rules)]
        parent, left, right = ints(pairs).T.copy()
        offsets = np.arange(0, 2 * len(parent) + 1, 2, dtype=np.int32)
        children = np.column_stack((left, right)).ravel()
        wordless = np.zeros(len(self.labels) + 1, bool)
        vanishing = productive_rules(len(self.labels), parent, offsets, children, np.ones(len(parent), bool))
        wordless[parent[vanishing]] = wordless[NONE] = True
        alone = (children != NONE) & wordless[np.column_stack((right, left)).ravel()]
        above, below = parent.repeat(2)[alone], children[alone]
        rank = components(len(self.labels), above, below)
        if (on_cycle := rank[above] == rank[below]).any():
            # The cycle runs through a tree, or else through the site where a wordless one piles up.
            cycle = rank == rank[above[on_cycle][0]]
            groups = children[cycle[parent.repeat(2)] & (children != NONE)]
            near = [*cycle.nonzero()[0], *left[np.isin(parent, groups) & wordless[left]]]
            raise self.grammar.error(
                next(label.entry for symbol in near if type(label := self.labels[symbol]) is Body),
                "this tree can be used again and again without adding a word, "
                "which a grammar with wrapping trees does not allow",
            )
        return rank


def read_derivation(tree: Tree) -> Tree:
    """The derivation tree, from a tree of the rules' labels."""
    return fold(tree, _collect)[0]


def _collect(node: Tree, children: list[Any]) -> Any:
    """A body gives itself and the steps below it. A site gives its steps, the newest last."""
    below = [child for part, child in zip(node.children, children) if type(part) is Tree]
    steps = [step for child in below if type(child) is list for step in child]
    if type(node.label) is Body:
        return node.label.entry, sorted(steps, key=lambda step: step.label.address)
    entry, attached = next(child for child in below if type(child) is tuple)
    steps.append(Tree(Step(node.label.operation, node.label.address, entry.tree, entry.name), attached))
    return steps
