"""Parsing with one grammar, by any of its searches."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from fastpcfg import limits
from fastpcfg.exact.chart import GrammarChart
from fastpcfg.exact.constraints import Constraints
from fastpcfg.exact.linear_chart import LinearChart
from fastpcfg.exact.readout import Readout
from fastpcfg.exact.searches.table import SearchOptions
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.parsing.token_lists import has_alternatives

# A list ends if the search has missed more trees than this that are better than its own.
MISSED_TREES = 10_000


class GrammarDecoder(Decoder):
    """The search takes the sentences of plain words, and `exact` all others. Sums are always exact."""

    batch_sentences = 4096

    def __init__(
        self, readout: Readout, constraints: Constraints, abilities: Abilities, options: SearchOptions
    ) -> None:
        self.readout, self.engine, self.abilities = readout, readout.engine, abilities
        self.constraints, self.is_exact = constraints, options.is_exact
        self.best_trees = options.search(self.engine)

    def best(self, sentences: Sequence[Sentence]) -> list[Parse]:
        parses: list[Any] = [None] * len(sentences)
        lexicon, read, left = self.engine.lexicon, self.readout.parse, len(sentences)
        for is_wanted, encode, search in (
            (Sentence.is_plain, lexicon.batch, self.best_trees),
            (_is_just_tagged, lexicon.tagged_batch, self.engine.viterbi.best_trees),
        ):
            if places := by_length(sentences, is_wanted, limits.SENTENCE_TOKENS):
                chosen = [sentences[at] for at in places]
                for at, sentence, found in zip(places, chosen, search(encode(chosen))):
                    parses[at] = read(sentence, found)
            if not (left := left - len(places)):
                return parses
        return [parse or self._best_alone(sentence) for parse, sentence in zip(parses, sentences)]

    def _best_alone(self, sentence: Sentence) -> Parse:
        engine, encoded = self.engine, None
        if self.constraints.are_layered(sentence):
            engine, encoded = self.constraints.encode(sentence)
        elif not sentence.is_plain():
            encoded = engine.lexicon.encode(sentence)
        batch = encoded.batch if encoded else engine.lexicon.batch([sentence])
        return self.readout.parse(sentence, engine.viterbi.best_trees(batch)[0], encoded, engine)

    def chart(self, sentence: Sentence) -> Chart:
        is_linear = self.engine.takes_linear_time(sentence, self.engine.sums)
        chart = (LinearChart if is_linear else GrammarChart)(
            self.readout, self.constraints, self.abilities, sentence
        )
        return chart if self.is_exact else chart.reordered(partial(self._from_own_best, sentence))

    def _from_own_best(self, sentence: Sentence, parses: Iterator[Parse]) -> Iterator[Parse]:
        """A search that misses the best tree misses it in its lists too."""
        own = self.best([sentence])[0]
        if own.logprob > -math.inf:
            yield own
            passed = (parse for parse in islice(parses, MISSED_TREES) if parse.logprob <= own.logprob + 1e-9)
            if first := next(passed, None):
                yield from (parse for parse in chain([first], parses) if parse.tree != own.tree)

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        totals = np.full(len(sentences), np.nan)
        if plain := by_length(sentences, Sentence.is_plain, math.inf):
            totals[plain] = self.engine.sums.totals(
                self.engine.lexicon.batch([sentences[at] for at in plain])
            )
        return [
            total + self.engine.spelled(sentence) if total < math.inf else self.chart(sentence).total()
            for total, sentence in zip(totals.tolist(), sentences)
        ]

    def recognize(self, sentence: Sentence) -> bool:
        if not sentence.tokens or not sentence.is_plain() or self.engine.word_classes:
            return super().recognize(sentence)
        return self.engine.viterbi.recognize(self.engine.lexicon.batch([sentence]))[0]


def _is_just_tagged(sentence: Sentence) -> bool:
    if sentence.tags is None or sentence.has_spans():
        return False
    return not (has_alternatives(sentence.tokens) or has_alternatives(sentence.tags))


def by_length(sentences: Sequence[Sentence], wanted: Callable[[Sentence], bool], longest: float) -> list[int]:
    """The places of the wanted sentences that have words, shortest first, as kernels take them."""
    lengths = [len(sentence.tokens) if wanted(sentence) else 0 for sentence in sentences]
    places = [at for at, length in enumerate(lengths) if 0 < length <= longest]
    places.sort(key=lengths.__getitem__)
    return places
