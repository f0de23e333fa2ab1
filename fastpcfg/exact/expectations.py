"""Expected counts of the user's rules and labels, read off the outside pass over a network."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, owners, ranges
from fastpcfg.errors import DivergenceError
from fastpcfg.exact.semirings import Sums
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import empty_equations, steps_between
from fastpcfg.grammar.equations import least_solution
from fastpcfg.kernels.graphs import group
from fastpcfg.kernels.inputs import Batch, Probes
from fastpcfg.parsing.sentence import Label


class Expectations:
    def __init__(self, sums: Sums, labels: Sequence[Label], visible: Ints) -> None:
        self.sums, self.network, self.costs, self.visible = sums, sums.network, sums.costs, visible
        self.labels = list(dict.fromkeys(label for label in labels if label is not None))
        ids = {label: index for index, label in enumerate(self.labels)}
        self.label_of = np.full(self.network.size + 1, NONE)  # of each node; NONE indexes the last
        self.label_of[self.visible] = [ids[labels[symbol]] for symbol in self.visible.tolist()]
        terms = self.network.terms
        self._with_empties = (
            (terms.child != NONE) & ((terms.before != NONE) | (terms.after != NONE))
        ).nonzero()[0]

    def rule_counts(self, batch: Batch, origins: Ints) -> tuple[Floats, Floats, Floats]:
        """Log weights, the expected count of each of the user's rules, and of each lexicon entry.

        `origins` is the rule of each entry. Sentences without a tree count for nothing.
        """
        terms, (probes, term, column, factor) = self.network.terms, self._rule_probes
        totals, found, entry_counts = self.sums.expectations(batch, probes)
        counts = np.bincount(term, found[column] * factor, len(terms.parent)).astype(float)
        if self.network.empties:
            siblings = self._sibling_uses(counts[self._with_empties], terms.before, terms.after)
            if self.network.empty[self.network.grammar.start_id] != NONE:
                blank = [index for index in range(batch.size) if not batch.length(index)]
                totals[blank] = self.empty_logprob
                siblings += len(blank) * self._empty_root()
            chosen, parent, _, _ = empty_equations(self.network)
            counts[chosen] = self._empty_visits(siblings)[parent] * self._empty_choices
        # Bin 0 takes what belongs to no rule.
        bins, size = np.concatenate((terms.origin, origins)) + 1, len(self.network.grammar.lhs) + 1
        return (
            totals,
            np.bincount(bins, np.concatenate((counts, entry_counts)), size)[1:].astype(float),
            entry_counts,
        )

    @property
    def empty_logprob(self) -> float:
        return 0.0 - float(self.costs.empty[self.network.empty[self.network.grammar.start_id]])

    def columns(self, labels: Sequence[Label]) -> np.ndarray:
        """The place in `labels` of each node's label, or NONE."""
        places = {label: place for place, label in enumerate(labels)}
        return np.array([*(places.get(label, NONE) for label in self.labels), NONE])[self.label_of]

    def label_probes(self, labels: Sequence[Label]) -> Probes:
        return self.symbol_probes(self.columns(labels), len(labels))

    def symbol_probes(self, column_of: np.ndarray, columns: int) -> Probes:
        """Counts each symbol's nodes in its column, unless that is NONE."""
        symbols = (column_of != NONE).nonzero()[0]
        return self._probes(columns, column_of[symbols], symbols, symbols, np.zeros(len(symbols)))

    @cached_property
    def tag_probes(self) -> Probes:
        """For each label, the words that stand directly under it."""
        tags = self.visible[self.network.leaf[self.visible] != NONE]
        leaves = self.network.leaf[tags]
        return self._probes(len(self.labels), self.label_of[tags], leaves, leaves, np.zeros(len(tags)))

    def marginals(self, batch: Batch, labels: Sequence[Label]) -> Floats:
        """One sentence's expected number of nodes by start, end and place in `labels`."""
        table = self.sums.expectations(batch, self.label_probes(labels), by_span=True)[1]
        if self.network.empties:
            bins = self.columns(labels)[(self.network.empty != NONE).nonzero()[0]] + 1
            for position, visits in enumerate(self._empties_by_position(batch)):
                table[position, position] = np.bincount(bins, visits, len(labels) + 1)[1:]
        return table

    def sparse_marginals(self, batch: Batch) -> Callable[[Label, int, int], float] | None:
        """A function of label, start and end that needs no table of all spans, if the sentence allows one."""
        if (nodes := self.sums.useful_spans(batch, self.label_probes(self.labels))) is None:
            return None
        siblings: Callable = cache(lambda: self.sums.useful_spans(batch, self._sibling_probes))
        places = {label: place for place, label in enumerate(self.labels)}

        def marginal(label: Label, start: int, end: int) -> float:
            if start < end or not len(self._with_empties):
                return float(nodes.on(start, end)[places[label]])
            visits = self._empties_between(*siblings().touching(start))
            return float(
                visits[self.label_of[(self.network.empty != NONE).nonzero()[0]] == places[label]].sum()
            )

        return marginal

    def span_posteriors(self, batch: Batch) -> Floats:
        """The constituents on each span, less those that stand over another there."""
        table = self.sums.expectations(batch, self._span_probes, True)[1]
        return np.clip(table[:, :, 0] - table[:, :, 1], 0, 1)

    @cached_property
    def _span_probes(self) -> Probes:
        symbols, steps = self.visible, steps_between(self.costs, self.visible)
        column = np.repeat([0, 1], [len(symbols), len(steps.cost)])
        outer, inner = np.append(symbols, steps.parent), np.append(symbols, steps.child)
        return self._probes(2, column, outer, inner, np.append(np.zeros(len(symbols)), steps.cost))

    @cached_property
    def _rule_probes(self) -> tuple[Probes, np.ndarray, np.ndarray, Floats]:
        """A column for each pair of nodes, and the shares of columns that add up to the terms' counts."""
        terms = self.network.terms
        counted = np.union1d(
            ((terms.child != NONE) & (terms.origin != NONE)).nonzero()[0], self._with_empties
        )
        first, outer, inner, cost = self._term_probes(counted, np.arange(len(counted)), len(counted)).arrays
        # The steps of a unary cycle ask for the same pairs many times over.
        pairs, column = np.unique(outer.astype(np.int64) * self.network.size + inner, return_inverse=True)
        least = np.full(len(pairs), np.inf)
        np.minimum.at(least, column, cost)
        sides = divmod(pairs, self.network.size)
        probes = Probes(ints(np.arange(len(pairs) + 1)), ints(sides[0]), ints(sides[1]), least)
        excess = np.subtract(cost, least[column], out=np.zeros(len(cost)), where=cost > least[column])
        return probes, counted[owners(first)], column, np.exp(-excess)

    def _term_probes(self, chosen: np.ndarray, column: np.ndarray, columns: int) -> Probes:
        terms = self.network.terms
        return self._probes(
            columns, column, terms.parent[chosen], terms.child[chosen], self.costs.whole[chosen]
        )

    def _probes(
        self, columns: int, column: np.ndarray, outer: np.ndarray, inner: np.ndarray, cost: Floats
    ) -> Probes:
        """A symbol on a cycle is also reached from above through every other symbol on it."""
        chains = self.costs.chains
        first, by_bottom = group(self.network.size, chains.child)
        n_chains = first[outer + 1] - first[outer]
        # A probe off every cycle stays as it is. One on a cycle is repeated for each chain down to it.
        probe = np.arange(len(outer)).repeat(np.maximum(n_chains, 1))
        chain, chained = by_bottom[ranges(first[outer], first[outer + 1])], n_chains[probe] > 0
        column, outer, inner, cost = column[probe], outer[probe], inner[probe], cost[probe]
        outer[chained] = chains.parent[chain]
        cost[chained] += chains.cost[chain]
        starts, order = group(columns, ints(column))
        return Probes(starts, ints(outer[order]), ints(inner[order]), cost[order])

    def _sibling_uses(self, counts: Floats, *sides: Ints) -> Floats:
        """From the counts of the terms with empty siblings, how often each empty node is one."""
        uses = np.zeros(self.network.size + 1)
        for side in sides:
            np.add.at(uses, side[self._with_empties], counts)
        return uses[self.network.empties.start : -1]

    def _empty_root(self) -> Floats:
        return (np.array(self.network.empties) == self.network.empty[self.network.grammar.start_id]).astype(
            float
        )

    def _empties_by_position(self, batch: Batch) -> list[Floats]:
        if not batch.length(0):
            return [self._empty_visits(self._empty_root())]
        table = self.sums.expectations(batch, self._sibling_probes, True)[1]
        return list(map(self._empties_between, table.sum(axis=1), table.sum(axis=0)))

    @cached_property
    def _sibling_probes(self) -> Probes:
        return self._term_probes(
            self._with_empties, np.arange(len(self._with_empties)), len(self._with_empties)
        )

    def _empties_between(self, starting: Floats, ending: Floats) -> Floats:
        """Each empty node's count at a position, from those of the terms that start and end there."""
        terms = self.network.terms
        return self._empty_visits(
            self._sibling_uses(starting, terms.before) + self._sibling_uses(ending, terms.after)
        )

    @cached_property
    def _empty_choices(self) -> Floats:
        """The probability of each term of an empty node, given the node."""
        chosen = empty_equations(self.network)[0]
        with np.errstate(invalid="ignore"):
            # A node whose own sum diverges is in no tree of a sentence whose sum does not.
            return np.nan_to_num(
                np.exp(self.costs.empty[self.network.terms.parent[chosen]] - self.costs.whole[chosen]),
                posinf=0,
            )

    def _empty_visits(self, roots: Floats) -> Floats:
        """How often each empty node occurs in the empty subtrees that have these numbers of roots."""
        _, parent, offsets, children = empty_equations(self.network)
        term, size = owners(offsets), len(roots)
        visits = least_solution(
            size,
            np.append(children, np.arange(size)),
            np.append(np.arange(len(children) + 1), np.full(size, len(children))),
            parent[term],
            np.append(self._empty_choices[term], roots),
        )
        if np.isinf(visits).any():
            symbol = (self.network.empty != NONE).nonzero()[0][visits.argmax()]
            name = (
                self.network.grammar.symbols[symbol]
                if symbol < len(self.network.grammar.symbols)
                else "a rule"
            )
            raise DivergenceError(f"the expected number of empty nodes under {name} is infinite")
        return visits
