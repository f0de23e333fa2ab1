"""Grammars given as dense tensors of log scores, as in neural PCFGs."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.dense.grammars import GrammarScores
from fastpcfg.dense.rule_chart import RuleChart
from fastpcfg.dense.rule_sums import ScaledRules
from fastpcfg.dense.semirings import Semiring
from fastpcfg.dense.trees import NodeTable, Values


class RuleMarginals(NamedTuple, Generic[Values]):
    """Expected counts for each sentence. `spans` is indexed [sentence, width - 2, start, nonterminal]."""

    log_partition: Values
    terms: Values
    rules: Values
    roots: Values
    spans: Values


class RuleScores(GrammarScores):
    """Log scores `terms[b, word, T]`, `rules[b, NT, NT + T, NT + T]` and `roots[b, NT]`.

    Nonterminals come before preterminals among the children. `rules` and `roots` may lack the
    batch axis, and then serve every sentence.
    """

    _NAMES = ("terms", "rules", "roots")

    def __init__(
        self,
        terms: ArrayLike,
        rules: ArrayLike,
        roots: ArrayLike,
        lengths: ArrayLike | None = None,
        threads: int = 1,
    ) -> None:
        super().__init__((terms, rules, roots), lengths, threads)

    def marginals(self) -> RuleMarginals[np.ndarray]:
        """The log partition, its gradients, and the probability of each labelled span."""
        return RuleMarginals(*self._marginals())

    def _factor_shapes(self, factors: list[np.ndarray]) -> list[tuple[int, ...]]:
        return [(self._size, self._size + self._tags, self._size + self._tags)]

    def _span_bytes(self) -> int:
        return 32 * self._size

    def _scaled(self, factors: list[np.ndarray], greatest: list[float], dtype: type) -> ScaledRules:
        return ScaledRules(factors[0], greatest[0], dtype)

    def _chart(
        self, index: int, semiring: Semiring, arrays: list[np.ndarray], spans: np.ndarray | None = None
    ) -> RuleChart:
        terms, rules = arrays
        return RuleChart(semiring, terms, rules, spans)

    def _rule_scores(
        self, factors: Sequence[Values], table: NodeTable, sum_ranks: Callable[[Values], Values]
    ) -> Values:
        return self._picked(
            factors[0], 1, table, (table.labels, table.left_labels, table.right_labels), table.branches
        )
