"""The state of a grammar's parser."""

import codecs
from collections.abc import Hashable
from typing import Any

from fastpcfg.arrays import Flags, Floats
from fastpcfg.earley.columns import Column
from fastpcfg.earley.readers import ByteReader, Place, Reader, Readers, TokenReader
from fastpcfg.earley.spelling import encoded
from fastpcfg.earley.state import State
from fastpcfg.earley.vocabulary import Vocabulary
from fastpcfg.errors import FastpcfgError, UnsupportedError

_Decoder = codecs.getincrementaldecoder("utf-8")


class GrammarState(State):
    """Each of the readers catches up with the tokens only when it is asked something."""

    __slots__ = ("_before", "_is_text", "_places", "_readers", "_token")

    def __init__(
        self, readers: Readers, before: "GrammarState | None" = None, token: Any = None, is_text: bool = False
    ) -> None:
        self._readers, self._before, self._token = readers, before, token
        self._is_text = is_text  # whether the token is a stretch of bytes that only byte readers can take
        self._places: dict[Reader, Place] = {}

    def advance(self, token: Any) -> "GrammarState":
        if self._is_text or (type(token) is bytes and self._readers.has_characters):
            return self.advance_text(token)
        try:
            hash(token)
        except TypeError:
            raise FastpcfgError(f"advance takes one token, not a {type(token).__name__}") from None
        return GrammarState(self._readers, self, token)

    def advance_text(self, piece: str | bytes) -> "GrammarState":
        state, text, decoder = self, encoded(piece), _Decoder()
        if self._readers.has_characters:
            if self._is_text and self._before:
                state, text = self._before, self._token + text
            try:
                characters = decoder.decode(text)
            except UnicodeDecodeError:
                return GrammarState(self._readers, state, text)  # a token that no rule has
            for character in characters:
                state = GrammarState(self._readers, state, character)
            text = decoder.getstate()[0]
        return GrammarState(self._readers, state, text, is_text=True) if text and state.alive else state

    @property
    def alive(self) -> bool:
        return self._recognized() is not None

    @property
    def complete(self) -> bool:
        column = self._recognized()
        return column is not None and column.can_end

    @property
    def logprob(self) -> float:
        return (
            0.0 - self._place(self._readers.byte_predictor if self._is_text else self._readers.predictor)[1]
        )

    def next_words(self) -> dict[Hashable, float]:
        reader = self._readers.predictor
        if column := self._after_tokens(reader):
            return reader.next_words(column)
        position, state = next(pair for pair in enumerate(self._path(), 1) if not pair[1]._place(reader)[0])
        raise FastpcfgError(
            f"nothing can follow, since no sentence has {state._token!r} as word {position} here"
        )

    def expected(self) -> list[Hashable]:
        reader = self._readers.recognizer
        column = self._after_tokens(reader)
        return reader.expected(column) if column and isinstance(reader, TokenReader) else []

    def allowed(self, vocabulary: Vocabulary) -> Flags:
        return self._answers(self._readers.byte_recognizer, vocabulary)

    def logprobs(self, vocabulary: Vocabulary) -> Floats:
        return self._answers(self._readers.byte_predictor, vocabulary)

    def _answers(self, reader: ByteReader, vocabulary: Vocabulary) -> Any:
        if not isinstance(vocabulary, Vocabulary):
            raise FastpcfgError(f"expected a fastpcfg.Vocabulary, not a {type(vocabulary).__name__}")
        return reader.answers(self._place(reader)[0] if self.alive else None, vocabulary)

    def _recognized(self) -> Column | None:
        return self._place(self._readers.byte_recognizer if self._is_text else self._readers.recognizer)[0]

    def _after_tokens(self, reader: Reader) -> Column | None:
        if self._is_text:
            raise UnsupportedError("this text may end inside a token, so ask about a Vocabulary instead")
        return self._place(reader)[0]

    def _place(self, reader: Reader) -> Place:
        state, behind = self, []
        while (place := state._places.get(reader)) is None and state._before:
            behind.append(state)
            state = state._before
        place = place or reader.start
        for state in reversed(behind):
            if place[0] is not None:
                column, cost = reader.read(place[0], state._token)
                place = column, place[1] + cost
            state._places[reader] = place
        return place

    def _path(self) -> list["GrammarState"]:
        """The states after each token so far."""
        path, state = [], self
        while state._before:
            path.append(state)
            state = state._before
        return path[::-1]

    def __repr__(self) -> str:
        return f"<State after {len(self._path()):,} tokens>"
