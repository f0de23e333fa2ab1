"""How a grammar that has its own idea of a token cuts a text."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple


class Lexed(NamedTuple):
    """A text's tokens, and where each starts and ends."""

    tokens: list[str]
    offsets: list[tuple[int, int]]


class Lexer(ABC):
    @abstractmethod
    def cut(self, text: str) -> Lexed:
        """Raises FastpcfgError, with the line and column, where no token can be read."""

    def terminals(self, tokens: Sequence[Any]) -> Iterable[Hashable]:
        """What the grammar calls each token."""
        return tokens


@dataclass(frozen=True)
class CharacterLexer(Lexer):
    def cut(self, text: str) -> Lexed:
        return Lexed(list(text), list(pairwise(range(len(text) + 1))))


CHARACTERS = CharacterLexer()


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    """Both count from 1."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
