"""Sentences or trees, and the expected counts of a grammar's rules in them."""

import hashlib
import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.exact.chart import divergence
from fastpcfg.exact.constraints import LayeredEngine
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.analysis.estimation import Weights, checked_weights
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parallel import Executor, shared_map
from fastpcfg.parsing.batches import EMPTY, refusal
from fastpcfg.parsing.sentence import Given, Sentence, checked
from fastpcfg.training.shards import Form, Prepared, Shard, prepare
from fastpcfg.trees.tree import Tree

# A shard has about this many spans. It depends on nothing but the corpus, so neither do the sums.
SHARD_SPANS = 20_000
TOO_LARGE = "its chart is too large"


class RawCorpus:
    """It serves any weights for the rules of the model that it was encoded with.

    By the sentences' places, `past_limit` says why each has so far been found too large, and `misfits`
    why the model cannot take its tags or spans.
    """

    def __init__(
        self, model: GrammarModel, sentences: Iterable[Given | Tree], weights: Weights = None
    ) -> None:
        if isinstance(sentences, str | bytes):
            raise FastpcfgError("expected sentences, each a list of tokens, and not a string")
        if isinstance(sentences, Tree):
            raise FastpcfgError("expected a list of trees, not one Tree")
        given = [_checked(sentence, place) for place, sentence in enumerate(sentences)]
        self.size, self.weights = len(given), checked_weights(sentences, weights, len(given), "sentence")
        wanted, weight_of = self.weights.nonzero()[0].tolist(), self.weights.tolist()
        self.first = given[wanted[0]] if wanted else None
        self.past_limit: dict[int, str] = {}
        self.misfits: dict[int, str] = {}
        self.shards: list[Shard] = []
        waiting: dict[Form, dict[int, Prepared]] = {}
        spans: dict[Form, int] = {}
        lengths = [len(each.leaves() if isinstance(each, Tree) else each.tokens) for each in given]
        ordinary: defaultdict[float, list[int]] = defaultdict(list)  # by weight
        for place in sorted(wanted, key=lengths.__getitem__):
            if _is_ordinary(model, sentence := given[place]):
                ordinary[weight_of[place]].append(place)
                continue
            try:
                if isinstance(sentence, Sentence) and (fault := refusal(model, sentence)):
                    raise fault
                prepared = prepare(model, sentence, weight_of[place])
            except FastpcfgError as error:
                (self.past_limit if isinstance(error, LimitError) else self.misfits)[place] = str(error)
                continue
            form = prepared.form
            waiting.setdefault(form, {})[place] = prepared
            spans[form] = spans.get(form, 0) + _spans(len(prepared.positions))
            if spans[form] >= SHARD_SPANS:
                self.shards.append(Shard.of(model, waiting.pop(form)))
                spans[form] = 0
        self.shards += [Shard.of(model, rest) for rest in waiting.values()]
        # Shards that need the same layered engine follow each other, since few of those are kept.
        order = {layers: at for at, layers in enumerate(dict.fromkeys(form.layers for form in spans))}
        self.shards.sort(key=lambda shard: order[shard.form.layers])
        for weight, places in ordinary.items():
            for run in _runs(places, lengths):
                texts: list[Any] = [given[place] for place in run]
                self.shards.append(
                    Shard(Form(weight), ints(run), *model.engine.lexicon.words(texts), None, None)
                )

    def digest(self) -> str:
        digest = hashlib.sha256(str(self.size).encode())
        for shard in self.shards:
            digest.update(shard.fingerprint())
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
            counts += shard.form.weight * more
            self.past_limit |= {int(shard.places[at]): reason for at, reason in too_large.items()}
        if (totals == math.inf).any():
            raise divergence(model.engine)
        return totals, counts


def _is_ordinary(model: GrammarModel, given: Sentence | Tree) -> bool:
    """Such sentences need no more checks, and are encoded many at a time."""
    if not (isinstance(given, Sentence) and 0 < len(given.tokens) <= model.max_tokens):
        return False
    return given.is_plain() and type(given.tokens[0]) is str


def _spans(length: Any) -> Any:
    return 1 + length**2 // 2


def _runs(places: list[int], lengths: list[int]) -> Iterator[list[int]]:
    """Each has enough spans for a shard."""
    ends, first = _spans(np.array([lengths[place] for place in places])).cumsum(), 0
    while first < len(places):
        stop = 1 + int(ends.searchsorted(SHARD_SPANS + (ends[first - 1] if first else 0)))
        yield places[first:stop]
        first = stop


def expected_counts(
    model: GrammarModel,
    sentences: Iterable[Given | Tree],
    weights: Weights,
    threads: int,
    executor: Executor | None,
) -> Floats:
    """As `Parser.expected_counts`."""
    corpus = RawCorpus(model, sentences, weights)
    _refuse_part(corpus)
    for place, reason in sorted(corpus.misfits.items()):
        if reason != EMPTY:
            warnings.warn(f"the sentence at index {place} counts for nothing: {reason}", stacklevel=3)
    counts = corpus.expect(model, True, threads, executor)[1]
    _refuse_part(corpus)
    return counts


def _refuse_part(corpus: RawCorpus) -> None:
    """The counts of some sentences must not pass for those of all."""
    if corpus.past_limit:
        place, reason = min(corpus.past_limit.items())
        raise LimitError(f"the sentence at index {place} cannot be counted: {reason}")


def why_unparsed(model: GrammarModel, sentence: Sentence | Tree) -> str:
    if isinstance(sentence, Tree):
        return "the grammar does not derive this tree, or its chart is too large"
    try:
        reason = refusal(model, sentence) or model.decoder().chart(sentence).error
    except (FastpcfgError, MemoryError) as error:
        return str(error) or TOO_LARGE
    return str(reason or TOO_LARGE)


def _checked(given: Given | Tree, place: int) -> Sentence | Tree:
    try:
        return given if isinstance(given, Tree) else checked(given)
    except FastpcfgError as error:
        raise FastpcfgError(f"sentence {place}: {error}") from None


# Log probabilities, counts, and the reason for each sentence of the batch whose chart is past a limit.
_Expected = tuple[Floats, Floats | float, dict[int, str]]


def _expect(model: GrammarModel, job: tuple[Shard, bool]) -> _Expected:
    totals, counts, too_large = _expect_batch(*job[0].batch(model), job[1])
    if isinstance(counts, np.ndarray):
        counts = counts[: len(model.grammar.lhs)]  # without the rules for a tree's brackets
    return totals, counts, too_large


def _expect_batch(engine: Engine, batch: Batch, origins: Ints, counting: bool) -> _Expected:
    try:
        if not counting and batch.length(0):
            return engine.sums.totals(batch), 0.0, {}
        if not isinstance(engine, LayeredEngine):
            return *engine.expectations.rule_counts(batch, origins)[:2], {}
        totals, rules, entries = engine.expectations.rule_counts(batch, np.full_like(origins, NONE))
        counts = engine.base_counts(rules)
        return totals, counts + np.bincount(origins + 1, entries, len(counts) + 1)[1:], {}
    except (LimitError, MemoryError) as error:
        if batch.size == 1:
            return np.array([-math.inf]), 0.0, {0: str(error) or TOO_LARGE}
    half = batch.size // 2
    one, other = (
        _expect_batch(engine, batch.part(*part), origins, counting)
        for part in ((0, half), (half, batch.size))
    )
    too_large = one[2] | {half + at: reason for at, reason in other[2].items()}
    return np.append(one[0], other[0]), one[1] + other[1], too_large
