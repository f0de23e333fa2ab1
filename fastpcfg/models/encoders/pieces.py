"""What an encoder reads: words as the pieces of its vocabulary, in windows that fit it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from fastpcfg.arrays import Ints, ints, offsets_of
from fastpcfg.training.privacy import masked

Items = TypeVar("Items", str, tuple[int, ...])

# Of a longer word, the encoder reads the two ends.
MAX_CHARACTERS = 48
MAX_PIECES = 8
MIN_WINDOW = 2 * MAX_PIECES  # without its markers
# Lower case, capitalized, capitals, mixed, and no letters: an encoder's vocabulary may have no capitals.
CASES = 5
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": "“", "''": "”", "`": "‘"}


class PieceBatch(NamedTuple):
    """The pieces of a batch's windows, one after another, and the place of each word's last piece."""

    pieces: Ints
    cases: Ints
    window_offsets: Ints
    last_pieces: Ints


@dataclass(frozen=True)
class PieceReader:
    """`split` gives a word's pieces, at least one. A window has at most `window`, with its two markers."""

    split: Callable[[str], Sequence[int]]
    opening: Sequence[int]
    closing: Sequence[int]
    window: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "_spell", lru_cache(1 << 16)(self._spell))

    def _spell(self, word: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """A word's pieces, and its case once for each."""
        word = masked(word)
        if word[:1] in "-`'" or "-L" in word:
            word = _ESCAPES.get(word) or word.replace("-LRB-", "(").replace("-RRB-", ")")
        pieces = _ends(tuple(self.split(word.replace("’", "'"))), MAX_PIECES)
        return pieces, (_case(word),) * len(pieces)

    def spelled(self, sentence: Iterable[object]) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        words = map(str, sentence)
        return [self._spell(w if len(w) <= MAX_CHARACTERS else _ends(w, MAX_CHARACTERS)) for w in words]

    def size(self, sentence: Sequence[object]) -> int:
        return (
            len(self.opening) + sum(len(pieces) for pieces, _ in self.spelled(sentence)) + len(self.closing)
        )

    def read(self, sentences: Sequence[Sequence[object]]) -> PieceBatch:
        pieces: list[int] = []
        cases: list[int] = []
        last_pieces: list[int] = []
        sizes: list[int] = []
        room = self.window - len(self.opening) - len(self.closing)
        for sentence in sentences:
            words = self.spelled(sentence)
            for seen, kept in _windows([len(word[0]) for word in words], room):
                before = len(pieces)
                pieces += self.opening
                cases += [CASES - 1] * len(self.opening)
                for at in seen:
                    pieces += words[at][0]
                    cases += words[at][1]
                    if at in kept:
                        last_pieces.append(len(pieces) - 1)
                pieces += self.closing
                cases += [CASES - 1] * len(self.closing)
                sizes.append(len(pieces) - before)
        return PieceBatch(ints(pieces), ints(cases), offsets_of(sizes), ints(last_pieces))


def _ends(items: Items, most: int) -> Items:
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


def _case(word: str) -> int:
    if word.lower() == word.upper():
        return CASES - 1
    return 0 if word.islower() else 1 if word.istitle() else 2 if word.isupper() else 3


def _windows(sizes: list[int], room: int) -> list[tuple[range, range]]:
    """The words that each window sees, and those of them that take their vector from it."""
    if sum(sizes) <= room:
        return [(range(len(sizes)),) * 2]
    offsets, windows, first = offsets_of(sizes), [], 0
    while first < len(sizes):
        # A quarter of the room on either side is context.
        stop = max(first + 1, int(np.searchsorted(offsets, offsets[first] + room // 2, "right")) - 1)
        left = int(np.searchsorted(offsets, offsets[first] - room // 4))
        right = int(np.searchsorted(offsets, offsets[left] + room, "right")) - 1
        windows.append((range(left, right), range(first, stop)))
        first = stop
    return windows
