"""What parsing one sentence gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from fastpcfg.errors import LimitError, UnsupportedError
from fastpcfg.parsing.sentence import Token
from fastpcfg.trees.tree import Tree


class _Deferring:
    """A slot that is no field of the dataclass."""

    __slots__ = ("_deferred",)
    _deferred: tuple[float, Callable[[Sequence[Token]], float], Sequence[Token]]


@dataclass(slots=True)
class Parse(_Deferring):
    """A tree and the natural log of its weight, or else the reason why there is none.

    `items` is the number of chart items that the search built. `derivation` is the derivation
    tree, for models in which that differs from the tree. `offsets` says where each token of
    running text starts and ends. A tree `in_pieces` was joined from the trees of the sentence's parts.
    `logprob` is NaN if it was not computed, as for a sentence past a limit. A sentence of running
    text has the id of its `document`, its number there as `sentence`, from 1, and its `text` as written.
    """

    tokens: Sequence[Token]
    tree: Tree | None = None
    logprob: float = -math.inf
    error: str | None = None
    items: int = 0
    derivation: Tree | None = None
    offsets: list[tuple[int, int]] | None = None
    in_pieces: bool = False
    document: Any = None
    sentence: int | None = None
    text: str | None = None

    def add_when_read(self, score: Callable[[Sequence[Token]], float], tokens: Sequence[Token]) -> Self:
        """Adds `score(tokens)` to `logprob`, at no cost to a caller who wants only the tree."""
        tokens = tokens.copy() if isinstance(tokens, list) else tokens
        self._deferred = self.logprob, score, tokens  # type: ignore[misc]
        del self.logprob
        return self

    if not TYPE_CHECKING:  # or any misspelled attribute would pass

        def __getattr__(self, name: str) -> float:
            if name != "logprob":
                return object.__getattribute__(self, name)
            logprob, score, tokens = self._deferred
            self.logprob = logprob + score(tokens)
            return self.logprob

    @classmethod
    def failed(cls, tokens: Sequence[Token], fault: Exception) -> Self:
        gave_up = isinstance(fault, LimitError | MemoryError | UnsupportedError)
        return cls(tokens, None, math.nan if gave_up else -math.inf, str(fault) or "out of memory")

    def __reduce__(self) -> tuple[object, ...]:
        """Quicker than the default, for the process that gathers a cluster's results."""
        return Parse, _values(self)


_values = attrgetter(*(field.name for field in fields(Parse)))
