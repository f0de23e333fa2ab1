"""Inside-outside re-estimation of a grammar's probabilities from sentences (Lari and Young 1990)."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from fastpcfg.arrays import Floats
from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.files import StrPath, check_output
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.parallel import Executor
from fastpcfg.parsing.archive import Archive
from fastpcfg.training.checkpoints import Checkpoint
from fastpcfg.training.raw_corpus import RawCorpus

ITERATIONS = 50
TOLERANCE = 1e-9
# A rule that is expected less often than this gets weight 0, before products of such rules underflow.
VANISHING_COUNT = 1e-50


class LimitWarning(UserWarning):
    """Sentences were too large to learn from."""


class Iteration(NamedTuple):
    """The corpus's log likelihood after `number` updates, without the `unparsed` sentences' places.

    `past_limit` has the reason for each of those that was too large, and may well be grammatical.
    """

    restart: int
    number: int
    loglikelihood: float
    unparsed: list[int]
    past_limit: dict[int, str]


class Estimate(NamedTuple):
    """The best restart's grammar, with its log likelihood before the first update and after each."""

    grammar: Grammar
    loglikelihoods: list[float]
    unparsed: list[int]
    restart: int


def em(
    sentences: Iterable[Any],
    grammar: Grammar,
    *,
    weights: Iterable[float] | None = None,
    iterations: int = ITERATIONS,
    tolerance: float = TOLERANCE,
    pseudo_count: float = 0.0,
    restarts: int = 0,
    seed: int = 0,
    threads: int = 1,
    executor: Executor | None = None,
    checkpoint: StrPath | None = None,
    report: Callable[[Iteration], object] | None = None,
) -> Estimate:
    """Updates the weights until the log likelihood changes by less than `tolerance` times its size.

    Each of the `restarts` runs again from the grammar's weights times random factors.
    A sentence is a list of tokens, or a `Sentence` with `brackets` that no constituent may cross.
    Each counts as often as `weights` says, or as its value in a `Counter` of tuples.
    """
    if not isinstance(grammar, Grammar):
        raise FastpcfgError(f"em takes sentences and then a Grammar, not a {type(grammar).__name__}")
    options = {"iterations": iterations, "tolerance": tolerance, "pseudo_count": pseudo_count}
    options |= {"restarts": restarts, "seed": seed}
    for name, value in options.items():
        if not 0 <= value < math.inf:
            raise FastpcfgError(f"{name} must be finite and at least 0, not {value}")
    if checkpoint is not None:
        check_output(checkpoint)
    grammar = grammar.normalized()
    model = GrammarModel(grammar)
    corpus = RawCorpus(model, sentences, weights)
    store = Checkpoint(checkpoint, checkpoint and _fingerprint(grammar, corpus, options))
    run, best = _Run(0, grammar.weights), None
    if saved := store.load():
        run = _Run.from_archive(saved.part("latest"), grammar)
        best = _Run.from_archive(saved.part("best"), grammar) if run.restart else None

    warned = 0
    while run.restart <= restarts:
        if run.weights is not grammar.weights:
            model = GrammarModel(grammar.with_weights(run.weights))
        number = len(run.history)
        totals, counts = corpus.expect(model, number < iterations, threads, executor)
        parsed = totals > -math.inf
        run.history.append(math.fsum(totals[parsed] * corpus.weights[parsed]))
        run.unparsed = (~parsed & (corpus.weights > 0)).nonzero()[0].tolist()
        past_limit = {place: corpus.past_limit[place] for place in run.unparsed if place in corpus.past_limit}
        if len(past_limit) > warned:
            warned, (place, reason) = len(past_limit), min(past_limit.items())
            count = f"{warned:,} of {corpus.size:,} sentences"
            message = f"left out, past a limit: {count}. The first is sentence {place}: {reason}"
            warnings.warn(message, LimitWarning, stacklevel=2)
        done = Iteration(run.restart, number, run.history[-1], run.unparsed, past_limit)
        if number < iterations and not run.has_settled(tolerance):
            run.weights = _maximize(model.grammar, counts, pseudo_count * (grammar.weights > 0))
        else:
            best = max(best or run, run, key=_Run.merit)
            run = _Run(run.restart + 1, _perturbed(grammar, seed, run.restart + 1))
        store.save(_state(run, best))
        if report:
            report(done)
    assert best is not None
    return Estimate(grammar.with_weights(best.weights), best.history, best.unparsed, best.restart)


@dataclass
class _Run:
    restart: int
    weights: Floats
    history: list[float] = field(default_factory=list)
    unparsed: list[int] = field(default_factory=list)

    def has_settled(self, tolerance: float) -> bool:
        return len(self.history) > 1 and abs(self.history[-1] - self.history[-2]) < tolerance * abs(
            self.history[-1]
        )

    def merit(self) -> tuple[int, float]:
        return -len(self.unparsed), self.history[-1]

    def to_archive(self) -> Archive:
        arrays = {"history": np.array(self.history, float), "unparsed": np.array(self.unparsed, np.int64)}
        return Archive({"restart": self.restart}, {"weights": self.weights, **arrays})

    @classmethod
    def from_archive(cls, part: Archive, grammar: Grammar) -> Self:
        return cls(
            part.value("restart", int),
            part.array("weights", np.float64, len(grammar.lhs)),
            part.array("history", np.float64).tolist(),
            part.array("unparsed", np.int64).tolist(),
        )


def _state(latest: _Run, best: _Run | None) -> Archive:
    state = Archive()
    state.put("latest", latest.to_archive())
    if best:
        state.put("best", best.to_archive())
    return state


def _maximize(grammar: Grammar, counts: Floats, pseudo_counts: np.ndarray) -> Floats:
    """Relative frequencies. A symbol that no sentence uses keeps its weights."""
    counts = np.where(counts < VANISHING_COUNT, 0, counts) + pseudo_counts
    totals = np.bincount(grammar.lhs, counts)[grammar.lhs]
    return np.divide(counts, totals, out=grammar.weights.copy(), where=totals > 0)


def _perturbed(grammar: Grammar, seed: int, restart: int) -> Floats:
    factors = np.random.default_rng([seed, restart]).exponential(size=len(grammar.lhs))
    return grammar.with_weights(grammar.weights * factors).normalized().weights


def _fingerprint(grammar: Grammar, corpus: RawCorpus, options: dict[str, float]) -> list[Any]:
    arrays = grammar.lhs, grammar.offsets, grammar.rhs, grammar.weights
    digests = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
    return ["em", grammar.start_id, *digests, corpus.digest(), *map(str, options.values())]
