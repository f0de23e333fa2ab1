"""Models whose grammar's nodes are not those of the trees that they return."""

from collections.abc import Callable, Hashable, Sequence

from fastpcfg.arrays import Floats
from fastpcfg.exact.chart import GrammarChart
from fastpcfg.exact.model import GrammarModel
from fastpcfg.exact.semirings import Derivation
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence


class SpanlessChart(GrammarChart):
    def marginals(self) -> Floats:
        raise self.model.unsupported("give the marginals of spans")

    def marginal(self, label: Hashable, start: int, end: int) -> float:
        raise self.model.unsupported("give the marginals of spans")

    def span_posteriors(self) -> Floats:
        raise self.model.unsupported("give the marginals of spans")

    def _repr_svg_(self) -> None:
        return None


class SpanlessModel(GrammarModel):
    """Refuses every question and constraint about spans."""

    def parse_with(
        self, best_trees: Callable[[Batch], Sequence[Derivation]], sentences: Sequence[Sentence]
    ) -> list[Parse]:
        for sentence in sentences:
            self._refuse_spans(sentence)
        return super().parse_with(best_trees, sentences)

    def chart(self, sentence: Sentence) -> SpanlessChart:
        self._refuse_spans(sentence)
        return SpanlessChart(self, sentence)

    def _refuse_spans(self, sentence: Sentence) -> None:
        if sentence.has_spans():
            raise self.unsupported("take constraints on spans")
