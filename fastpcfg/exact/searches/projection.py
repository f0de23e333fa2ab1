"""A small grammar over classes of a grammar's symbols."""

import os
from collections.abc import Callable, Hashable, Mapping

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, offsets_of
from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.searches.clustering import exchange
from fastpcfg.exact.searches.flow import RAREST, Usage
from fastpcfg.files import StrPath, read_text
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.network import Network
from fastpcfg.grammar.table import RuleTable

Projection = Mapping[Hashable, Hashable] | Callable[[Hashable], Hashable] | StrPath

# Tags have classes of their own, since a tag costs a chart kernel nothing on wide spans.
TAG_CLASSES = 64
PHRASE_CLASSES = 32
PASSES = 3
# On the right side of a projected rule.
WORD, NO_CHILD = ~0, -2


def symbol_of_node(network: Network) -> Ints:
    """The symbol that each symbol, leaf and entry stands for, and 0 for other nodes."""
    symbol = np.zeros(network.size + 1, np.int32)
    symbols = np.arange(network.rules.n_symbols)
    symbol[network.leaf] = symbol[network.entry] = symbol[symbols] = symbols
    return symbol[:-1]


class WeighedRules:
    """A network without hooks as rules of three symbols. Two extra symbols stand for no child and a word."""

    def __init__(self, usage: Usage) -> None:
        network, (parent, child, cost) = usage.network, usage.edges
        self.usage, self.n_symbols = usage, network.rules.n_symbols
        self.nothing, self.word = self.n_symbols, self.n_symbols + 1
        children = np.column_stack((np.arange(network.size), np.full(network.size, self.nothing)))
        children[network.leaves, 0] = self.word
        children[network.products] = np.column_stack((network.left, network.right))
        chosen = child < network.products.stop
        self.symbols = ints(
            np.column_stack((symbol_of_node(network)[parent[chosen]], children[child[chosen]]))
        )
        self.counts, self.weights = usage.edge_counts[chosen], np.exp(-cost[chosen].clip(-60, 60))
        self.symbol_counts = usage.counts[: self.n_symbols]

    def derived_classes(self) -> Ints:
        """Symbols that are used alike and rewritten alike share a class. The start symbol has its own."""
        is_tag = np.ones(self.n_symbols, bool)
        is_tag[self.symbols[self.symbols[:, 1] != self.word, 0]] = False
        order = ints((-self.symbol_counts).argsort(kind="stable"))
        order = order[order != self.usage.network.grammar.start_id]
        classes = ints([2] * self.n_symbols + [0, 1])
        choices, first = np.zeros((len(classes), 2), np.int32), 3
        for members, most in (order[is_tag[order]], TAG_CLASSES), (order[~is_tag[order]], PHRASE_CLASSES):
            classes[members] = first + np.minimum(np.arange(len(members)), most - 1)
            choices[members] = first, first + min(most, len(members))
            first += min(most, len(members))
        if len(self.counts):
            exchange(self.symbols, self.counts / self.counts.max(), classes, order, choices, PASSES)
        return ints(np.unique(classes[: self.n_symbols], return_inverse=True)[1])

    def given_classes(self, projection: Projection) -> Ints:
        """The tails of long rules, which binarization makes up, are classed by their first symbols."""
        grammar, rules = self.usage.network.grammar, self.usage.network.rules
        names = _class_names(projection, grammar)
        numbers: dict[Hashable, int] = {}
        classes = [numbers.setdefault(name, len(numbers)) for name in names]
        classes += range(len(numbers), len(numbers) + self.n_symbols - len(names))
        made_up = rules.parent >= len(names)
        for tail, first in zip(rules.parent[made_up].tolist(), rules.left[made_up].tolist()):
            classes[tail] = self.n_symbols + classes[first]
        return ints(np.unique(classes, return_inverse=True)[1])

    def shares(self, classes: Ints) -> Floats:
        """Each symbol's part in the uses of its class."""
        return self.symbol_counts / np.bincount(classes, self.symbol_counts)[classes]

    def projected(self, classes: Ints) -> tuple[RuleTable, Floats]:
        """The grammar of classes, with one terminal, and what a word's entry costs more there for each leaf.

        A rule's weight is the sum of the weights that it stands for, each times its parent's share.
        """
        network, shares = self.usage.network, self.shares(classes)
        weights = np.maximum(self.weights * shares[self.symbols[:, 0]], RAREST)
        rules = np.append(classes, [NO_CHILD, WORD])[self.symbols]
        # The coarse pass sees into a unary chain through its symbols' other rules, so each needs some.
        chained = np.unique(rules[(rules[:, 1] >= 0) & (rules[:, 2] < 0), 0])[:, None]
        rules = np.vstack((rules, chained.repeat(3, axis=1), chained * [1, 0, 0] + [0, WORD, NO_CHILD]))
        weights = np.append(weights, np.full(2 * len(chained), RAREST))
        kept = (rules[:, 2] >= 0) | (rules[:, 0] != rules[:, 1])
        rules, rule_of = np.unique(rules[kept], axis=0, return_inverse=True)
        weights = np.bincount(rule_of.ravel(), weights[kept], len(rules))
        is_unary, children = rules[:, 2] < 0, rules[:, 1:]
        # Merging symbols makes new unary cycles, and none may gain weight.
        weights[is_unary] = np.minimum(weights[is_unary], 1)
        grammar = RuleTable.from_arrays(
            range(classes.max() + 1),
            ["word"],
            int(classes[network.grammar.start_id]),
            rules[:, 0],
            offsets_of(2 - is_unary),
            children[children != NO_CHILD],
            weights,
            weighted=True,
        )
        return grammar, -np.log(shares[network.leaf != NONE])


def _class_names(projection: Projection, grammar: RuleTable) -> list[Hashable]:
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
