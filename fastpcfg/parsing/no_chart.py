"""The charts of a sentence that is impossible, and of one that is not computed."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

from fastpcfg.arrays import Floats
from fastpcfg.errors import LimitError
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Label, Token

if TYPE_CHECKING:
    from fastpcfg.grammar.rules import Rule


class EmptyChart(Chart):
    def __init__(
        self, tokens: Sequence[Token], abilities: Abilities, reason: str, labels: Sequence[Label] = ()
    ) -> None:
        super().__init__(tokens, abilities)
        self._reason, self._labels = reason, labels

    @property
    def labels(self) -> Sequence[Label]:
        return self._labels

    def total(self) -> float:
        return -math.inf

    def _error(self) -> str:
        return self._reason

    def _kbest(self) -> Iterator[Parse]:
        return iter(())

    def _marginals(self) -> Floats:
        return self._blank(len(self.labels))

    def _span_posteriors(self) -> Floats:
        return self._blank(1)[:, :, 0]

    def _tag_posteriors(self) -> list[dict[Label, float]]:
        return [{} for _ in self.tokens]

    def _rule_marginals(self, rules: object) -> Floats:
        return self._span_posteriors()

    _word_posteriors = _tag_posteriors

    def _count(self) -> int:
        return 0

    def _sample(self, count: int, seed: int) -> list[Parse]:
        return []

    def _entropy(self) -> float:
        return 0.0

    def _expected_counts(self) -> dict["Rule", float]:
        return {}


class RefusedChart(Chart):
    """For a sentence that is past a limit."""

    def __init__(self, tokens: Sequence[Token], abilities: Abilities, fault: LimitError) -> None:
        super().__init__(tokens, abilities)
        self._reason = str(fault)

    def total(self, *arguments: object, **keywords: object) -> NoReturn:
        raise LimitError(self._reason)

    _error = _kbest = _count = _sample = _entropy = _expected_counts = _tag_posteriors = total
    marginal = marginals = span_posteriors = rule_marginals = _word_posteriors = total

    def _repr_svg_(self) -> None:
        return None
