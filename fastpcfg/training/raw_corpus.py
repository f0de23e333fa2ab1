"""Sentences without trees, encoded once for all the E steps over them."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, chain, groupby
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Flags, Floats, Ints, ints
from fastpcfg.errors import DivergenceError, FastpcfgError, LimitError, UnsupportedError
from fastpcfg.exact.decoder import by_length
from fastpcfg.exact.model import GrammarModel
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parallel import Executor, shared_map
from fastpcfg.parsing.batches import refusal
from fastpcfg.parsing.sentence import Given, Sentence, checked
from fastpcfg.parsing.spans import crossing

# A shard has about this many spans. It depends on nothing but the corpus, so neither do the sums.
SHARD_SPANS = 20_000
TOO_LARGE = "its chart is too large"


class Shard(NamedTuple):
    """Sentences of one weight, sorted by length, with their places in the corpus."""

    weight: float
    places: Ints
    words: Ints
    starts: Ints
    crossed: list[Flags | None] | None

    def batch(self, model: GrammarModel) -> Batch:
        return Batch(model.engine.lexicon.table, self.words, self.starts, self.crossed)


class RawCorpus:
    """It serves any weights for the rules of the model that it was encoded with.

    `past_limit` says why, for the place of each sentence that has so far been found too large.
    """

    def __init__(
        self, model: GrammarModel, sentences: Iterable[Given], weights: Iterable[float] | None = None
    ) -> None:
        if isinstance(sentences, str | bytes):
            raise FastpcfgError("expected sentences, each a list of tokens, and not a string")
        if isinstance(sentences, Mapping):
            if weights is not None:
                raise FastpcfgError("give the sentences' weights in a Counter or as weights=, and not both")
            weights = sentences.values()
        given = [_checked(sentence, place) for place, sentence in enumerate(sentences)]
        if not given:
            raise FastpcfgError("there are no sentences to learn from")
        self.size, self.weights = len(given), _checked_weights(weights, len(given))
        wanted = self.weights.nonzero()[0].tolist()
        self.first = given[wanted[0]]
        self.past_limit = {
            place: str(refusal(model, given[place]))
            for place in wanted
            if len(given[place].tokens) > model.token_limit(given[place])
        }
        usable = by_length(given, lambda sentence: not refusal(model, sentence))
        weight_of = self.weights.tolist().__getitem__
        usable = sorted(filter(weight_of, usable), key=weight_of)
        bracketed = [place for place in usable if given[place].brackets]
        self.shards = [
            _encode(model, given, places, weight)
            for kind in ([place for place in usable if not given[place].brackets], bracketed)
            for weight, alike in groupby(kind, weight_of)
            for places in _cut(list(alike), given)
        ]

    def digest(self) -> str:
        digest = hashlib.sha256(str(self.size).encode())
        for *arrays, crossed in self.shards:
            for array in map(np.asarray, chain(arrays, crossed or ())):
                digest.update(b"%d:%b" % (array.size, array.tobytes()))
        return digest.hexdigest()

    def expect(
        self, model: GrammarModel, counting: bool, threads: int, executor: Executor | None
    ) -> tuple[Floats, Floats]:
        """Each sentence's log probability and, if `counting`, each rule's weighted expected count.

        A sentence past a limit or without weight gets -inf, as one without a parse does.
        """
        totals, counts = np.full(self.size, -math.inf), np.zeros(len(model.grammar.lhs))
        results = shared_map(_expect, model, [(shard, counting) for shard in self.shards], threads, executor)
        for shard, (logprobs, more, too_large) in zip(self.shards, results):
            totals[shard.places] = logprobs
            counts += shard.weight * more
            self.past_limit |= {int(shard.places[at]): reason for at, reason in too_large.items()}
        if (totals == math.inf).any():
            raise DivergenceError("a cycle of unary or empty rules is too close to weight 1 to be summed")
        if totals.max() == -math.inf:
            raise FastpcfgError(f"no sentence has a parse. The first: {why_unparsed(model, self.first)}")
        return totals, counts


def why_unparsed(model: GrammarModel, sentence: Sentence) -> str:
    try:
        return str(refusal(model, sentence) or model.decoder().chart(sentence).error or TOO_LARGE)
    except (LimitError, MemoryError) as error:
        return str(error) or TOO_LARGE


def _checked(given: Given, place: int) -> Sentence:
    try:
        sentence = checked(given)
    except FastpcfgError as error:
        raise FastpcfgError(f"sentence {place}: {error}") from None
    if not (replace(sentence, brackets=()) if sentence.brackets else sentence).is_plain():
        raise UnsupportedError(f"sentence {place}: EM takes plain tokens, with or without `brackets`")
    return sentence


def _checked_weights(weights: Iterable[float] | None, size: int) -> Floats:
    try:
        values = np.ones(size) if weights is None else np.fromiter(weights, float)
    except (TypeError, ValueError, OverflowError):
        raise FastpcfgError("the weights must be numbers, one for each sentence") from None
    if len(values) != size:
        raise FastpcfgError(f"there are {size:,} sentences but {len(values):,} weights")
    for place in np.flatnonzero(~np.isfinite(values) | (values < 0)):
        raise FastpcfgError(f"sentence {place} has weight {values[place]}; it must be finite and at least 0")
    if not values.any():
        raise FastpcfgError("there are no sentences to learn from: every weight is 0")
    return values


def _cut(places: list[int], sentences: list[Sentence]) -> Iterator[list[int]]:
    first = spans = 0
    for stop, place in enumerate(places, 1):
        spans += 1 + len(sentences[place].tokens) ** 2 // 2
        if spans >= SHARD_SPANS or stop == len(places):
            yield places[first:stop]
            first, spans = stop, 0


def _encode(model: GrammarModel, sentences: list[Sentence], places: list[int], weight: float) -> Shard:
    chosen = [sentences[place] for place in places]
    words = chain.from_iterable(model.engine.lexicon.terminals(sentence.tokens) for sentence in chosen)
    starts = [0, *accumulate(len(sentence.tokens) for sentence in chosen)]
    crossed = [crossing(sentence.brackets, range(len(sentence.tokens) + 1)) for sentence in chosen]
    return Shard(
        weight, ints(places), ints(list(words)), ints(starts), crossed if chosen[0].brackets else None
    )


# Log probabilities, counts, and the reason for each sentence of the batch whose chart is past a limit.
_Expected = tuple[Floats, Floats | float, dict[int, str]]


def _expect(model: GrammarModel, job: tuple[Shard, bool]) -> _Expected:
    return _expect_batch(model, job[0].batch(model), job[1])


def _expect_batch(model: GrammarModel, batch: Batch, counting: bool) -> _Expected:
    try:
        if batch.crossed is not None and not model.engine.can_bar_constituents:
            return *model.constraints.bracketed_counts(batch), {}
        if counting or not batch.length(0):
            return *model.engine.expectations.rule_counts(batch, model.engine.lexicon.origin)[:2], {}
        return model.engine.sums.totals(batch), 0.0, {}
    except (LimitError, MemoryError) as error:
        if batch.size == 1:
            return np.array([-math.inf]), 0.0, {0: str(error) or TOO_LARGE}
    half = batch.size // 2
    one, other = (
        _expect_batch(model, batch.part(*part), counting) for part in ((0, half), (half, batch.size))
    )
    too_large = one[2] | {half + at: reason for at, reason in other[2].items()}
    return np.append(one[0], other[0]), one[1] + other[1], too_large
