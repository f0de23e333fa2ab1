"""Preparing to sample only those trees that have a given number of words."""

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import ints
from fastpcfg.errors import DivergenceError, GrammarError, LimitError
from fastpcfg.grammar.analysis.partition import trimmed
from fastpcfg.grammar.analysis.tree_sampling import LengthSampler
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs, summed_costs
from fastpcfg.grammar.compile.network import build_network
from fastpcfg.grammar.rules import take_rules
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.graphs import components, group

_BYTES_A_CELL = 12


def length_sampler(grammar: RuleTable, length: int) -> LengthSampler:
    """Only the weight at this length must be finite, so a grammar without weights can be sampled."""
    network = build_network(trimmed(grammar.with_shared_classes()))
    longest = min(limits.SENTENCE_TOKENS, limits.CHART_BYTES // (_BYTES_A_CELL * network.size))
    if length > longest:
        raise LimitError(f"this grammar can be sampled at lengths up to {longest:,}, not {length:,}")
    costs = summed_costs(network)
    start = grammar.start_id if length else int(network.empty[grammar.start_id])
    if start == NONE:
        raise GrammarError("the grammar has no sentence of 0 words")
    sampler = _sampler(costs, start)

    rules = network.rules
    one_word = np.full(network.size, -np.inf)
    np.logaddexp.at(one_word, network.leaf[rules.tag], np.log(rules.lexical_weight))
    parent, child, cost = costs.edges(closed=True)
    order = ints(components(network.size, parent, child).argsort(kind="stable"))
    table = sampler.fill(length, -one_word, order, group(network.size, ints(parent))[0], ints(child), cost)
    total = table[start, length] if length else costs.empty[start]
    if total == np.inf:
        raise GrammarError(f"the grammar has no sentence of {length:,} word{'s' * (length != 1)}")
    if total == -np.inf:
        raise DivergenceError(
            f"the total weight of the trees of {length:,} words diverges on a cycle of unary or empty rules, "
            "which inspecting the grammar shows"
        )
    return sampler


def _sampler(costs: Costs, start: int) -> LengthSampler:
    """The network's terms and the lexicon, as rules over its nodes."""
    network = costs.network
    terms, rules = network.terms, network.rules
    siblings = np.column_stack((terms.before, terms.child, terms.after))
    lengths = np.concatenate(([0], (siblings != NONE).sum(axis=1), np.ones(len(rules.tag), int)))
    rhs = np.concatenate((siblings[siblings != NONE], ~rules.terminal))
    first_rule, order = group(network.size, np.concatenate((terms.parent, network.leaf[rules.tag])))

    labels, left, right = np.full((3, network.size), NONE, np.int32)
    own = np.arange(len(network.grammar.symbols))
    nullable = own[network.empty[own] != NONE]
    labels[own], labels[network.empty[nullable]] = own, nullable
    products = slice(network.products.start, network.products.stop)
    left[products], right[products] = network.left, network.right
    return LengthSampler(
        first_rule,
        *take_rules(lengths.cumsum(), rhs, order),
        start,
        limits.GENERATED_NODES,
        labels,
        np.concatenate((terms.child, np.full_like(rules.tag, NONE)))[order],
        np.concatenate((costs.whole, -np.log(rules.lexical_weight)))[order],
        left,
        right,
        network.size - len(network.empties),
    )
