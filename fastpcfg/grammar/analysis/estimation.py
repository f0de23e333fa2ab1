"""From counts of rules to their weights, and from trees to counts."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from fastpcfg.arrays import Flags, Floats
from fastpcfg.errors import FastpcfgError, GrammarError
from fastpcfg.grammar.analysis.selection import RuleNames, RuleValues, selected, value_of_each
from fastpcfg.grammar.rules import Draft
from fastpcfg.grammar.table import AnyTable, RuleTable
from fastpcfg.trees.tree import Tree

Weights = Iterable[float] | None


def checked_weights(items: object, weights: Weights, size: int, noun: str) -> Floats:
    """How often each of the `size` items counts: as `weights` says, or the items' own Counter, or once."""
    if isinstance(items, Mapping):
        if weights is not None:
            raise FastpcfgError(f"give the {noun}s' weights in a Counter or as weights=, and not both")
        weights = items.values()
    try:
        values = np.ones(size) if weights is None else np.fromiter(weights, float)
    except (TypeError, ValueError, OverflowError):
        raise FastpcfgError(f"the weights must be numbers, one for each {noun}") from None
    if len(values) != size:
        raise FastpcfgError(f"there are {size:,} {noun}s but {len(values):,} weights")
    for place in np.flatnonzero(~np.isfinite(values) | (values < 0)):
        raise FastpcfgError(f"{noun} {place} has weight {values[place]}; it must be finite and at least 0")
    return values


def free_totals(grammar: RuleTable, values: Floats, frozen: Flags) -> Floats:
    """For each rule, the sum of the values of its left side's rules that are not frozen."""
    return np.bincount(grammar.lhs, np.where(frozen, 0, values))[grammar.lhs]


def free_mass(grammar: RuleTable, frozen: Flags) -> Floats:
    """For each rule, the probability that its left side's frozen rules leave to the others."""
    return (1 - free_totals(grammar, grammar.weights, ~frozen)).clip(0)


def relative_frequencies(grammar: RuleTable, counts: Floats, frozen: Flags) -> Floats:
    """Frozen rules keep their weights, and so do a symbol's others if none of them has a count."""
    totals = free_totals(grammar, counts, frozen)
    shares = counts * free_mass(grammar, frozen)
    return np.divide(shares, totals, out=grammar.weights.copy(), where=(totals > 0) & ~frozen)


def from_trees(
    cls: type[AnyTable], trees: Iterable[Tree], weights: Weights, pseudo_count: float, start: Hashable
) -> AnyTable:
    draft, roots = _counted(trees, weights)
    if start is None and len(roots) > 1:
        start = "ROOT"
        while start in draft.symbols and start not in roots:
            start = f"{start}'"
        for label, count in roots.items():
            if label != start:
                draft.add(draft.symbols[start], [draft.symbols[label]], count)
    elif start is not None and start not in draft.symbols:
        raise GrammarError(f"no tree has the start symbol {start}")
    counted = cls.from_draft(draft, start, weighted=True)
    return counted.with_weights(
        counted.weights + value_of_each(counted, pseudo_count, "pseudo_count")
    ).normalized()


def reestimated(
    grammar: AnyTable, trees: Iterable[Tree], weights: Weights, pseudo_count: RuleValues, frozen: RuleNames
) -> AnyTable:
    if not grammar.shows_its_rules:
        raise GrammarError(
            "with hidden symbols, classes or a lexer, a tree does not show which rules it uses; "
            "fastpcfg.em(trees, grammar) learns from such trees"
        )
    grammar = grammar.normalized()
    counts, kept = value_of_each(grammar, pseudo_count, "pseudo_count"), selected(grammar, frozen)
    draft, roots = _counted(trees, weights)
    for label, count in roots.items():
        if label != grammar.start:  # as `from_trees` puts a start symbol above such trees
            draft.add(draft.symbols[grammar.start], [draft.symbols[label]], count)
    used = RuleTable.from_draft(draft, weighted=True)
    try:
        counts += value_of_each(grammar, dict(zip(used.rules, used.weights)), "a count")
    except GrammarError as error:
        raise GrammarError(f"{error}, which the trees need; Grammar.from_trees takes any trees") from None
    return grammar.with_weights(relative_frequencies(grammar, counts, kept))


def _counted(trees: Iterable[Tree], weights: Weights) -> tuple[Draft, dict[Hashable, float]]:
    """The trees' rules in the order of their first use, each weighing its count; and the roots' counts."""
    if isinstance(trees, Tree | str):
        raise GrammarError(f"expected a list of trees, not one {type(trees).__name__}")
    given, draft = list(trees), Draft()
    symbols, terminals = draft.symbols, draft.terminals
    rules: dict[tuple[int, ...], int] = {}
    roots: dict[Hashable, float] = {}
    uses: list[int] = []
    sizes, values = [], checked_weights(trees, weights, len(given), "tree")
    for place, (tree, weight) in enumerate(zip(given, values.tolist())):
        if not isinstance(tree, Tree):
            kind = f"{type(tree).__module__}.{type(tree).__name__}".removeprefix("builtins.")
            raise GrammarError(
                f"tree {place} is a {kind}, and not a fastpcfg.Tree; Tree.from_string reads its text"
            )
        before = len(uses)
        if weight:
            roots[tree.label] = roots.get(tree.label, 0.0) + weight
            for node in tree.subtrees():
                codes = [symbols[node.label]]
                for child in node.children:
                    codes.append(symbols[child.label] if type(child) is Tree else ~terminals[child])
                uses.append(rules.setdefault(tuple(codes), len(rules)))
        sizes.append(len(uses) - before)
    if not roots:
        raise GrammarError("there are no trees to learn from" + (": every weight is 0" if given else ""))
    for (lhs, *rhs), count in zip(rules, np.bincount(uses, values.repeat(sizes)).tolist()):
        draft.add(lhs, rhs, count)
    return draft, roots
