"""A parser that is stepped: where it stands after some tokens, and what can come next."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Protocol, Self

from fastpcfg.arrays import Flags, Floats
from fastpcfg.earley.vocabulary import Vocabulary
from fastpcfg.errors import UnsupportedError


class State(ABC):
    """Where a parser stands after some tokens. It is immutable, so it can be continued many times."""

    __slots__ = ()

    @abstractmethod
    def advance(self, token: Hashable) -> "State":
        """The state after one more token. After an impossible one, it is not `alive`."""

    @property
    @abstractmethod
    def alive(self) -> bool:
        """Whether some sentence begins so."""

    @property
    @abstractmethod
    def complete(self) -> bool:
        """Whether the tokens so far are a sentence."""

    @property
    @abstractmethod
    def logprob(self) -> float:
        """The log probability that a sentence begins so."""

    @abstractmethod
    def next_words(self) -> dict[Hashable, float]:
        """The probability of each word that can follow, the likeliest first. None is the sentence's end."""

    def expected(self) -> list[Hashable]:
        """The grammar's terminals that can follow, whether or not it has probabilities."""
        raise _needs_a_grammar()

    def advance_text(self, piece: str | bytes) -> "State":
        """The state after any text, such as a vocabulary's piece. Bytes may end inside a character."""
        raise _needs_a_grammar()

    def allowed(self, vocabulary: Vocabulary) -> Flags:
        """For each piece, whether the text can go on with it."""
        raise _needs_a_grammar()

    def logprobs(self, vocabulary: Vocabulary) -> Floats:
        """For each piece, the log probability that the text goes on with it, given the text so far."""
        raise _needs_a_grammar()

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _needs_a_grammar() -> UnsupportedError:
    return UnsupportedError(
        "a trained model reads whole words, and any word can come next; a grammar can tell more"
    )


class Prefixes(Protocol):
    def prefix_logprobs(self, tokens: Any) -> list[float]: ...

    def next_words(self, tokens: Any) -> dict[Hashable, float]: ...


class ReplayedState(State):
    """For a trained model, whose whole chart vectors fill about as fast as one column could be added."""

    def __init__(self, model: Prefixes, tokens: tuple[Hashable, ...] = ()) -> None:
        self._model, self._tokens = model, tokens

    def advance(self, token: Hashable) -> "ReplayedState":
        return ReplayedState(self._model, (*self._tokens, token))

    @cached_property
    def _logprobs(self) -> list[float]:
        """Of the prefix, and of the sentence."""
        return [0.0, *self._model.prefix_logprobs(self._tokens)][-2:]

    @property
    def alive(self) -> bool:
        return self.logprob > -math.inf

    @property
    def complete(self) -> bool:
        return self._logprobs[1] > -math.inf

    @property
    def logprob(self) -> float:
        return self._logprobs[0]

    def next_words(self) -> dict[Hashable, float]:
        return self._model.next_words(self._tokens)

    def __repr__(self) -> str:
        return f"<State after {len(self._tokens):,} tokens>"
