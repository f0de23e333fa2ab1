"""Where chosen rules are used.

Kernels apply a rule's weight on the span of one child, and so have no count for it on its own span. In a
marked grammar, A -> B C becomes A -> M and M -> B C, and the marginals of the mark M are those of the rule.
"""

import numpy as np

from fastpcfg.arrays import Flags, Floats, ints
from fastpcfg.exact.constraints import Constraints
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.expectations import Expectations
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.inputs import Batch

MARK = object()
KEPT_GRAMMARS = 16


def lexical_and_marked(base: Constraints, chosen: Flags) -> tuple[Flags, Constraints | None]:
    """The chosen rules that have one word alone, and the grammar in which the other chosen are marked."""
    lexical = np.zeros(len(chosen) + 1, bool)  # NONE indexes the last
    lexical[base.engine.lexicon.origin] = True
    rules = tuple((chosen & ~lexical[:-1]).nonzero()[0].tolist())
    if (marked := base.marked.get(rules)) is None and rules:
        marked = _marked(base.engine, rules)
        base.marked = dict([*base.marked.copy().items(), (rules, marked)][-KEPT_GRAMMARS:])
    return chosen & lexical[:-1], marked


def _marked(base: Engine, rules: tuple[int, ...]) -> Constraints:
    grammar = base.grammar
    parents, mark = np.unique(grammar.lhs[list(rules)], return_inverse=True)
    lhs, size, added = grammar.lhs.copy(), len(grammar.symbols), np.arange(len(parents))
    lhs[list(rules)] = size + mark
    marked = RuleTable.from_arrays(
        range(size + len(parents)),
        grammar.terminals,
        grammar.start_id,
        np.append(lhs, parents),
        np.append(grammar.offsets, len(grammar.rhs) + 1 + added),
        np.append(grammar.rhs, size + added),
        np.append(grammar.weights, np.ones(len(parents))),
        grammar.weighted,
        grammar.lexer,
    )
    labels = [*base.labels, *[MARK] * len(parents)]
    return Constraints(Engine(marked, labels, base.word_classes, base.visible, base.chart_bytes))


def mark_marginals(engine: Engine, batch: Batch) -> Floats:
    """By start and end, for a marked engine or a layered one that is made from it."""
    marks = ints([symbol for symbol, label in enumerate(engine.labels) if label is MARK])
    return Expectations(engine.sums, engine.labels, marks).marginals(batch, [MARK])[:, :, 0]
