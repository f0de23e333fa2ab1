"""A grammar with every binary rule, from which EM can start when nothing is known."""

from collections.abc import Hashable, Iterable

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Seed, seed_number
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.grammar.grammar import Grammar


def random_grammar(
    words: Iterable[Hashable], nonterminals: int, tags: int | None = None, seed: Seed = 0
) -> Grammar:
    """ROOT is any symbol, a nonterminal N0... any two symbols, and a tag T0... any word.

    By default there are twice as many tags as nonterminals.
    """
    terminals, tags = list(dict.fromkeys(words)), 2 * nonterminals if tags is None else tags
    if min(nonterminals, tags, len(terminals)) < 1:
        raise FastpcfgError("a random grammar needs at least one nonterminal, one tag and one word")
    size = nonterminals + tags
    if (rules := size + nonterminals * size**2 + tags * len(terminals)) > limits.RANDOM_GRAMMAR_RULES:
        raise LimitError(
            f"{size:,} symbols and {len(terminals):,} words make {rules:,} rules, "
            f"and the limit is {limits.RANDOM_GRAMMAR_RULES:,}"
        )
    binary = 1 + np.indices((nonterminals, size, size)).reshape(3, -1)
    tag, word = np.indices((tags, len(terminals))).reshape(2, -1)
    lengths = np.repeat([0, 1, 2, 1], [1, size, binary.shape[1], len(tag)])
    return Grammar.from_arrays(
        ["ROOT", *(f"N{n}" for n in range(nonterminals)), *(f"T{n}" for n in range(tags))],
        terminals,
        0,
        np.concatenate((np.zeros(size, int), binary[0], 1 + nonterminals + tag)),
        lengths.cumsum(),
        np.concatenate((1 + np.arange(size), binary[1:].T.ravel(), ~word)),
        np.random.default_rng(seed_number(seed)).exponential(size=rules),
    ).normalized()
