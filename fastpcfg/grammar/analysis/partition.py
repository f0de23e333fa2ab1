"""The total weight of a grammar's finite trees, and the PCFG that shares it out as the grammar does."""

import numpy as np

from fastpcfg.arrays import owners
from fastpcfg.errors import DivergenceError, GrammarError
from fastpcfg.grammar.equations import least_solution
from fastpcfg.grammar.rules import take_rules
from fastpcfg.grammar.table import AnyTable, RuleTable
from fastpcfg.kernels.graphs import components, productive_rules, reachable

FAINTEST = 1e-300


def edges(grammar: RuleTable, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parent, child and rule of each nonterminal on the right side of the rules in a mask."""
    rule = owners(grammar.offsets)
    kept = chosen[rule] & (grammar.rhs >= 0)
    return grammar.lhs[rule[kept]], grammar.rhs[kept], rule[kept]


def reached_symbols(grammar: RuleTable, chosen: np.ndarray) -> np.ndarray:
    parents, children, _ = edges(grammar, chosen)
    return reachable(len(grammar.symbols), parents, children, grammar.start_id)


def finishing_rules(grammar: RuleTable) -> np.ndarray:
    """Which rules top a finite tree of positive weight."""
    return productive_rules(
        len(grammar.symbols), grammar.lhs, grammar.offsets, grammar.rhs, grammar.weights > 0
    )


def trimmed(grammar: AnyTable) -> AnyTable:
    """Only the rules that some tree of positive weight uses. Symbols and terminals keep their numbers."""
    useful = finishing_rules(grammar)
    useful &= reached_symbols(grammar, useful)[grammar.lhs]
    if useful.all() and len(useful):
        return grammar
    if not useful.any():
        raise GrammarError(f"the grammar has no sentences: no finite tree starts at {grammar.start}")
    arrays = grammar.lhs[useful], *take_rules(grammar.offsets, grammar.rhs, useful), grammar.weights[useful]
    return grammar.from_arrays(
        grammar.symbols, grammar.terminals, grammar.start_id, *arrays, lexer=grammar.lexer
    )


def useful_partition(grammar: AnyTable) -> tuple[AnyTable, np.ndarray]:
    """The trimmed grammar, and the summed weight of each of its symbols' finite trees, or inf."""
    grammar = grammar.with_shared_classes()
    # Near criticality, the rounding in a sum that is meant to be 1 could make the total diverge.
    useful = trimmed(grammar.normalized() if grammar.first_improper() < 0 else grammar)
    return useful, least_solution(len(useful.symbols), useful.lhs, useful.offsets, useful.rhs, useful.weights)


def first_to_diverge(grammar: RuleTable, totals: np.ndarray) -> int:
    """A symbol whose infinite total is not just handed up from another part of the grammar."""
    parents, children, _ = edges(grammar, grammar.weights > 0)
    infinite = np.flatnonzero(np.isinf(totals))
    return int(infinite[components(len(totals), parents, children)[infinite].argmin()])


def renormalized(grammar: AnyTable) -> AnyTable:
    """The tight PCFG that gives each tree its share of the total weight (Chi 1999).

    Useless rules are left out; symbols and terminals keep their numbers.
    """
    return reweighted(*useful_partition(grammar))


def reweighted(grammar: AnyTable, totals: np.ndarray) -> AnyTable:
    """`renormalized`, given the results of `useful_partition`."""
    if np.isinf(totals).any():
        raise DivergenceError(
            f"the total weight of the trees of {grammar.symbols[first_to_diverge(grammar, totals)]} diverges "
            "(or passes 1e308), so the trees have no probabilities. To make each symbol's weights sum to 1 "
            "instead, use --normalize or normalized()"
        )
    faintest = grammar.lhs[totals[grammar.lhs].argmin()]
    if totals[faintest] < FAINTEST:
        raise GrammarError(
            f"the total weight of the trees of {grammar.symbols[faintest]} is below {FAINTEST}; "
            "scale the weights up"
        )
    # Binary exponents are summed apart, so that no partial product leaves a float's range.
    fractions, exponents = np.frexp(totals)
    logs = np.log2(2 * fractions, where=fractions > 0, out=np.zeros(len(totals)))
    _, children, rule = edges(grammar, grammar.weights > 0)
    n_rules = len(grammar.lhs)
    fine = np.bincount(rule, logs[children], n_rules) - logs[grammar.lhs]
    coarse = np.bincount(rule, exponents[children] - 1, n_rules) - (exponents[grammar.lhs] - 1)
    whole = np.floor(fine)
    weights = np.ldexp(grammar.weights, (coarse + whole).astype(np.int32)) * np.exp2(fine - whole)
    return grammar.with_weights(weights).normalized()
