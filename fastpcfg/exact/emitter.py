"""The last step of a derivation, from a leaf to a word, which is the lexical part of surprisal."""

from collections.abc import Sequence

import numpy as np

from fastpcfg.arrays import Floats, ints, owners, ranges
from fastpcfg.exact.lexicon import Lexicon
from fastpcfg.kernels.vector.rule_entropy import entropies


class RuleEmitter:
    """Each symbol with a rule for one word is a tag. So is a word that stands among other children."""

    def __init__(self, lexicon: Lexicon) -> None:
        network = lexicon.network
        self.tags = ints(range(len(network.leaves)))
        self._first = lexicon.first
        self._leaf, self._weight = (
            ints(network.leaf[lexicon.tag] - network.leaves.start),
            np.exp(-lexicon.cost),
        )
        # So many tokens have each row of the lexicon.
        sizes = np.ones(len(self._first) - 1) if lexicon.alphabet is None else lexicon.alphabet.sizes
        self._sizes = np.ascontiguousarray(sizes, float)
        weights = self._weight * self._sizes[owners(self._first)]
        self.totals: Floats = np.bincount(self._leaf, weights, len(self.tags)).astype(float)

    def of(self, terminals: Sequence[int]) -> Floats:
        starts, stops = self._first[ints(terminals)], self._first[ints(terminals) + 1]
        entries, result = ranges(starts, stops), np.zeros((len(terminals), len(self.tags)))
        np.add.at(
            result,
            (np.arange(len(starts)).repeat(stops - starts), self._leaf[entries]),
            self._weight[entries],
        )
        return result

    def entropy(self, leaves: Floats) -> Floats:
        return entropies(np.ascontiguousarray(leaves), self._first, self._leaf, self._weight, self._sizes)
