"""Inside-outside re-estimation of a grammar's probabilities from sentences (Lari and Young 1990)."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from fastpcfg import training
from fastpcfg.arrays import Flags, Floats, Seed, seed_number
from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.files import StrPath, check_output
from fastpcfg.grammar.analysis.estimation import relative_frequencies
from fastpcfg.grammar.analysis.selection import RuleNames, RuleValues, selected, value_of_each
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.parallel import Executor
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.memory_limit import Size
from fastpcfg.training.checkpoints import Checkpoint
from fastpcfg.training.raw_corpus import RawCorpus, why_unparsed

ITERATIONS = 50
TOLERANCE = 1e-9
# A rule that is expected less often than this gets weight 0, before products of such rules underflow.
VANISHING_COUNT = 1e-50


class LimitWarning(UserWarning):
    """Sentences were too large to learn from."""


class Iteration(NamedTuple):
    """The corpus's log likelihood after `number` updates, without the `unparsed` sentences' places.

    `past_limit` has the reason for each of those that was too large, and may well be grammatical. `bound`
    is that of variational Bayes on the log evidence, after an update under a proper prior.
    """

    restart: int
    number: int
    loglikelihood: float
    unparsed: list[int]
    past_limit: dict[int, str]
    bound: float | None = None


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
    pseudo_count: RuleValues = 0.0,
    frozen: RuleNames = (),
    variational: bool = False,
    restarts: int = 0,
    seed: Seed = 0,
    threads: int = 1,
    executor: Executor | None = None,
    memory_limit: Size | None = None,
    checkpoint: StrPath | None = None,
    report: Callable[[Iteration], object] | None = None,
) -> Estimate:
    """Updates the weights until the log likelihood changes by less than `tolerance` times its size.

    A sentence is anything that `Parser.chart` takes, or a `Tree`, whose derivations alone are counted.
    Each counts as often as `weights` says, or as its value in a `Counter` of tuples. The `frozen` rules
    keep their weights. With `variational`, the pseudo-counts are a Dirichlet prior, and a symbol's weights
    sum to less than 1. Each of the `restarts` runs again from the grammar's weights times random factors.
    """
    if not isinstance(grammar, Grammar):
        raise FastpcfgError(f"em takes sentences and then a Grammar, not a {type(grammar).__name__}")
    options = {"iterations": iterations, "tolerance": tolerance, "restarts": restarts}
    for name, value in options.items():
        if not 0 <= value < math.inf:
            raise FastpcfgError(f"{name} must be finite and at least 0, not {value}")
    seed = seed_number(seed)
    if checkpoint is not None:
        check_output(checkpoint)
    grammar = grammar.normalized()
    prior = value_of_each(grammar, pseudo_count, "pseudo_count") * (grammar.weights > 0)
    update = _Update(prior, selected(grammar, () if frozen is None else frozen), bool(variational))
    model = GrammarModel(grammar).with_memory_limit(memory_limit)
    corpus = RawCorpus(model, sentences, weights)
    if corpus.first is None:
        raise FastpcfgError(
            "there are no sentences to learn from" + ": every weight is 0" * bool(corpus.size)
        )
    settings = [*options.values(), seed if restarts else 0, model.chart_bytes]
    store = Checkpoint(checkpoint, checkpoint and _fingerprint(grammar, corpus, update, settings))
    run, best = _Run(0, grammar.weights), None
    if saved := store.load():
        run = _Run.from_archive(saved.part("latest"), grammar)
        best = _Run.from_archive(saved.part("best"), grammar) if run.restart else None

    warned = 0
    while run.restart <= restarts:
        if run.weights is not grammar.weights:
            model = GrammarModel(grammar.with_weights(run.weights)).with_memory_limit(memory_limit)
        number = len(run.history)
        totals, counts = corpus.expect(model, number < iterations, threads, executor)
        parsed = totals > -math.inf
        run.history.append(math.fsum(totals[parsed] * corpus.weights[parsed]))
        run.unparsed = (~parsed & (corpus.weights > 0)).nonzero()[0].tolist()
        if not parsed.any():
            raise FastpcfgError(f"no sentence has a parse. The first: {why_unparsed(model, corpus.first)}")
        past_limit = {place: corpus.past_limit[place] for place in run.unparsed if place in corpus.past_limit}
        if len(past_limit) > warned:
            warned, (place, reason) = len(past_limit), min(past_limit.items())
            count = f"{warned:,} of {corpus.size:,} sentences"
            message = f"left out, past a limit: {count}. The first is sentence {place}: {reason}"
            warnings.warn(message, LimitWarning, stacklevel=2)
        done = Iteration(run.restart, number, run.history[-1], run.unparsed, past_limit, run.bound)
        if number < iterations and not run.has_settled(tolerance):
            run.weights, run.penalty = update.maximize(model.grammar, counts)
        else:
            best = max(best or run, run, key=_Run.merit)
            run = _Run(run.restart + 1, update.perturbed(grammar, seed, run.restart + 1))
        store.save(_state(run, best))
        if report:
            report(done)
    assert best is not None
    learned = grammar.with_weights(best.weights, weighted=update.variational and len(best.history) > 1)
    return Estimate(learned, best.history, best.unparsed, best.restart)


class _Update(NamedTuple):
    """How a run gets its next weights."""

    prior: Floats
    frozen: Flags
    variational: bool

    def maximize(self, grammar: Grammar, counts: Floats) -> tuple[Floats, float | None]:
        """The weights, and the `penalty` of a run that has them."""
        counts = np.where(counts < VANISHING_COUNT, 0, counts)
        if self.variational:
            return training.mean_field_weights(grammar, counts, self.prior, self.frozen)
        return relative_frequencies(grammar, counts + self.prior, self.frozen), None

    def perturbed(self, grammar: Grammar, seed: int, restart: int) -> Floats:
        factors = np.random.default_rng([seed, restart]).exponential(size=len(grammar.lhs))
        return relative_frequencies(grammar, grammar.weights * factors, self.frozen)


@dataclass
class _Run:
    restart: int
    weights: Floats
    history: list[float] = field(default_factory=list)
    unparsed: list[int] = field(default_factory=list)
    penalty: float | None = None  # the posterior's divergence from the prior, in variational Bayes

    @property
    def bound(self) -> float | None:
        return None if self.penalty is None else self.history[-1] - self.penalty

    def has_settled(self, tolerance: float) -> bool:
        return len(self.history) > 1 and abs(self.history[-1] - self.history[-2]) < tolerance * abs(
            self.history[-1]
        )

    def merit(self) -> tuple[int, float]:
        return -len(self.unparsed), self.history[-1] - (self.penalty or 0)

    def to_archive(self) -> Archive:
        arrays = {"history": np.array(self.history, float), "unparsed": np.array(self.unparsed, np.int64)}
        arrays["penalty"] = np.array([] if self.penalty is None else [self.penalty], float)
        return Archive({"restart": self.restart}, {"weights": self.weights, **arrays})

    @classmethod
    def from_archive(cls, part: Archive, grammar: Grammar) -> Self:
        return cls(
            part.value("restart", int),
            part.array("weights", np.float64, len(grammar.lhs)),
            part.array("history", np.float64).tolist(),
            part.array("unparsed", np.int64).tolist(),
            *part.array("penalty", np.float64).tolist()[:1],
        )


def _state(latest: _Run, best: _Run | None) -> Archive:
    state = Archive()
    state.put("latest", latest.to_archive())
    if best:
        state.put("best", best.to_archive())
    return state


def _fingerprint(grammar: Grammar, corpus: RawCorpus, update: _Update, settings: list[float]) -> list[Any]:
    arrays = grammar.lhs, grammar.offsets, grammar.rhs, grammar.weights, *map(np.asarray, update)
    digests = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
    return ["em", grammar.start_id, *digests, corpus.digest(), *map(str, settings)]
