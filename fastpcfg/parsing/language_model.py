"""How likely each word is, given those before it."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from fastpcfg.arrays import Flags, Floats, likeliest_first
from fastpcfg.errors import FastpcfgError, LimitError, UnsupportedError
from fastpcfg.parsing.memory_limit import MemoryLimited
from fastpcfg.parsing.sentence import Given, Word, checked
from fastpcfg.parsing.spelling import contexts
from fastpcfg.parsing.surprisal_parts import (
    BYTES_A_LEAF,
    CaseReading,
    Emitter,
    SurprisalParts,
    split_surprisal,
)
from fastpcfg.parsing.word_classes import WordClasses

LN_2 = math.log(2)
OTHER_SPELLINGS = "<other spellings>"

# For each reading of a prefix, its part in the probability of each next terminal.
Emitted = dict[tuple[int, ...], Floats]


class LanguageModel(ABC, MemoryLimited):
    """The distribution in which each finite tree has its share of the grammar's total weight.

    `log_partition` is the log of that total, and is 0 for a tight PCFG.
    """

    def __init__(
        self, terminals: Sequence[Word], word_classes: WordClasses | None, log_partition: float
    ) -> None:
        self._names, self._word_classes, self.log_partition = terminals, word_classes, log_partition

    def prefix_logprobs(self, tokens: Given) -> list[float]:
        """For each token the log probability that a sentence begins so; then that of the whole sentence."""
        return (0.0 - self._string_costs(self._checked(tokens))[1:]).tolist()

    def surprisal(self, tokens: Given) -> list[float]:
        """Bits for each token, and then for the end. From an impossible token on, they are inf."""
        return _steps(self._string_costs(self._checked(tokens)))

    def surprisal_parts(self, tokens: Given) -> SurprisalParts:
        """The `surprisal`, its `lexical` and `syntactic` parts, and the `entropy` of each next word."""
        words, emitter = self._checked(tokens), self._emitter
        if len(words) * len(emitter.tags) * BYTES_A_LEAF > self.chart_bytes:
            raise LimitError(
                f"the parts of {len(words):,} tokens' surprisal are past the limit of a chart's memory"
            )
        readings: list[CaseReading] = []
        costs = self._string_costs(words, kept=readings)
        return split_surprisal(_steps(costs), costs, readings, emitter, self._word_classes is not None)

    def next_words(self, tokens: Given = ()) -> dict[Word, float]:
        """The probability of each word that can follow, the likeliest first. None is the sentence's end."""
        words, classes = self._checked(tokens), self._word_classes
        emitted: Emitted = {}
        costs = self._string_costs(words, emitted)
        if costs[-2] == math.inf:
            raise FastpcfgError(why_impossible(words, costs[1:].tolist()))
        probabilities = np.append(np.sum([*emitted.values()], axis=0), math.exp(costs[-2] - costs[-1]))
        names = [*(classes.terminals if classes else self._names), None]
        if classes:
            probabilities[: len(classes.words)] = _known_words(classes, words, emitted)
            probabilities = np.append(probabilities, max(0.0, 1 - probabilities.sum()))
            names.append(OTHER_SPELLINGS)
        return likeliest_first(names, probabilities)

    def perplexity(self, sentences: Iterable[Given]) -> float:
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

    def unknown_words(self, tokens: Given) -> list[bool]:
        """Whether each token is scored by its class of unknown words and its spelling."""
        words, classes = self._checked(tokens), self._word_classes
        if not classes:
            return [False] * len(words)
        return [terminal >= len(classes.words) for terminal in classes.terminal_ids(words)]

    def _checked(self, tokens: Given) -> Sequence[Word]:
        sentence = checked(tokens)
        if not sentence.is_plain():
            raise UnsupportedError("a language model takes plain tokens, without tags, spans or alternatives")
        return sentence.tokens

    def _string_costs(
        self, tokens: Sequence[Word], emitted: Emitted | None = None, kept: list[CaseReading] | None = None
    ) -> Floats:
        """Minus the log probability of each prefix, from the empty one on, and then of the sentence.

        Which terminals a trained model reads depends on the case of the whole sentence. So a prefix sums
        over the readings that are still open, and the sentence has only the one that the parser takes.
        """
        classes, own = self._word_classes, self._terminals(tokens)
        readings = sorted([own, *(classes.readings(tokens) if classes else ())], key=len, reverse=True)
        total, following = np.full(len(tokens) + 2, math.inf), []
        for number, terminals in enumerate(readings):
            shared = max((_shared(terminals, other) for other in readings[:number]), default=-1)
            if shared == len(terminals):
                continue
            goes_on = emitted is not None and len(terminals) == len(tokens)
            try:
                if kept is None:
                    costs, following_terminal = self._costs(terminals, goes_on)
                else:
                    (costs, leaves), following_terminal = self._costs_and_leaves(terminals), None
            except MemoryError as error:
                raise LimitError(str(error) or "the sentence's chart is too large") from None
            if classes:
                costs[1:] -= np.cumsum([*classes.spelling.logprobs(tokens, terminals), 0.0])
            if kept is not None:
                kept.append(CaseReading(terminals, shared, costs, leaves))
            new = slice(shared + 1, len(terminals) + 1)
            total[new] = -np.logaddexp(-total[new], -costs[new])
            if terminals is own:
                total[-1] = costs[-1]
            if following_terminal is not None:
                following.append((tuple(terminals), costs[-2], following_terminal))
        if emitted is not None:
            emitted.update({key: math.exp(total[-2] - cost) * each for key, cost, each in following})
        return total

    @abstractmethod
    def _terminals(self, tokens: Sequence[Word]) -> list[int]:
        """Those that the parser reads. Too many raise LimitError."""

    @abstractmethod
    def _costs(self, terminals: Sequence[int], goes_on: bool) -> tuple[Floats, Floats | None]:
        """As `_string_costs`, for terminals; and if they go on, each next one's probability."""

    @abstractmethod
    def _costs_and_leaves(self, terminals: Sequence[int]) -> tuple[Floats, Floats]:
        """The same costs, and after each prefix, how often each of the emitter's leaves is expected next."""

    @property
    @abstractmethod
    def _emitter(self) -> Emitter: ...


def _steps(costs: Floats) -> list[float]:
    steps = pairwise(costs.tolist())
    return [(after - before) / LN_2 if after < math.inf else after for before, after in steps]


def _known_words(classes: WordClasses, tokens: Sequence[Word], emitted: Emitted) -> Floats:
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


def why_impossible(tokens: Sequence[Word], costs: Sequence[float]) -> str:
    """From a value for each token and one for the end, which are inf from the impossible one on."""
    position = costs.index(math.inf)
    if position == len(tokens):
        return "the sentence cannot end there" if tokens else "the sentence is empty"
    return f"no sentence has {tokens[position]!r} as word {position + 1}" + " after these words" * (
        position > 0
    )
