"""A base model's chart, with its trees in a reranker's order."""

from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any

from fastpcfg.arrays import Floats
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse

if TYPE_CHECKING:
    from fastpcfg.grammar.rules import Rule


class RerankedChart(Chart):
    def __init__(self, base: Chart, ranked: Callable[[], Iterator[Parse]]) -> None:
        self._base, self._ranked, self.tags_every_word = base, ranked, base.tags_every_word

    def __getattr__(self, name: str) -> Any:
        if name not in ("tokens", "labels", "logprob", "error"):
            raise AttributeError(name)
        return getattr(self._base, name)

    def kbest(self) -> Iterator[Parse]:
        return iter(()) if self.error else self._ranked()

    def marginals(self) -> Floats:
        return self._base.marginals()

    def marginal(self, label: Hashable, start: int, end: int) -> float:
        return self._base.marginal(label, start, end)

    def span_posteriors(self) -> Floats:
        return self._base.span_posteriors()

    def tag_posteriors(self) -> list[dict[Hashable, float]]:
        return self._base.tag_posteriors()

    def count(self) -> int | float:
        return self._base.count()

    def sample(self, count: int = 1, seed: int | None = None) -> list[Parse]:
        return self._base.sample(count, seed)

    def entropy(self) -> float:
        return self._base.entropy()

    def expected_counts(self) -> dict["Rule", float]:
        return self._base.expected_counts()

    def _found(self) -> Floats:
        return self._base._found()
