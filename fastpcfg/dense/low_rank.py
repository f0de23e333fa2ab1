"""Grammars whose rule tensor is a sum of products of three factors (Yang, Zhao and Tu 2021)."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.dense import batches
from fastpcfg.dense.grammars import GrammarScores
from fastpcfg.dense.low_rank_chart import LowRankChart
from fastpcfg.dense.low_rank_sums import ScaledFactors
from fastpcfg.dense.rules import RuleScores
from fastpcfg.dense.scores import quietly
from fastpcfg.dense.semirings import LOG, Semiring, sloped, weight_slopes
from fastpcfg.dense.trees import NodeTable, TreeBatch, Values
from fastpcfg.errors import LimitError
from fastpcfg.limits import EXPANDED_RULES


class LowRankMarginals(NamedTuple, Generic[Values]):
    """Expected counts for each sentence. `spans` is indexed [sentence, width - 2, start, nonterminal]."""

    log_partition: Values
    terms: Values
    parents: Values
    lefts: Values
    rights: Values
    roots: Values
    spans: Values


class LowRankScores(GrammarScores):
    """As `RuleScores`, with log scores `parents[NT, rank]`, `lefts[NT + T, rank]` and `rights[NT + T, rank]`.

    The weight of A -> B C is the sum over r of exp(parents[A, r] + lefts[B, r] + rights[C, r]). Each of the
    three may have a batch axis.
    """

    _NAMES = ("terms", "parents", "lefts", "rights", "roots")

    def __init__(
        self,
        terms: ArrayLike,
        parents: ArrayLike,
        lefts: ArrayLike,
        rights: ArrayLike,
        roots: ArrayLike,
        lengths: ArrayLike | None = None,
        threads: int = 1,
    ) -> None:
        super().__init__((terms, parents, lefts, rights, roots), lengths, threads)

    def marginals(self) -> LowRankMarginals[np.ndarray]:
        """The log partition, its gradients, and the probability of each labelled span."""
        return LowRankMarginals(*self._marginals())

    def best(self, *, ranks: bool = False) -> TreeBatch[np.ndarray]:
        """The tree with the greatest score, which takes the whole rule tensor.

        With `ranks`, the tree of the best derivation, which has one rank at each node. That needs no tensor.
        """
        if not ranks:
            return self._expanded().best()
        nodes = super().best().nodes
        return TreeBatch(self.score(nodes), nodes)

    def entropy(self, *, ranks: bool = False) -> np.ndarray:
        """The entropy of the trees, or with `ranks` of the derivations. See `best`."""
        return super().entropy() if ranks else self._expanded().entropy()

    def entropy_gradients(self, weights: np.ndarray, *, ranks: bool = False) -> list[np.ndarray]:
        if ranks:
            return super().entropy_gradients(weights)
        expanded = self._expanded()
        terms, rule_gradients, roots = expanded.entropy_gradients(weights)
        rules, gradients = expanded._arrays[1], [self._zeros(array.shape) for array in self._arrays]
        with quietly():
            for index in self._owners_of_rules():
                factors, targets = (self._parts(arrays, index)[1:-1] for arrays in (self._arrays, gradients))
                own = () if rules.ndim == 3 else index
                _add_factor_gradients(targets, factors, rules[own], rule_gradients[own])
        return [terms, *gradients[1:-1], roots]

    def _owners_of_rules(self) -> list[int]:
        """A sentence for each set of rules that is in use."""
        return self._parsed()[:1] if self._shares_rules else self._parsed()

    def _expanded(self) -> RuleScores:
        symbols, sentences = self._size + self._tags, () if self._shares_rules else (self._batch,)
        shape = (*sentences, self._size, symbols, symbols)
        if (size := np.prod(shape, dtype=float)) > EXPANDED_RULES:
            raise LimitError(
                f"the best tree and the entropy of trees need all {size:,.0f} rules, past the limit of "
                f"{EXPANDED_RULES:,}; use mbr(), or ranks=True for those of derivations"
            )
        rules = np.zeros(shape)
        with quietly():
            for index in self._owners_of_rules():
                _, parents, lefts, rights, _ = self._checked_sentence(index)
                multiply = LOG.multiplier(rights.T.astype(float))
                for block, parent in zip(rules[index] if sentences else rules, parents.astype(float)):
                    block[:] = multiply(parent + lefts)
        expanded = RuleScores(self._arrays[0], rules, self._arrays[-1], self._lengths, self._threads)
        expanded._dtype = self._dtype
        return expanded

    def _factor_shapes(self, factors: list[np.ndarray]) -> list[tuple[int, ...]]:
        parents = factors[0]
        if parents.ndim < 2 or parents.shape[-1] == 0:
            raise batches.wrong_shape("parents", parents, f"({self._size}, rank)")
        self._rank = parents.shape[-1]
        return [(self._size, self._rank), *[(self._size + self._tags, self._rank)] * 2]

    def _span_bytes(self) -> int:
        return 8 * self._size + 20 * self._rank

    def _scaled(self, factors: list[np.ndarray], greatest: list[float], dtype: type) -> ScaledFactors:
        return ScaledFactors(factors, greatest, dtype)

    def _chart(
        self, index: int, semiring: Semiring, arrays: list[np.ndarray], spans: np.ndarray | None = None
    ) -> LowRankChart:
        terms, parents, lefts, rights = arrays
        batches.check_size(index, len(terms), terms.itemsize * (3 * self._size + 5 * self._rank))
        return LowRankChart(semiring, terms, parents, lefts, rights, spans)

    def _rule_scores(
        self, factors: Sequence[Values], table: NodeTable, sum_ranks: Callable[[Values], Values]
    ) -> Values:
        parents, lefts, rights = (
            self._picked(factor, which, table, (labels,), table.branches)
            for which, factor, labels in zip(
                (1, 2, 3), factors, (table.labels, table.left_labels, table.right_labels)
            )
        )
        # A copy, since autograd keeps the sum.
        scores = sum_ranks(parents + lefts + rights) + 0
        scores[~table.branches] = 0
        return scores


def _add_factor_gradients(
    targets: Sequence[np.ndarray], factors: Sequence[np.ndarray], rules: np.ndarray, gradients: np.ndarray
) -> None:
    """Shares out each rule's gradient among its ranks, in proportion to their weights."""
    parents, lefts, rights = (sloped(factor, 0) for factor in factors)
    over_lefts, over_rights = LOG.multiplier(lefts), LOG.multiplier(rights)
    for parent, total, scores, gradient in zip(parents, targets[0], rules, gradients):
        shares = sloped(np.where(scores > -np.inf, -scores, -np.inf), gradient)
        by_left = weight_slopes(over_rights(shares) + lefts + parent)
        total += by_left.sum(0)
        targets[1][...] += by_left
        targets[2][...] += weight_slopes(over_lefts(shares.T) + rights + parent)
