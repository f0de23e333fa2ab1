"""Parsing in a pruned forest, whatever weighs its edges."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from fastpcfg import limits
from fastpcfg.errors import LimitError
from fastpcfg.forest.chart import ForestChart, chart_labels
from fastpcfg.forest.coarse import CoarsePass, Pruning
from fastpcfg.forest.forest import Forest, SpanScores
from fastpcfg.forest.pieces import halves, joined
from fastpcfg.parsing.answers import Abilities, Answer
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.no_chart import EmptyChart
from fastpcfg.parsing.options import Options, check_breadth
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.parsing.spans import cell_count, misfit
from fastpcfg.trees.tree import Tree

Result = TypeVar("Result")
Attempt = Callable[[Sequence[Sentence], Pruning], Sequence[Result | None]]

# Breadths of search: for the best tree, for a chart, and all that widening tries.
BEST = 1.0
SUMS = 1.4
BREADTHS = (0.4, 0.7, BEST, SUMS, 2.2, math.inf)
# The spans that are weighed at a time, which keeps the scorer's output in the processor's cache.
BATCH_CELLS = 8192


@dataclass(eq=False, repr=False)
class ForestOptions(Options):
    """`breadth` multiplies the logs of all pruning thresholds. By default a chart is wider than a parse."""

    breadth: float | None = None
    span_scores: SpanScores | None = None


class ForestDecoder(Decoder):
    """It always gives a tree: a search that loses them all widens, and at last parses in pieces."""

    has_wider_charts = True

    def __init__(self, coarse: CoarsePass, abilities: Abilities, options: ForestOptions) -> None:
        if options.breadth is not None:
            check_breadth(options.breadth)
        self.coarse, self.abilities, self.span_scores = coarse, abilities, options.span_scores
        self.breadth, self.chart_breadth = options.breadth or BEST, options.breadth or SUMS

    @abstractmethod
    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning) -> Forest:
        """The trees that the coarse pass leaves, with the model's scores."""

    def forest(self, sentences: Sequence[Sentence], pruning: Pruning) -> Forest:
        forest = self.weigh(sentences, pruning)
        return forest.with_span_scores(self.span_scores) if self.span_scores else forest

    def best(self, sentences: Sequence[Sentence]) -> list[Parse]:
        return [parses[0] for parses in self.kbest(sentences, 1)]

    def kbest(self, sentences: Sequence[Sentence], k: int) -> list[list[Parse]]:
        found = widening(sentences, self.breadth, partial(self._lists, k))
        return [
            parses if isinstance(parses, list) else [self._in_pieces(sentence, parses)]
            for sentence, parses in zip(sentences, found)
        ]

    def _lists(self, k: int, sentences: Sequence[Sentence], pruning: Pruning) -> list[list[Parse] | None]:
        return [parses or None for parses in self.forest(sentences, pruning).kbest(k)]

    def chart(self, sentence: Sentence) -> Chart:
        def attempt(batch: Sequence[Sentence], pruning: Pruning) -> list[Forest | None]:
            forest = self.forest(batch, pruning._replace(fine=0))
            return [forest if forest.totals[0] > -math.inf else None]

        (forest,) = widening([sentence], self.chart_breadth, attempt)
        if isinstance(forest, LimitError):
            raise forest
        if forest is None:
            labels = chart_labels(self.coarse.skeleton)
            return EmptyChart(sentence.tokens, self.abilities, why_no_tree(sentence), labels)
        # Such a kind's `logprobs` are of another model than the scores that rank its trees.
        has_own_total = Answer.SENTENCE_PROBABILITY in self.abilities.answers
        total = (lambda: self.logprobs([sentence])[0]) if has_own_total else None
        return ForestChart(forest, self.abilities, total).reordered(partial(self._from_own_best, sentence))

    def _from_own_best(self, sentence: Sentence, parses: Iterator[Parse]) -> Iterator[Parse]:
        """The parser's own tree comes first, though this wider search may score a close rival higher."""
        (own,) = self.best([sentence])
        yield own
        for parse in parses:
            if parse.tree != own.tree:
                yield replace(parse, logprob=min(parse.logprob, own.logprob))

    def _in_pieces(self, sentence: Sentence, limit: LimitError | None) -> Parse:
        """Past a limit its `logprob` is the pieces' sum. Otherwise the model rules the sentence out."""
        if sentence.has_spans():
            return (
                Parse.failed(sentence.tokens, limit)
                if limit
                else Parse(sentence.tokens, error=misfit(sentence))
            )
        if len(sentence.tokens) > 1:
            parse = joined(self.best(halves(sentence)))
            return parse if limit else replace(parse, logprob=-math.inf)
        skeleton, (_, words) = self.coarse.skeleton, self.coarse.run([sentence], Pruning.of(BEST))
        if not len(words.weight):
            return Parse(sentence.tokens, error=why_no_tree(sentence))
        best = words.weight.argmax()
        word, tag = words.readings[words.reading[best]], skeleton.labels[words.tag[best]]
        return Parse([word], Tree(skeleton.labels[skeleton.root], [Tree(tag, [word])]), in_pieces=True)


def why_no_tree(sentence: Sentence) -> str:
    return misfit(sentence) if sentence.has_spans() else "the model's rules derive no tree for the sentence"


def too_long(sentence: Sentence, limit: int) -> LimitError:
    return LimitError(
        f"the sentence has {len(sentence.tokens):,} tokens, and past the limit of {limit:,} a model of this "
        "kind has no chart"
    )


def widening(
    sentences: Sequence[Sentence], breadth: float, attempt: Attempt[Result]
) -> list[Result | LimitError | None]:
    """Each sentence's result at the nearest breadth that gives one; or the limit in the way; or None."""
    results: dict[int, Result | LimitError | None] = {}
    for batch in chart_batches(sentences):
        try:
            found = attempt([sentences[index] for index in batch], Pruning.of(breadth))
        except LimitError:
            found = [None] * len(batch)
        for index, result in zip(batch, found):
            results[index] = _alone(sentences[index], breadth, attempt) if result is None else result
    limit = limits.LATENT_CHART_TOKENS
    return [results[at] if at in results else too_long(each, limit) for at, each in enumerate(sentences)]


def _alone(sentence: Sentence, breadth: float, attempt: Attempt[Result]) -> Result | LimitError | None:
    """Widens until there is a result. If the chart is too large from the start, narrows until it fits."""
    for step in [breadth, *(other for other in BREADTHS if other > breadth)]:
        try:
            if (result := attempt([sentence], Pruning.of(step))[0]) is not None:
                return result
        except LimitError as limit:
            narrower = [other for other in BREADTHS if other < breadth]
            return _alone(sentence, narrower[-1], attempt) if narrower and step == breadth else limit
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
