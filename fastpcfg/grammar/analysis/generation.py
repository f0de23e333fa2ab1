"""A grammar's trees and sentences, at random or from the most probable down."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from operator import index
from random import Random

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Seed, seed_number
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.grammar.analysis.enumeration import Enumeration, best_rules
from fastpcfg.grammar.analysis.lengths import length_sampler
from fastpcfg.grammar.analysis.partition import edges, renormalized
from fastpcfg.grammar.analysis.tree_sampling import FreeSampler, Sampler
from fastpcfg.grammar.characters import CharacterClass
from fastpcfg.grammar.rules import take_rules
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.graphs import group
from fastpcfg.trees.tree import Tree, from_codes

# Codes and words of several trees, and where each tree ends in the two.
Batch = tuple[np.ndarray, list[Hashable], list[list[int]]]


def sample_trees(
    grammar: RuleTable,
    count: int | None,
    seed: Seed,
    length: int | None,
    max_length: int | None,
    labels: Sequence[Hashable] | None = None,
) -> Iterator[Tree]:
    """`labels` says what each symbol prints as, with None for one that is hidden."""

    def trees(batches: Iterator[Batch], names: list[Hashable]) -> Iterator[Tree]:
        for codes, words, ends in batches:
            for (a, b), (c, d) in zip([[0, 0], *ends], ends):
                yield from_codes(codes[a:c], names, words[b:d])

    return trees(_batches(grammar, count, seed, length, max_length), list(labels or grammar.labels))


def sample_sentences(
    grammar: RuleTable, count: int | None, seed: Seed, length: int | None, max_length: int | None
) -> Iterator[list[Hashable]]:
    batches = _batches(grammar, count, seed, length, max_length)
    return (words[a:b] for _, words, ends in batches for (_, a), (_, b) in zip([[0, 0], *ends], ends))


def _batches(
    grammar: RuleTable, count: int | None, seed: Seed, length: int | None, max_length: int | None
) -> Iterator[Batch]:
    """Checks and prepares at once, and samples on demand."""
    for name, value in ("count", count), ("length", length), ("max_length", max_length):
        if value is not None and index(value) < 0:
            raise FastpcfgError(f"{name} must be at least 0, not {value}")
    if length is not None and max_length is not None:
        raise FastpcfgError("give a length or a maximum length, not both")
    sampler: Sampler
    if length is None:
        pcfg = renormalized(grammar)
        first_rule, order = group(len(pcfg.symbols), pcfg.lhs)
        rules = first_rule, *take_rules(pcfg.offsets, pcfg.rhs, order)
        sampler = FreeSampler(*rules, pcfg.start_id, limits.GENERATED_NODES, pcfg.weights[order])
    else:
        sampler = length_sampler(grammar, length)
    max_words = sys.maxsize if max_length is None else min(max_length, sys.maxsize)
    terminals = np.fromiter(grammar.terminals, object, len(grammar.terminals))

    def batches(state: int, remaining: int) -> Iterator[Batch]:
        rng = Random(state)
        while remaining:
            state, codes, words, ends = sampler.draw(state, remaining, length or 0, max_words)
            if not len(ends):
                words_too = "" if max_length is None else f" and {max_length:,} words"
                raise LimitError(
                    f"too few of the trees stay within {limits.GENERATED_NODES:,} nodes{words_too}"
                )
            remaining -= len(ends)
            drawn = terminals[words].tolist()
            if grammar.has_classes:
                drawn = [
                    w.character(rng.randrange(w.size)) if isinstance(w, CharacterClass) else w for w in drawn
                ]
            yield codes, drawn, ends.tolist()

    return batches(seed_number(seed) % 2**64, sys.maxsize if count is None else min(count, sys.maxsize))


def best_trees(grammar: RuleTable, labels: Sequence[Hashable] | None = None) -> Iterator[tuple[Tree, float]]:
    """Each tree with its log probability."""
    pcfg = renormalized(grammar)
    n_symbols, n_rules = len(pcfg.symbols), len(pcfg.lhs)
    _, children, users = edges(pcfg, np.ones(n_rules, bool))
    first_use, by_child = group(n_symbols, children)
    costs = abs(np.log(np.clip(pcfg.weights, np.finfo(float).smallest_subnormal, 1)))
    best, totals = best_rules(
        pcfg.lhs, first_use, users[by_child], costs, np.bincount(users, minlength=n_rules)
    )
    regrets = totals - totals[best[pcfg.lhs]]
    regrets[best[pcfg.lhs]] = -1
    order = np.lexsort((regrets, pcfg.lhs))
    enumeration = Enumeration(
        group(n_symbols, pcfg.lhs)[0],
        *take_rules(pcfg.offsets, pcfg.rhs, order),
        pcfg.start_id,
        limits.GENERATED_NODES,
        np.append(regrets[order], -1),
        totals[best[pcfg.start_id]],
    )

    def trees(names: list[Hashable]) -> Iterator[tuple[Tree, float]]:
        try:
            for cost, codes, words in enumeration:
                yield from_codes(codes, names, [pcfg.terminals[word] for word in words.tolist()]), 0.0 - cost
        except OverflowError:
            raise LimitError(f"the next tree has more than {limits.GENERATED_NODES:,} nodes") from None

    return trees(list(labels or grammar.labels))
