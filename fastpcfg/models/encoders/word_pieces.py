"""A student's vocabulary, and the splitting of words into its longest pieces, as BERT's WordPiece does."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from fastpcfg.parsing.archive import Archive, require

CONTINUED = "##"
_PARTS = re.compile(r"[^\W_]+|\S")


@dataclass(frozen=True)
class WordPieces:
    """A piece that does not begin a word is spelled after `CONTINUED`. `pieces[0]` is the unknown one."""

    pieces: list[str]
    cased: bool

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.pieces, range(len(self.pieces))))

    def __call__(self, word: str) -> list[int]:
        word = outline = word if self.cased else word.lower()
        if not word.isascii():
            word = unicodedata.normalize("NFC" if self.cased else "NFD", word)
            if not self.cased:  # such a vocabulary has no accents either
                word = "".join(letter for letter in word if unicodedata.category(letter) != "Mn")
            # A combining mark is part of its word, which the pattern does not know.
            outline = "".join("a" if unicodedata.category(letter)[0] == "M" else letter for letter in word)
        parts = (word[match.start() : match.end()] for match in _PARTS.finditer(outline))
        return [piece for part in parts for piece in self._split(part)] or [0]

    def _split(self, part: str) -> list[int]:
        found: list[int] = []
        while part:
            prefix, end = CONTINUED if found else "", len(part)
            while end and prefix + part[:end] not in self._ids:
                end -= 1
            found.append(self._ids[prefix + part[:end]] if end else self._ids.get(part[0], 0))
            part = part[end or 1 :]
        return found

    def to_archive(self) -> Archive:
        return Archive({"pieces": self.pieces, "cased": self.cased})

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        require(pieces := archive.strings("pieces"), "it has no word pieces")
        return cls(pieces, archive.value("cased", bool))
