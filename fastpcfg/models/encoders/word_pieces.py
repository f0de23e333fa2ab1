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
        if word.isascii():
            word = word if self.cased else word.lower()
        elif self.cased:
            word = unicodedata.normalize("NFC", word)
        else:  # such a vocabulary has no accents either
            letters = unicodedata.normalize("NFD", word.lower())
            word = "".join(letter for letter in letters if unicodedata.category(letter) != "Mn")
        return [piece for part in _PARTS.findall(word) for piece in self._split(part)] or [0]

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
        # One string is several times quicker to read than a list.
        return Archive({"pieces": " ".join(self.pieces), "cased": self.cased})

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        require(archive.value("pieces", str), "it has no word pieces")
        return cls(archive.meta["pieces"].split(" "), archive.value("cased", bool))
