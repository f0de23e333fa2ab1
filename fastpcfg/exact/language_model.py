"""A grammar as a language model: how likely each word is, given those before it."""

import math
import warnings
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from fastpcfg.arrays import Flags, Floats, Ints, ints, owners
from fastpcfg.errors import DivergenceError, FastpcfgError, LimitError, UnsupportedError
from fastpcfg.exact import cells, prefixes
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.analysis.partition import reweighted, useful_partition
from fastpcfg.grammar.compile.prediction import build_prediction
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parsing.batches import refusal
from fastpcfg.parsing.sentence import checked
from fastpcfg.parsing.spelling import contexts

if TYPE_CHECKING:
    from fastpcfg.parsing.word_classes import WordClasses

LN_2 = math.log(2)
OTHER_SPELLINGS = "<other spellings>"

# For each reading of a prefix, its part in the probability of each next terminal.
Emitted = dict[tuple[int, ...], Floats]


class LanguageModel:
    """The distribution in which each finite tree has its share of the grammar's total weight.

    `log_partition` is the log of that total, and is 0 for a tight PCFG.
    """

    # Vector charts take each word's least cost out, and lose what is then below about 690 nats.
    # That is nothing beside a prefix that stays within this many.
    _trusted_nats: float = 600

    def __init__(self, grammar: Grammar, word_classes: "WordClasses | None" = None) -> None:
        useful, totals = useful_partition(grammar)
        self._model = model = GrammarModel(reweighted(useful, totals), word_classes=word_classes)
        self._word_classes = word_classes
        self.log_partition = math.log(totals[grammar.start_id])
        costs = model.sums.costs
        if (costs.chains.cost == -math.inf).any() or (costs.empty == -math.inf).any():
            raise DivergenceError("a cycle of unary or empty rules is too close to weight 1 to be summed")
        self._predictor = prefixes.Predictor(model.network, build_prediction(costs))

    def prefix_logprobs(self, tokens: Iterable[Any]) -> list[float]:
        """For each token the log probability that a sentence begins so; then that of the whole sentence."""
        return (0.0 - self._string_costs(self._checked(tokens))[1:]).tolist()

    def surprisal(self, tokens: Iterable[Any]) -> list[float]:
        """Bits for each token, and then for the end. From an impossible token on, they are inf."""
        steps = pairwise(self._string_costs(self._checked(tokens)).tolist())
        return [(after - before) / LN_2 if after < math.inf else after for before, after in steps]

    def next_words(self, tokens: Iterable[Any] = ()) -> dict[Hashable, float]:
        """The probability of each word that can follow, the likeliest first. None is the sentence's end."""
        words, classes = self._checked(tokens), self._word_classes
        emitted: Emitted = {}
        costs = self._string_costs(words, emitted)
        if costs[-2] == math.inf:
            raise FastpcfgError(why_impossible(words, costs[1:].tolist()))
        probabilities = np.append(np.sum([*emitted.values()], axis=0), math.exp(costs[-2] - costs[-1]))
        names = [*(classes or self._model.grammar).terminals, None]
        if classes:
            probabilities[: len(classes.words)] = _known_words(classes, words, emitted)
            probabilities = np.append(probabilities, max(0.0, 1 - probabilities.sum()))
            names.append(OTHER_SPELLINGS)
        order = (-probabilities).argsort(kind="stable")[: np.count_nonzero(probabilities)]
        return dict(zip(map(names.__getitem__, order.tolist()), probabilities[order].tolist()))

    def perplexity(self, sentences: Iterable[Any]) -> float:
        """Per token, with each sentence's end as one more.

        An impossible sentence makes it inf, and one past a limit NaN.
        """
        bits, count = 0.0, 0
        for place, sentence in enumerate(sentences):
            try:
                values = self.surprisal(sentence)
            except LimitError as error:
                warnings.warn(
                    f"the sentence at index {place} makes the perplexity NaN: {error}", stacklevel=2
                )
                return math.nan
            bits, count = bits + sum(values), count + len(values)
        if not count:
            raise FastpcfgError("perplexity needs at least one sentence")
        return perplexity(bits, count)

    def unknown_words(self, tokens: Iterable[Any]) -> list[bool]:
        """Whether each token is scored by its class of unknown words and its spelling."""
        words, classes = self._checked(tokens), self._word_classes
        if not classes:
            return [False] * len(words)
        return [terminal >= len(classes.words) for terminal in classes.terminal_ids(words)]

    def _checked(self, tokens: Iterable[Any]) -> Sequence[Any]:
        sentence = checked(tokens)
        if not sentence.is_plain():
            raise UnsupportedError("a language model takes plain tokens, without tags, spans or alternatives")
        if sentence.tokens and (error := refusal(self._model, sentence)):
            raise LimitError(error)
        return sentence.tokens

    def _string_costs(self, tokens: Sequence[Any], emitted: Emitted | None = None) -> Floats:
        """Minus the log probability of each prefix, from the empty one on, and then of the sentence.

        Which terminals a trained model reads depends on the case of the whole sentence. So a prefix sums
        over the readings that are still open, and the sentence has only the one that the parser takes.
        """
        classes, own = self._word_classes, list(self._model.lexicon.terminals(tokens))
        readings = sorted([own, *(classes.readings(tokens) if classes else ())], key=len, reverse=True)
        total, following = np.full(len(tokens) + 2, math.inf), []
        for number, terminals in enumerate(readings):
            shared = max((_shared(terminals, other) for other in readings[:number]), default=-1)
            if shared == len(terminals):
                continue
            goes_on = emitted is not None and len(terminals) == len(tokens)
            leaves = np.zeros(len(self._model.network.leaves)) if goes_on else None
            try:
                costs = self._costs(terminals, leaves)
            except MemoryError as error:
                raise LimitError(str(error) or "the sentence's chart is too large") from None
            if classes:
                costs[1:] -= np.cumsum([*classes.spelling.logprobs(tokens, terminals), 0.0])
            new = slice(shared + 1, len(terminals) + 1)
            total[new] = -np.logaddexp(-total[new], -costs[new])
            if terminals is own:
                total[-1] = costs[-1]
            if leaves is not None and costs[-2] < math.inf:
                following.append((tuple(terminals), costs[-2], self._emitted(leaves)))
        if emitted is not None:
            emitted.update({key: math.exp(total[-2] - cost) * each for key, cost, each in following})
        return total

    def _costs(self, terminals: Sequence[int], leaves: Floats | None) -> Floats:
        """As `_string_costs`, for one sequence of terminals."""
        batch, least_costs = self._encode(ints(terminals))
        sums, length = self._model.sums, batch.length(0)
        # Unless the network is mirrored, left children are among the few nodes that every chart keeps.
        chart = sums.forest(batch, every_node=sums.network.mirrored) if length else None
        costs = prefixes.forward(self._predictor, chart, leaves)
        if chart and costs[-2] - least_costs > self._trusted_nats and prefixes.may_have_underflowed(chart):
            costs = prefixes.forward(self._predictor, cells.forest(sums.circuit, sums.graph, batch), leaves)
        if length < len(terminals):
            costs = np.append(costs[:-1], np.full(len(terminals) - length + 1, math.inf))
        elif not terminals and self._model.derives_empty:
            costs[-1] = max(0.0, -self._model.expectations.empty_logprob)
        return costs

    def _encode(self, terminals: Ints) -> tuple[Batch, float]:
        """The words before the first that the grammar lacks, and the sum of their cheapest entries."""
        least = self._least_costs[terminals]
        length = len(least) if least.sum() < math.inf else int(least.argmax())
        return Batch(self._model.lexicon.table, terminals, ints([0, length])), least[:length].sum()

    @cached_property
    def _least_costs(self) -> Floats:
        lexicon = self._model.lexicon
        least = np.full(len(lexicon.first) - 1, math.inf)
        np.minimum.at(least, owners(lexicon.first), lexicon.cost)
        return least

    def _emitted(self, leaves: Floats) -> Floats:
        """Each terminal's probability, from that of each leaf."""
        network, rules = self._model.network, self._model.network.rules
        weights = leaves[network.leaf[rules.tag] - network.leaves.start] * rules.lexical_weight
        return np.bincount(rules.terminal, weights, len(network.grammar.terminals)).astype(float)


def _known_words(classes: "WordClasses", tokens: Sequence[Any], emitted: Emitted) -> Floats:
    """The probability that each comes next, as it is written."""
    context, total = contexts(list(map(str, tokens)))[-1], np.zeros(len(classes.words))
    counted: dict[tuple[int, ...], Flags] = {}
    for number, reading in enumerate(map(tuple, classes.readings(tokens))):
        if reading in emitted:
            terminals, shares = classes.spelling.known_words(context, number)
            # Readings that agree so far and take a word for itself are still one.
            itself = (terminals == np.arange(len(total))) & (shares > 0)
            before = counted.get(reading, np.zeros(len(total), bool))
            total += emitted[reading][terminals] * shares * ~(itself & before)
            counted[reading] = before | itself
    return total


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    """The length of their common prefix."""
    return next(
        (at for at, pair in enumerate(zip(one, other)) if pair[0] != pair[1]), min(len(one), len(other))
    )


def perplexity(bits: float, count: int) -> float:
    return 2 ** (bits / count) if bits < 1024 * count else math.inf


def why_impossible(tokens: Sequence[Any], costs: Sequence[float]) -> str:
    """From a value for each token and one for the end, which are inf from the impossible one on."""
    position = costs.index(math.inf)
    if position == len(tokens):
        return "the sentence cannot end there" if tokens else "the sentence is empty"
    return f"no sentence has {tokens[position]!r} as word {position + 1}" + " after these words" * (
        position > 0
    )
