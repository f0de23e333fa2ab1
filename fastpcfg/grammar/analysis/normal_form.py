"""Chomsky normal form, with every sentence's total weight unchanged."""

from collections.abc import Hashable
from itertools import count, islice

import numpy as np
from scipy.sparse import csr_array

from fastpcfg import limits
from fastpcfg.errors import DivergenceError, LimitError
from fastpcfg.grammar.analysis.partition import trimmed
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs, summed_costs
from fastpcfg.grammar.compile.network import build_network
from fastpcfg.grammar.rules import take_rules
from fastpcfg.grammar.table import AnyTable, RuleTable


@np.errstate(over="ignore", invalid="ignore")
def chomsky_normal_form(grammar: AnyTable) -> AnyTable:
    """Each rule has two nonterminals or one word. A start symbol that is no child may also be empty."""
    grammar = grammar.with_shared_classes()
    network = build_network(trimmed(grammar))
    costs, rules = summed_costs(network), network.rules
    n_symbols, start = rules.n_symbols, grammar.start_id
    nullable = network.empty != NONE
    empty = np.where(nullable, np.exp(-costs.empty[network.empty]), 0)

    # The rules that are in normal form already, over symbols that now stand for their non-empty strings.
    binary = rules.right != NONE
    parent = np.concatenate((rules.parent[binary], rules.tag))
    weight = np.concatenate((rules.weight[binary], rules.lexical_weight))
    pairs = np.column_stack((rules.left[binary], rules.right[binary]))
    rhs = np.concatenate((pairs.ravel(), ~rules.terminal))
    lengths = np.repeat([0, 2, 1, 0], [1, len(pairs), len(rules.tag), 1])

    # Each symbol takes over the rules of those that it reaches by unary steps.
    tops, top_of = np.unique(np.append(pairs, start)), np.arange(n_symbols + 1)
    new_start = n_symbols if nullable[start] and start in pairs else start
    tops, top_of[n_symbols] = np.union1d(tops, [new_start]), start
    bottom = np.where(network.entry == NONE, np.arange(n_symbols), network.entry)[parent]
    own_rules = csr_array((weight, (bottom, np.arange(len(parent)))), (network.size, len(parent)))
    chains = _unary_chains(costs, top_of[tops])
    _check_size(int(np.diff(own_rules.indptr)[chains.indices].sum()))
    taken = (chains @ own_rules).sorted_indices().tocoo()
    lhs, source, weights = tops[taken.row], taken.col, taken.data

    if not grammar.weighted:
        # Conditioning each symbol on not being empty makes the sums 1 again, and cancels out in any tree.
        kept = np.append(np.where(empty < 1, 1 - empty, 1), 1)
        kept[new_start] = 1
        weights = weights * np.append(kept[pairs].prod(axis=1), np.ones(len(rules.tag)))[source] / kept[lhs]
    if nullable[start]:
        lhs, source = np.append(lhs, new_start), np.append(source, len(parent))
        weights = np.append(weights, empty[start])
    if not np.isfinite(weights).all():
        raise DivergenceError(
            "a sum over unary or empty rules diverges (or passes 1e308), so the grammar has no normal form; "
            "inspecting it shows its cycles"
        )
    symbols = [*grammar.symbols, *_fresh_names(grammar, n_symbols + 1 - len(grammar.symbols))]
    symbols[start], symbols[new_start] = symbols[new_start], symbols[start]
    arrays = lhs, *take_rules(lengths.cumsum(), rhs, source), weights
    return _compacted(
        trimmed(grammar.from_arrays(symbols, grammar.terminals, new_start, *arrays, lexer=grammar.lexer))
    )


def _unary_chains(costs: Costs, tops: np.ndarray) -> csr_array:
    """The weight of all ways down from each of `tops` to each symbol, or to its entry if it has one."""
    network = costs.network
    parent, child, cost = costs.edges(closed=True)
    is_step = (child < network.leaves.start) | (child >= network.products.stop)
    step = csr_array((np.exp(-cost[is_step]), (parent[is_step], child[is_step])), (network.size,) * 2)
    frontier = csr_array((np.ones(len(tops)), (np.arange(len(tops)), tops)), (len(tops), network.size))
    found, size = [], 0
    while frontier.nnz:
        found.append(frontier.tocoo())
        size += int(np.diff(step.indptr)[frontier.indices].sum())
        _check_size(size)
        frontier = frontier @ step
    data, rows, columns = map(np.concatenate, zip(*((part.data, part.row, part.col) for part in found)))
    return csr_array((data, (rows, columns)), frontier.shape)


def _check_size(n_rules: int) -> None:
    if n_rules > limits.NORMAL_FORM_RULES:
        raise LimitError(f"removing the unary rules would take more than {limits.NORMAL_FORM_RULES:,} rules")


def _fresh_names(grammar: RuleTable, needed: int) -> list[Hashable]:
    names = (f"X{number}" for number in count(1))
    return list(
        islice((n for n in names if n not in grammar.symbol_ids and n not in grammar.terminal_ids), needed)
    )


def _compacted(grammar: AnyTable) -> AnyTable:
    """Without the symbols that have no rules, which a trimmed grammar never mentions."""
    used = np.bincount(grammar.lhs, minlength=len(grammar.symbols)) > 0
    number = used.cumsum() - 1
    symbols = [symbol for symbol, is_used in zip(grammar.symbols, used) if is_used]
    rhs = np.where(grammar.rhs < 0, grammar.rhs, number[grammar.rhs.clip(0)])
    arrays = number[grammar.lhs], grammar.offsets, rhs, grammar.weights
    return grammar.from_arrays(
        symbols, grammar.terminals, number[grammar.start_id], *arrays, lexer=grammar.lexer
    )
