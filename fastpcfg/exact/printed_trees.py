"""The weight of a tree as it prints, in a model whose symbols are hidden or share their labels."""

import math

import numpy as np

from fastpcfg.arrays import ints
from fastpcfg.exact.engine import Engine
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.inputs import Batch
from fastpcfg.trees.tree import END, Tree, walk


class PrintedTrees:
    """Parses a tree's brackets and words as a sentence, with a grammar that derives its own brackets."""

    def __init__(self, engine: Engine) -> None:
        grammar, labels = engine.grammar, engine.labels
        self._word_classes = engine.word_classes
        # After the grammar's terminals come a closing bracket and the labels.
        self._close = len(grammar.terminals)
        names = dict.fromkeys(label for label in labels if label is not None)
        self._opening = {label: terminal for terminal, label in enumerate(names, self._close + 1)}

        # A symbol that prints hands its rules to a new one, and derives that between brackets.
        visible = ints([symbol for symbol, label in enumerate(labels) if label is not None])
        contents = np.arange(len(labels))
        contents[visible] = len(labels) + np.arange(len(visible))
        opening = ints([self._opening[labels[symbol]] for symbol in visible])
        brackets = np.column_stack((~opening, contents[visible], np.full(len(visible), ~self._close)))
        bracketed = RuleTable.from_arrays(
            range(len(labels) + len(visible)),
            [*grammar.terminals, *(object() for _ in range(1 + len(names)))],
            grammar.start_id,
            np.append(contents[grammar.lhs], visible),
            np.append(grammar.offsets, len(grammar.rhs) + 3 * np.arange(1, len(visible) + 1)),
            np.append(grammar.rhs, brackets),
            np.append(grammar.weights, np.ones(len(visible))),
            grammar.weighted,
            grammar.lexer,
        )
        self.engine = Engine(bracketed, chart_bytes=engine.chart_bytes)

    def terminals(self, tree: Tree) -> list[int]:
        """For `engine`, whose first rules are those of the grammar. They do not depend on the weights."""
        lexicon, leaves = self.engine.lexicon, tree.leaves()
        words = iter(
            self._word_classes.terminal_ids(leaves) if self._word_classes else lexicon.terminals(leaves)
        )
        terminals = []
        for item in walk(tree):
            if isinstance(item, Tree):
                terminals.append(self._opening.get(item.label, lexicon.unknown))
            else:
                terminals.append(self._close if item is END else next(words))
        return terminals

    def logprob(self, tree: Tree) -> float:
        lexicon, terminals = self.engine.lexicon, self.terminals(tree)
        if lexicon.unknown in terminals:
            return -math.inf
        batch = Batch(lexicon.table, ints(terminals), ints([0, len(terminals)]))
        return float(self.engine.sums.totals(batch)[0])
