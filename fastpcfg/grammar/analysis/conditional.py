"""The PCFG that shares out each sentence's trees as a weighted grammar does (Smith and Johnson 2007)."""

import numpy as np

from fastpcfg.arrays import owners
from fastpcfg.errors import DivergenceError
from fastpcfg.grammar.analysis.partition import reweighted, trimmed, useful_partition
from fastpcfg.grammar.table import AnyTable

# Weights stay this many powers of two from the end of a float's range.
LEAST_EXPONENT = -900


def conditional_pcfg(grammar: AnyTable) -> AnyTable:
    """Divides the weight of every word by the least power of two that makes the total finite.

    That multiplies all the trees of a sentence alike, and renormalizing then divides all trees alike.
    """
    grammar = trimmed(grammar.with_shared_classes())
    words = np.bincount(owners(grammar.offsets), grammar.rhs < 0, len(grammar.lhs)).astype(np.int32)
    room = np.frexp(grammar.weights)[1] - LEAST_EXPONENT
    most = int((room[words > 0] // words[words > 0]).min(initial=-LEAST_EXPONENT))

    def scaled(halvings: int) -> tuple[AnyTable, np.ndarray] | None:
        useful, totals = useful_partition(grammar.with_weights(np.ldexp(grammar.weights, -halvings * words)))
        return None if np.isinf(totals).any() else (useful, totals)

    failed, halvings = -1, 0
    while not (found := scaled(halvings)):
        if halvings >= most:
            raise DivergenceError(
                "no PCFG has this grammar's distribution: however little its words weigh, the sum over its "
                "trees diverges, as it does where a cycle of unary or empty rules weighs 1 or more"
            )
        failed, halvings = halvings, min(2 * halvings + 1, most)
    while failed + 1 < halvings:
        middle = (failed + halvings) // 2
        if closer := scaled(middle):
            found, halvings = closer, middle
        else:
            failed = middle
    return reweighted(*found)
