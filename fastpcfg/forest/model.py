"""Parsing in a pruned forest, whatever weighs its edges."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from fastpcfg import limits
from fastpcfg.errors import LimitError
from fastpcfg.forest.coarse import CoarsePass, Pruning
from fastpcfg.forest.forest import SpanScores, Weighed
from fastpcfg.forest.pieces import halves, joined
from fastpcfg.parsing.model import Model, Search, check_breadth, check_search_options
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.parsing.spans import cell_count
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.parsing.chart import Chart

Result = TypeVar("Result")
Attempt = Callable[[Sequence[Sentence], Pruning], Sequence[Result | None]]

# Breadths of search: for the best tree, for sums and lists of trees, and all that widening tries.
BEST = 1.0
SUMS = 1.4
BREADTHS = (0.4, 0.7, BEST, SUMS, 2.2, math.inf)
# The spans that are weighed at a time, which keeps the network's output in the processor's cache.
BATCH_CELLS = 8192


class PrunedModel(Model):
    """It always gives a tree: a search that loses them all widens, and at last parses in pieces."""

    searches = ("coarse-to-fine",)
    weighing_options: tuple[str, ...] = ()  # keywords that a subclass adds to `weigh`
    coarse: CoarsePass

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_archive, (self.to_archive(),)

    @property
    def labels(self) -> list[Hashable]:
        """What each symbol prints as: the tags, the phrases, and None for what binarizing added."""
        return self.coarse.skeleton.labels

    @abstractmethod
    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning) -> Weighed: ...

    def search(self, name: str, **options: Any) -> Search:
        """The options are those of `kbest`."""
        check_search_options(name, options, ("breadth", "span_scores", *self.weighing_options))
        check_breadth(options.setdefault("breadth", BEST))
        return lambda sentences: [parses[0] for parses in self.kbest(sentences, 1, **options)]

    def kbest(
        self,
        sentences: Sequence[Sentence],
        k: int,
        breadth: float = SUMS,
        span_scores: SpanScores | None = None,
        **options: Any,
    ) -> list[list[Parse]]:
        """From 1 to k parses of each sentence, the best first. A failure is one parse with an error.

        `breadth` multiplies the logs of all pruning thresholds.
        """

        def attempt(batch: Sequence[Sentence], pruning: Pruning) -> list[list[Parse] | None]:
            weighed = self.weigh(batch, pruning, **options)
            weighed = weighed.with_span_scores(span_scores) if span_scores else weighed
            return [list(islice(weighed.parses(index), k)) or None for index in range(len(batch))]

        search = self.search(self.searches[0], breadth=breadth, span_scores=span_scores, **options)
        found = self.widening(sentences, breadth, attempt)
        return [parses or [self._in_pieces(sentence, search)] for sentence, parses in zip(sentences, found)]

    def widening(
        self, sentences: Sequence[Sentence], breadth: float, attempt: Attempt[Result]
    ) -> list[Result | None]:
        """Each sentence's result at the nearest breadth that gives one within the chart's limits, or None."""
        results: list[Result | None] = [None] * len(sentences)
        for batch in chart_batches(sentences):
            try:
                found = attempt([sentences[index] for index in batch], Pruning.of(breadth))
            except LimitError:
                found = [None] * len(batch)
            for index, result in zip(batch, found):
                results[index] = _alone(sentences[index], breadth, attempt) if result is None else result
        return results

    def _in_pieces(self, sentence: Sentence, search: Search) -> Parse:
        if sentence.has_spans():
            return Parse(sentence.tokens, error=why_no_chart(sentence))
        if len(sentence.tokens) > 1:
            parse = joined(search(halves(sentence)))
            too_long = len(sentence.tokens) > limits.LATENT_CHART_TOKENS
            return parse if too_long else replace(parse, logprob=-math.inf)
        words = self.coarse.run([sentence], Pruning.of(BEST))[1]
        if not len(words.weight):
            return Parse(sentence.tokens, error=why_no_chart(sentence))
        best = words.weight.argmax()
        word, labels = words.readings[words.reading[best]], self.labels
        return Parse([word], Tree(labels[self.coarse.skeleton.root], [Tree(labels[words.tag[best]], [word])]))

    def chart(self, sentence: Sentence) -> "Chart":
        from fastpcfg.forest.chart import LatentChart

        return LatentChart(self, sentence)


def why_no_chart(sentence: Sentence) -> str:
    if len(sentence.tokens) > limits.LATENT_CHART_TOKENS:
        return (
            f"the sentence has {len(sentence.tokens):,} tokens, and past {limits.LATENT_CHART_TOKENS} a "
            "model of this kind gives only a best tree, without given spans"
        )
    if sentence.has_spans():
        return "the model has no tree that fits the given spans"
    return "the model's rules derive no tree for the sentence"


def _alone(sentence: Sentence, breadth: float, attempt: Attempt[Result]) -> Result | None:
    """Widens until there is a result. If the chart is too large from the start, narrows until it fits."""
    for step in [breadth, *(other for other in BREADTHS if other > breadth)]:
        try:
            if (result := attempt([sentence], Pruning.of(step))[0]) is not None:
                return result
        except LimitError:
            narrower = [other for other in BREADTHS if other < breadth]
            return _alone(sentence, narrower[-1], attempt) if narrower and step == breadth else None
    return None


def chart_batches(sentences: Sequence[Sentence]) -> Iterator[list[int]]:
    """The places of the sentences that are short enough for a chart."""
    batch: list[int] = []
    cells = 0
    for index, sentence in enumerate(sentences):
        if len(sentence.tokens) <= limits.LATENT_CHART_TOKENS:
            batch.append(index)
            cells += cell_count(len(sentence.tokens))
        if cells >= BATCH_CELLS:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch
