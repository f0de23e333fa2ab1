"""The recurrence that every chart kernel evaluates, as a graph that is the same for each span."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Flags, Floats, Ints, ints
from fastpcfg.grammar.compile.binarize import NONE, BinaryGrammar, binarize
from fastpcfg.grammar.compile.binary_rules import factor
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.graphs import components, productive_rules, reachable


class Terms(NamedTuple):
    """Ways to build `parent`: over `child` on the same span, with empty siblings on either side.

    `child`, `before` and `after` are nodes or NONE, and `origin` is the user's rule or NONE.
    """

    parent: Ints
    child: Ints
    before: Ints
    after: Ints
    weight: Floats
    origin: Ints


@dataclass(frozen=True)
class Network:
    """Nodes that have a value on each span of a sentence. In order of their numbers:

    - a *symbol* of the binarized grammar is the sum of its terms;
    - a *leaf* holds the weight that the lexicon gives to one tag;
    - a *product* is the sum, over a span's splits, of its `left` node times its `right` node;
    - a *hook* sums the right children of all rules with one parent and one left child, so that
      rule weights are applied once a span rather than once a split;
    - an *entry* sums the terms of a symbol on a unary cycle that do not go round the cycle;
    - an *empty* node is a symbol over no words, and has the same value everywhere.
    """

    grammar: RuleTable
    rules: BinaryGrammar
    size: int
    leaves: range
    products: range
    empties: range
    mirrored: bool  # hooks sum left children instead, since that takes fewer products
    terms: Terms  # sorted by parent
    left: Ints  # of each product
    right: Ints
    leaf: Ints  # of each symbol, or NONE; likewise the next three
    entry: Ints
    empty: Ints
    component: Ints  # symbols that derive each other by unary steps share one
    on_cycle: Flags  # of each term
    chart_bytes: int  # the most that one sentence's values may take

    def above(self, ends: np.ndarray) -> Flags:
        """The nodes with a way down to one of these on the same span; then a False that NONE indexes."""
        terms, origin = self.terms, self.size
        spanning = terms.child != NONE
        sources = np.append(terms.child[spanning], np.full(len(ends), origin))
        found = reachable(origin + 1, sources, np.append(terms.parent[spanning], ends), origin)
        found[origin] = False
        return found


def build_network(grammar: RuleTable, hooks: bool = True, chart_bytes: int | None = None) -> Network:
    """Without `hooks`, which suits pruned charts, each pair of children is a product."""
    rules = binarize(grammar)
    n_symbols = rules.n_symbols
    # A symbol without rules is a tag too, since a caller may give tags.
    is_tag = np.ones(n_symbols, bool)
    is_tag.put(grammar.lhs, False)
    is_tag.put(rules.parent, False)
    is_tag.put(rules.tag, True)
    has_words, nullable, usable = _kinds_of_string(rules, is_tag)
    nodes = _Nodes(n_symbols)

    tags = is_tag.nonzero()[0]
    leaf, leaves = nodes.add_for(tags)
    # `take` is three times as quick as indexing on a small grammar's arrays.
    usable &= has_words.take(rules.left)
    binary = usable & has_words.take(rules.right)
    products, mirrored, left, right, binary_terms = (_factor if hooks else _pair_up)(rules, binary, nodes)
    unary = (usable & (rules.right == NONE)).nonzero()[0]
    blocks = [_terms(tags, leaf[tags]), binary_terms, _rule_terms(rules, unary, rules.left)]

    # Empty nodes come last, so until the entries are counted, siblings are named by their symbols.
    nullables = nullable.nonzero()[0]
    if len(nullables):
        before = (nullable[rules.left] & has_words[rules.right]).nonzero()[0]
        after = (has_words[rules.left] & nullable[rules.right]).nonzero()[0]
        blocks.append(_rule_terms(rules, before, rules.right)._replace(before=rules.left[before]))
        blocks.append(_rule_terms(rules, after, rules.left)._replace(after=rules.right[after]))
    terms = _concatenate(blocks)

    component = components(nodes.count, terms.parent, terms.child)
    on_cycle = component.take(terms.parent) == component.take(terms.child)
    entry = _nones(n_symbols)
    if np.count_nonzero(on_cycle):
        entering = np.isin(terms.parent, terms.parent[on_cycle]) & ~on_cycle
        entered = np.unique(terms.parent[entering])
        entry, _ = nodes.add_for(entered)
        terms.parent[entering] = entry[terms.parent[entering]]
        terms = _concatenate([terms, _terms(entered, entry[entered])])

    empty, empties = nodes.add_for(nullables)
    if empties:
        vanishing = (
            (nullable[rules.left] | (rules.left == NONE)) & (nullable[rules.right] | (rules.right == NONE))
        ).nonzero()[0]
        parent, weight, origin = rules.parent[vanishing], rules.weight[vanishing], rules.origin[vanishing]
        childless = _terms(empty[parent], _nones(len(parent)), weight, origin)
        terms = _concatenate(
            [terms, childless._replace(before=rules.left[vanishing], after=rules.right[vanishing])]
        )
        node_of = np.append(empty, np.int32(NONE))
        terms = terms._replace(before=node_of[terms.before], after=node_of[terms.after])

    order = terms.parent.argsort(kind="stable")
    on_cycle = np.concatenate((on_cycle, np.zeros(len(order) - len(on_cycle), bool)))
    return Network(
        grammar,
        rules,
        nodes.count,
        leaves,
        products,
        empties,
        mirrored,
        Terms._make(column[order] for column in terms),
        left,
        right,
        leaf,
        entry,
        empty,
        component[:n_symbols],
        on_cycle[order],
        chart_bytes or limits.CHART_BYTES,
    )


class _Nodes:
    def __init__(self, n_symbols: int) -> None:
        self.n_symbols = self.count = n_symbols

    def add(self, count: int) -> range:
        self.count += count
        return range(self.count - count, self.count)

    def add_for(self, symbols: np.ndarray) -> tuple[Ints, range]:
        """A new node for each of the symbols: a table from symbol to node, and their range."""
        added = self.add(len(symbols))
        node_of = _nones(self.n_symbols)
        node_of[symbols] = np.arange(added.start, added.stop)
        return node_of, added


def _kinds_of_string(rules: BinaryGrammar, is_tag: Flags) -> tuple[Flags, Flags, Flags]:
    """Which symbols derive words, which derive nothing at all, and which rules derive anything.

    The first two end with an extra False, so that NONE is an index into them.
    """
    parent, left, right = rules.parent, rules.left, rules.right
    is_tag = np.concatenate((is_tag, [False]))
    productive, usable = _derive(is_tag, parent, left, right)
    nothing = np.zeros(len(is_tag), bool)
    if not np.count_nonzero(left == NONE):
        return productive, nothing, usable
    parents, children = np.tile(parent[usable], 2), np.concatenate((left[usable], right[usable]))
    parents, children = parents[children != NONE], children[children != NONE]
    return _derive(is_tag, parents, children, children)[0], _derive(nothing, parent, left, right)[0], usable


def _derive(known: Flags, parent: Ints, left: Ints, right: Ints) -> tuple[Flags, Flags]:
    """The symbols, and the rules, that derive a string of known symbols."""
    children = np.empty(2 * len(parent), np.int32)
    children[::2], children[1::2] = left, right
    children[known.take(children)] = NONE
    offsets = np.arange(0, len(children) + 1, 2, dtype=np.int32)
    rules = productive_rules(len(known), parent, offsets, children, np.ones(len(parent), bool))
    symbols = known.copy()
    symbols.put(parent[rules], True)
    return symbols, rules


def _factor(rules: BinaryGrammar, chosen: Flags, nodes: _Nodes) -> tuple[range, bool, Ints, Ints, Terms]:
    mirrored, hooks, left, right, (parent, child, none, weight, origin) = factor(rules, chosen, nodes.count)
    products, _ = nodes.add(len(left)), nodes.add(hooks)
    return products, mirrored, left, right, Terms(parent, child, none, none, weight, origin)


def _pair_up(rules: BinaryGrammar, chosen: Flags, nodes: _Nodes) -> tuple[range, bool, Ints, Ints, Terms]:
    """One product for each left and right child."""
    binary = chosen.nonzero()[0]
    keys = rules.left[binary].astype(np.int64) * rules.n_symbols + rules.right[binary]
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    products = nodes.add(len(first))
    terms = _terms(rules.parent[binary], pair + products.start, rules.weight[binary], rules.origin[binary])
    return products, False, rules.left[binary[first]], rules.right[binary[first]], terms


def _terms(
    parent: np.ndarray, child: np.ndarray, weight: Floats | None = None, origin: Ints | None = None
) -> Terms:
    none = _nones(len(parent))
    weight = np.ones(len(parent)) if weight is None else weight
    return Terms(ints(parent), ints(child), none, none, weight, none if origin is None else origin)


def _nones(count: int) -> Ints:
    nones = np.empty(count, np.int32)
    nones.fill(NONE)
    return nones


def _rule_terms(rules: BinaryGrammar, chosen: np.ndarray, child: Ints) -> Terms:
    return _terms(rules.parent[chosen], child[chosen], rules.weight[chosen], rules.origin[chosen])


def _concatenate(blocks: list[Terms]) -> Terms:
    return Terms(*map(np.concatenate, zip(*blocks)))
