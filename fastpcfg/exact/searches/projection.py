"""A small grammar over classes of a grammar's symbols, without unary rules."""

import os
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, offsets_of, owners, ranges
from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.searches.clustering import exchange
from fastpcfg.exact.searches.flow import RAREST, Usage, symbol_of_node
from fastpcfg.files import StrPath, read_text
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.inputs import LeafTable
from fastpcfg.kernels.vector.coarse_splits import PHRASE_CLASSES

Projection = Mapping[Hashable, Hashable] | Callable[[Hashable], Hashable] | StrPath

# Tags have classes of their own, since a tag costs the coarse pass nothing on wide spans.
TAG_CLASSES = 64
PASSES = 4
# Only so many of the commonest rules decide the classes, and of a symbol's unary chains.
DECIDING_RULES = 60_000
CHAINS = 24
# Every coarse rule weighs at least this beside the heaviest, so that single precision loses no span.
FLOOR = 1e-9


class SparseTable(NamedTuple):
    """A sparse table, with a row of indices for each value."""

    keys: Ints
    values: Floats

    def merged(self) -> "SparseTable":
        """In order, with the values of equal keys added."""
        flat = np.ravel_multi_index(tuple(self.keys.T), self.keys.max(axis=0, initial=0) + 1)
        _, first, group = np.unique(flat, return_index=True, return_inverse=True)
        return SparseTable(self.keys[first], np.bincount(group, self.values, len(first)).astype(float))

    def take(self, chosen: np.ndarray) -> "SparseTable":
        return SparseTable(self.keys[chosen], self.values[chosen])

    def renamed(self, column: int, names: Ints) -> "SparseTable":
        keys = self.keys.copy()
        keys[:, column] = names[keys[:, column]]
        return SparseTable(keys, self.values).merged()

    def through(self, column: int, steps: "SparseTable") -> "SparseTable":
        """Replaces one column by all that it leads to in a merged table of pairs."""
        sources, wanted = steps.keys[:, 0], self.keys[:, column]
        starts, stops = sources.searchsorted(wanted), sources.searchsorted(wanted, "right")
        longer, step = self.take(owners(offsets_of(stops - starts))), ranges(starts, stops)
        longer.keys[:, column] = steps.keys[step, 1]
        return SparseTable(longer.keys, longer.values * steps.values[step]).merged()


class Projector:
    """For a network without hooks. A unary chain counts as its *foot*: a leaf, or a binary rule's parent."""

    def __init__(self, usage: Usage) -> None:
        network, (parent, child, _) = usage.network, usage.edges
        self.usage, self.network = usage, network
        self.is_binary = (network.products.start <= child) & (child < network.products.stop)
        product = child[self.is_binary] - network.products.start
        self.rules = np.column_stack((parent[self.is_binary], network.left[product], network.right[product]))
        self.counts = np.bincount(self.rules[:, 0], usage.edge_counts[self.is_binary], network.size)
        self.counts[network.leaves] = usage.counts[network.leaves]
        self.feet = ints(self.counts.nonzero()[0])

    def _chains(self, factors: Floats, at_foot: Floats, names: Ints, most: int) -> SparseTable:
        """From each node to the names of its heaviest feet. A long chain or a cycle is cut short."""
        parent, child, _ = self.usage.edges
        steps = SparseTable(np.column_stack((parent, child)), factors).take(~self.is_binary)
        chains = feet = SparseTable(np.column_stack((self.feet, names[self.feet])), at_foot[self.feet])
        for _ in range(8):
            longer = steps.through(1, chains)
            chains = SparseTable(
                np.vstack((feet.keys, longer.keys)), np.append(feet.values, longer.values)
            ).merged()
            rank = np.lexsort((-chains.values, chains.keys[:, 0])).argsort()
            chains = chains.take(rank - chains.keys[:, 0].searchsorted(chains.keys[:, 0]) < most)
        return chains

    def classes(self, projection: Projection | None = None) -> Ints:
        """Feet that `projection` joins share a class, and so do those that are used and rewritten alike."""
        network, usage = self.network, self.usage
        is_leaf = np.zeros(network.size, bool)
        is_leaf[network.leaves] = True
        names = np.arange(network.size) if projection is None else self._names(projection)
        kinds, unit = np.unique((2 * names + is_leaf)[self.feet], return_inverse=True)
        units = np.zeros(network.size, np.int32)
        units[self.feet] = unit
        order = ints((-np.bincount(unit, self.counts[self.feet])).argsort(kind="stable"))
        classes, choices = np.zeros(len(kinds), np.int32), np.zeros((len(kinds), 2), np.int32)
        crowded = [ints([])]
        for is_tag, first, most in (0, 0, PHRASE_CLASSES), (1, PHRASE_CLASSES, TAG_CLASSES):
            members = order[kinds[order] % 2 == is_tag]
            classes[members] = first + np.minimum(np.arange(len(members)), most - 1)
            choices[members] = first, first + min(most, len(members))
            crowded += [members] * (len(members) > most)
        if len(crowded) > 1 and len(self.rules):
            shares = usage.edge_counts / usage.counts[usage.edges.parent]
            chains = self._chains(shares, self.counts / usage.counts, units, CHAINS)
            rules = SparseTable(self.rules, usage.edge_counts[self.is_binary]).renamed(0, units)
            for column in 1, 2:
                rules = rules.through(column, chains)
                rules = rules.take((-rules.values).argsort(kind="stable")[:DECIDING_RULES])
            order = order[np.isin(order, np.concatenate(crowded))]
            exchange(ints(rules.keys), rules.values / rules.values.max(), classes, order, choices, PASSES)
        of_node = np.zeros(network.size, np.int32)
        of_node[self.feet] = classes[unit]
        return of_node

    def _names(self, projection: Projection) -> Ints:
        """The tails of long rules, which binarization makes up, are named by their first symbols."""
        grammar, rules = self.network.grammar, self.network.rules
        numbers: dict[Hashable, int] = {}
        names = [numbers.setdefault(name, len(numbers)) for name in class_names(projection, grammar)]
        made_up = rules.parent >= len(names)
        names += range(len(numbers), len(numbers) + rules.n_symbols - len(names))
        for tail, first in zip(rules.parent[made_up].tolist(), rules.left[made_up].tolist()):
            names[tail] = rules.n_symbols + names[first]
        return ints(names)[symbol_of_node(self.network)]

    def _shares(self, classes: Ints) -> Floats:
        """Each foot's part in the uses of its class."""
        return self.counts / np.bincount(classes, self.counts).clip(RAREST)[classes]

    def weights(self, classes: Ints) -> tuple[Floats, Floats]:
        """Of each rule of three classes, and of each class of phrases as the root.

        A rule's weight is the sum of the weights that it stands for, each times its parent's share.
        """
        size = max(classes.max(), PHRASE_CLASSES) + 1
        factors = np.exp(-self.usage.edges.cost.clip(-30, 30))
        chains = self._chains(factors, np.ones(len(classes)), classes, size)
        rules = SparseTable(self.rules, factors[self.is_binary] * self._shares(classes)[self.rules[:, 0]])
        rules = rules.renamed(0, classes).through(1, chains).through(2, chains)
        weights, roots = np.zeros((PHRASE_CLASSES, size, size)), np.zeros(size)
        weights[tuple(rules.keys.T)] = rules.values
        from_root = chains.take(chains.keys[:, 0] == self.network.grammar.start_id)
        roots[from_root.keys[:, 1]] = from_root.values
        return _floored(weights), _floored(roots[:PHRASE_CLASSES])

    def lexicon(self, classes: Ints, fine: LeafTable) -> LeafTable:
        """Each word's classes, with weights of which the greatest is 1 in place of costs."""
        word, n_words = owners(fine.first), len(fine.first) - 1
        least, most = np.full(n_words, np.inf), np.zeros(n_words)
        np.minimum.at(least, word, fine.cost)
        weights = np.exp(least[word] - fine.cost) * self._shares(classes)[fine.leaf]
        entries = SparseTable(
            np.column_stack((word, classes[fine.leaf])), np.nan_to_num(weights) + RAREST
        ).merged()
        word, tag = entries.keys.T
        np.maximum.at(most, word, entries.values)
        return LeafTable(
            offsets_of(np.bincount(word, minlength=n_words)), ints(tag), entries.values / most[word]
        )


def _floored(weights: Floats) -> Floats:
    return weights / max(weights.max(), 1e-300) + FLOOR


def class_names(projection: Projection, grammar: RuleTable) -> list[Hashable]:
    """A symbol that a mapping or a file leaves out keeps its own name."""
    if isinstance(projection, str | os.PathLike):
        projection = _read_projection(projection, grammar)
    if isinstance(projection, Mapping):
        if strays := [symbol for symbol in projection if symbol not in grammar.symbol_ids]:
            raise FastpcfgError(f"the projection names {strays[0]!r}, which is not a symbol of the grammar")
        return [projection.get(symbol, symbol) for symbol in grammar.symbols]
    if not callable(projection):
        raise FastpcfgError(f"projection must be a path, a mapping or a function, not {projection!r}")
    return list(map(projection, grammar.symbols))


def _read_projection(path: StrPath, grammar: RuleTable) -> dict[Hashable, Hashable]:
    symbols = {str(symbol): symbol for symbol in grammar.symbols}
    classes: dict[Hashable, Hashable] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.strip().rsplit(maxsplit=1)
        if len(fields) == 2 and fields[0] in symbols:
            if classes.setdefault(symbols[fields[0]], fields[1]) != fields[1]:
                raise FastpcfgError(f"{path}, line {number}: {fields[0]} has another class already")
        elif fields:
            raise FastpcfgError(
                f"{path}, line {number}: expected a symbol of the grammar, and then its class"
            )
    if not classes:
        raise FastpcfgError(f"{path} is empty; expected a symbol and its class on each line")
    return classes
