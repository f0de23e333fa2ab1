"""Any decoder, with a reranker that chooses among its best trees."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.reranking.reranker import BATCH_LISTS, Reranker


class RerankingDecoder(Decoder):
    """A parse's `logprob` is the reranker's, among the base's k best. All sums are the base's."""

    batch_sentences = BATCH_LISTS

    def __init__(self, base: Decoder, reranker: Reranker, k: int) -> None:
        self.base, self.reranker, self.k = base, reranker, k
        self.has_wider_charts = base.has_wider_charts

    def best(self, sentences: Sequence[Sentence]) -> list[Parse]:
        return [parses[0] for parses in self.reranker.order(self.base.kbest(sentences, self.k), 1)]

    def kbest(self, sentences: Sequence[Sentence], k: int) -> list[list[Parse]]:
        lists = self.base.kbest(sentences, max(k, self.k))
        ordered = self.reranker.order([parses[: self.k] for parses in lists], k)
        return [
            [*own, *_behind(own, given[: self.k], given[self.k : k])] for own, given in zip(ordered, lists)
        ]

    def chart(self, sentence: Sentence) -> Chart:
        chart = self.base.chart(sentence)
        return chart.reordered(partial(self._reranked, sentence))

    def _reranked(self, sentence: Sentence, parses: Iterator[Parse]) -> Iterator[Parse]:
        (given,) = self.base.kbest([sentence], self.k)
        if given[0].tree is not None and not given[0].in_pieces:
            (own,) = self.reranker.order([given])
            yield from own
            seen = {parse.tree for parse in own}
            yield from _behind(own, given, (parse for parse in parses if parse.tree not in seen))

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        return self.base.logprobs(sentences)

    def recognize(self, sentence: Sentence) -> bool:
        return self.base.recognize(sentence)


def _behind(reranked: list[Parse], given: list[Parse], rest: Iterable[Parse]) -> Iterator[Parse]:
    """The trees after a reranked list, as far behind it as they were behind the list that it was given."""
    for parse in rest:
        yield replace(parse, logprob=reranked[-1].logprob + min(parse.logprob - given[-1].logprob, 0))
