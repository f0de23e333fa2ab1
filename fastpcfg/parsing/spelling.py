"""How likely a token's own characters are, given the terminal that a trained model reads it as."""

import math
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, cached_property, lru_cache
from typing import Any, Protocol

import numpy as np

from fastpcfg.arrays import Floats, Ints

CHARACTERS = 0x110000
# At most this many known words teach the spelling, each once, so that the rare ones prevail.
WORDS_LEARNED = 20_000
# The commonest characters are symbols of their own. Then come one for all the others, and a word's edge.
OTHER, EDGE, SYMBOLS = 46, 47, 48
# How much more than Witten and Bell a history leaves to the shorter one. It was tuned on news text.
SMOOTHING = 3
# What is set aside for a spelling that nothing else accounts for.
SURPRISE = 1e-5
# The odds of a known word in capitals against the word as it is known, by CaseSoFar.
CAPITALS = (0.005, 1.0, 1e-4, 1e-4)

_ZEROS = str.maketrans("123456789", "0" * 9)
_CASINGS = {"a": "lower", "0": "lower", "#": "lower", "U": "upper", "x": "mixed"}
_CASINGS |= dict.fromkeys("FKC", "title")


class CaseSoFar(IntEnum):
    """What the tokens so far say about the case of the next."""

    OPENING = 0
    UPPER = 1
    LOWER = 2
    MIXED = 3


def contexts(tokens: Sequence[str]) -> list[CaseSoFar]:
    """One before each token, and one after the last."""
    found, opened, capitals, small = [CaseSoFar.OPENING], False, 0, False
    for token in tokens:
        opened = opened or token[:1].isalnum()
        if not token.islower():
            capitals += sum(map(str.isupper, token))
        small = small or token != token.upper()
        if not opened:
            found.append(CaseSoFar.OPENING)
        elif small and capitals:
            break
        else:
            found.append(CaseSoFar.LOWER if small else CaseSoFar.UPPER if capitals > 1 else CaseSoFar.MIXED)
    return found + [CaseSoFar.MIXED] * (len(tokens) + 1 - len(found))


class KnownWords(Protocol):
    """What spelling needs of a model's `WordClasses`."""

    words: list[str]
    classes: list[str]
    word_ids: dict[str, int]

    def readings(self, tokens: Sequence[Any]) -> list[list[int]]: ...
    def respellings(self, word: str) -> list[str]: ...


class Spelling:
    """For each terminal and context, the probabilities of all strings sum to at most 1."""

    def __init__(self, word_classes: KnownWords) -> None:
        self._classes = word_classes
        self._logprob = lru_cache(1 << 16)(self.logprob)
        self.known_words = cache(self._known_words)

    def logprobs(self, tokens: Sequence[Any], terminals: Sequence[int]) -> list[float]:
        words = list(map(str, tokens))
        return list(map(self._logprob, words, terminals, contexts(words)))

    def logprob(self, token: str, terminal: int, context: CaseSoFar) -> float:
        words = self._classes.words
        if terminal >= len(words):
            return self._in_class(token, self._classes.classes[terminal - len(words)], context)
        odds = self._odds(words[terminal], context)
        chosen = (
            math.log(odds[token])
            if token in odds
            else math.log(SURPRISE) + self._in_class(token, "", context)
        )
        return chosen - math.log(sum(odds.values()) + SURPRISE)

    def _known_words(self, context: CaseSoFar, reading: int) -> tuple[Ints, Floats]:
        """Each known word's terminal in one of the `readings`, and its share of that, which may be 0."""
        words = self._classes.words
        terminals, shares = np.zeros(len(words), np.int32), np.zeros(len(words))
        for at, word in enumerate(words):
            for terminal in self._classes.readings([word])[reading] if reading else [at]:
                terminals[at], shares[at] = terminal, math.exp(self.logprob(word, terminal, context))
        return terminals, shares

    def _odds(self, word: str, context: CaseSoFar) -> dict[str, float]:
        """The usual ways to write a known word, which share its probability."""
        odds, known = {word.upper(): CAPITALS[context]}, self._classes.word_ids
        if context is CaseSoFar.OPENING and word.islower() and word.capitalize() not in known:
            odds[word.capitalize()] = self._capitalized
        if context is not CaseSoFar.MIXED and word.lower() not in known:
            odds[word.lower()] = 1.0 if context is CaseSoFar.LOWER else CAPITALS[CaseSoFar.OPENING]
        if not word.isalpha():
            odds |= dict.fromkeys(self._classes.respellings(word), 1.0)
        odds[word] = 1.0
        return odds

    @cached_property
    def _capitalized(self) -> float:
        """The odds that a sentence opens with a capital, by how many common words are known with one too."""
        common = [word for word in self._classes.words[:100] if word.isalpha() and word.islower()]
        twins = sum(word.capitalize() in self._classes.word_ids for word in common)
        return (twins + 0.1) / (len(common) - twins + 1)

    def _in_class(self, token: str, path: str, context: CaseSoFar) -> float:
        """The class gives the ending, and all but gives the case. The rest is spelled from right to left."""
        lower, ending = token.lower(), path[2:]
        backwards = lower[::-1].translate(_ZEROS)
        if backwards.startswith(ending):
            letters = math.log1p(-SURPRISE) + self._letters.logprob(backwards, len(ending))
        else:
            letters = math.log(SURPRISE) + self._letters.logprob(backwards, 0)
        casing, choice = _casing(token, lower)
        expected = {_CASINGS[path[0]]} if path[:1] in _CASINGS else {"lower", "title"}
        if context is CaseSoFar.UPPER:
            expected.add("upper")
        share = 0.96 / len(expected) if casing in expected else 0.01
        return letters - backwards.count("0") * math.log(10) + math.log(share) + choice

    @cached_property
    def _letters(self) -> "Letters":
        words = self._classes.words
        return Letters(words[:: 1 + len(words) // WORDS_LEARNED])


def _casing(token: str, lower: str) -> tuple[str, float]:
    """One of five kinds, and the token's log probability among those of its kind with this lower case."""
    if token == lower:
        return "lower", 0.0
    if token == lower.upper():
        return "upper", 0.0
    if token == lower.capitalize():
        return "title", 0.0
    if len(token) == len(lower) and all(one in (small, small.upper()) for one, small in zip(token, lower)):
        return "mixed", -math.log(2) * sum(small != small.upper() for small in lower)
    return "irregular", -math.log(2 * CHARACTERS) * len(token)


class Letters:
    """Character trigrams with Witten-Bell smoothing, over words backwards, small, and with 0 for digits."""

    def __init__(self, words: Sequence[str]) -> None:
        text = "  ".join(["", *words, ""]).lower()[::-1].translate(_ZEROS)
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        frequency = np.bincount(points)
        frequency[ord(" ")] = 0
        seen = frequency.nonzero()[0]
        seen = seen[np.argsort(-frequency[seen], kind="stable")]
        symbol_of = np.full(len(frequency), OTHER)
        symbol_of[seen[:OTHER]], symbol_of[ord(" ")] = np.arange(len(seen[:OTHER])), EDGE
        self._symbols = {chr(point): symbol for symbol, point in enumerate(seen[:OTHER].tolist())}
        self._others = Counter({chr(point): int(frequency[point]) for point in seen[OTHER:].tolist()})
        self._novel = len(self._others) + 1
        self._other_total = self._others.total() + self._novel

        symbols = symbol_of[points]
        trigrams = (symbols[:-2] * SYMBOLS + symbols[1:-1]) * SYMBOLS + symbols[2:]
        counts = np.bincount(trigrams, minlength=SYMBOLS**3).reshape([SYMBOLS] * 3)
        counts[:, EDGE, EDGE] = 0  # the second space between two words
        table = np.full(SYMBOLS, 1 / SYMBOLS)
        for order in counts.sum((0, 1)), counts.sum(0), counts:
            kinds = SMOOTHING * np.maximum(np.count_nonzero(order, axis=-1, keepdims=True), 1)
            table = (order + kinds * table) / (order.sum(-1, keepdims=True) + kinds)
        self._table = np.log(table).ravel().data

    def logprob(self, text: str, given: int) -> float:
        """Of the rest of the text and then its end, after the first `given` characters."""
        table, total, history = self._table, 0.0, EDGE * SYMBOLS + EDGE
        for at, character in enumerate(text):
            symbol = self._symbols.get(character, OTHER)
            if at >= given:
                total += table[history * SYMBOLS + symbol]
                if symbol == OTHER:
                    total += math.log(
                        (self._others[character] + self._novel / CHARACTERS) / self._other_total
                    )
            history = history % SYMBOLS * SYMBOLS + symbol
        return total + table[history * SYMBOLS + EDGE]
