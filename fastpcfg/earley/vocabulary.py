"""The pieces of a tokenizer."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, Self

from fastpcfg.earley.masks import Trie
from fastpcfg.earley.spelling import encoded
from fastpcfg.errors import FastpcfgError, UnsupportedError


class Vocabulary:
    """Pieces of text, as str or as UTF-8 bytes that may begin or end inside a character.

    A piece that is None is never allowed. The one at index `end`, if given, stands for the end of the text.
    """

    def __init__(self, pieces: Iterable[str | bytes | None], end: int | None = None) -> None:
        if isinstance(pieces, str | bytes | dict | set):
            raise FastpcfgError(f"Vocabulary takes a list of pieces in order, not a {type(pieces).__name__}")
        self.pieces: Sequence[bytes | None] = tuple(
            None if piece is None else encoded(piece) for piece in pieces
        )
        if end is not None and not (isinstance(end, Integral) and 0 <= end < len(self.pieces)):
            raise FastpcfgError(
                f"end must be the index of one of the {len(self.pieces):,} pieces, not {end!r}"
            )
        self.end, self.trie = end, Trie(list(self.pieces))

    @classmethod
    def from_tokenizer(cls, tokenizer: Any, size: int | None = None) -> Self:
        """From a byte-level or SentencePiece tokenizer of `transformers`. Its special tokens are no text.

        `size` is the number of the model's logits, if that is not the tokenizer's length.
        """
        spell, added = _speller(tokenizer), tokenizer.added_tokens_decoder
        pieces: list[Any] = [None] * (len(tokenizer) if size is None else size)
        for token, index in tokenizer.get_vocab().items():
            if index < len(pieces) and index not in tokenizer.all_special_ids:
                pieces[index] = (
                    spell(token) if index not in added else None if added[index].special else token
                )
        return cls(pieces, tokenizer.eos_token_id)

    def __len__(self) -> int:
        return len(self.pieces)

    def __getitem__(self, index: int) -> bytes | None:
        return self.pieces[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pieces, self.end)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} pieces>"


def _speller(tokenizer: Any) -> Callable[[str], str | bytes]:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise FastpcfgError(f"expected a fast tokenizer of transformers, not a {type(tokenizer).__name__}")
    decoder = json.loads(tokenizer.backend_tokenizer.to_str())["decoder"] or {}
    kinds = {step.get("type") for step in decoder.get("decoders", [decoder])}
    if "ByteLevel" in kinds:
        # Printable bytes stand for themselves, and the others are numbered from 256.
        hidden = [*range(33), *range(127, 161), 173]
        byte_of = dict(enumerate(hidden, 256))
        return lambda token: token.translate(byte_of).encode("latin-1")
    if kinds & {"Metaspace", "ByteFallback"}:
        is_byte = re.compile("<0x[0-9A-F]{2}>").fullmatch
        return lambda token: bytes.fromhex(token[3:5]) if is_byte(token) else token.replace("▁", " ")
    raise UnsupportedError(
        "this tokenizer's pieces do not spell a text exactly; give Vocabulary a list of your own"
    )
