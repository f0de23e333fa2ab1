"""When a sentence is worth walking from left to right, and how many steps the walk may take.

How many items a walk will build is not known beforehand. So it gets a part of the time that a chart of
all spans would take, spread over the words, and an ambiguous sentence uses that up early.
"""

import math
from bisect import bisect_left, bisect_right
from enum import Enum
from functools import cached_property

import numpy as np

from fastpcfg import earley, limits
from fastpcfg.arrays import Floats, ints
from fastpcfg.errors import LimitError
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.inputs import Batch, LeafTable

NO_ALLOWANCES = np.empty((0, 2))
# A step takes as long as about 160 operations in vector lanes, and a walk may use 30% of their time.
STEPS_AN_OPERATION = 0.3 / 160
# The part of those steps that may be taken at once.
UP_FRONT = 0.03
# A network of fewer nodes has a chart in vector lanes, which no walk beats on a sentence of fewer tokens.
SMALL_NETWORK, SHORT_SENTENCE = 2_000, 20
# About what the trellis keeps for each node and token.
TRELLIS_BYTES = 8
# So many strings of arbitrary words, of this length, tell whether a grammar makes much of any words at all.
JUMBLES, JUMBLE_TOKENS = 8, 60
SCATTER = 2_654_435_761  # a prime


class Rival(Enum):
    """The kernel that would take the sentence otherwise."""

    LANES, CELLS, TRELLIS = range(3)


class LeftToRight:
    def __init__(self, network: Network, always: bool = False) -> None:
        self.network, self.always = network, always
        self._shortest = 0 if always or network.size >= SMALL_NETWORK else SHORT_SENTENCE

    @cached_property
    def walks(self) -> "earley.Walks":
        return earley.Walks(self.network)

    def may_take(self, batch: Batch) -> bool:
        """A quick first test, for a batch that is sorted by length."""
        is_long = batch.size > 0 and batch.length(batch.size - 1) >= self._shortest
        return is_long and batch.lexicon.end is None and batch.crossed is None

    def allowances(self, batch: Batch, rival: Rival) -> Floats:
        """Steps to spare and steps a word, for as many of the last sentences as are worth a try."""
        first = bisect_left(range(batch.size), True, key=lambda at: self._is_worth(batch.length(at), rival))
        is_short = first < batch.size and batch.length(first) <= JUMBLE_TOKENS
        if is_short and rival is Rival.LANES and not self.always and self._takes_any_words:
            first = bisect_right(range(batch.size), JUMBLE_TOKENS, key=batch.length)
        rows = [self._allowance(batch.length(at), rival) for at in range(first, batch.size)]
        return np.array(rows, float) if rows else NO_ALLOWANCES

    @cached_property
    def _takes_any_words(self) -> bool:
        """As a treebank's grammar does. Other grammars reject a jumble before the steps run out."""
        network, terms, tags = self.network, self.network.terms, self.network.rules.tag
        if not len(tags):
            return False
        kept = (terms.child != NONE) & ~network.on_cycle
        walker = self.walks.counting(
            (terms.parent[kept], terms.child[kept], np.ones(kept.sum(), np.uint64)), 2
        )
        places = np.arange(JUMBLES * JUMBLE_TOKENS + 1)
        leaves = network.leaf[tags[places[1:] * SCATTER % len(tags)]]
        words = LeafTable(ints(places), leaves, np.zeros(len(leaves)))
        jumbles = Batch(words, ints(places), ints(places[::JUMBLE_TOKENS]))
        allowances = np.array([self._allowance(JUMBLE_TOKENS, Rival.LANES)] * JUMBLES, float)
        return bool(np.isnan(walker.totals(jumbles, allowances)).all())

    def _is_worth(self, length: int, rival: Rival) -> bool:
        if self.always or rival is Rival.CELLS:
            return True
        if rival is Rival.TRELLIS:
            return TRELLIS_BYTES * self.network.size * length > self.network.chart_bytes // 4
        # Even with one parse, a word takes about this many steps.
        return (
            length > limits.SENTENCE_TOKENS
            or self._steps_a_word(length) >= 20 + len(self.network.terms.parent) / 8
        )

    def _allowance(self, length: int, rival: Rival) -> tuple[float, float]:
        if self.always and length <= limits.SENTENCE_TOKENS:
            return math.inf, 0
        if rival is Rival.TRELLIS and not self.always:
            return 1000 * self.network.size, self.network.size / 2
        if rival is not Rival.LANES or length > limits.SENTENCE_TOKENS:
            return limits.SPARE_STEPS, limits.STEPS_A_TOKEN
        steps = self._steps_a_word(length)
        return min(UP_FRONT * steps * length, limits.SPARE_STEPS), min(steps, limits.STEPS_A_TOKEN)

    def _steps_a_word(self, length: int) -> float:
        splits, spans = length**2 / 6, length / 2
        return STEPS_AN_OPERATION * (
            splits * len(self.network.products) + spans * len(self.network.terms.parent)
        )


def check_all_spans(length: int) -> None:
    """For a sentence whose walk has been given up."""
    if length > limits.SENTENCE_TOKENS:
        raise LimitError(
            f"the sentence has {length:,} tokens, and the limit is {limits.SENTENCE_TOKENS:,} where parsing "
            f"from left to right takes over {limits.STEPS_A_TOKEN:,} steps a token or too much memory, "
            "as it does with much ambiguity"
        )
