"""A grammar rewritten over the bytes of its words' UTF-8, as a tokenizer's pieces cut them."""

from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from fastpcfg.errors import UnsupportedError
from fastpcfg.grammar.characters import CharacterClass
from fastpcfg.grammar.rules import Draft
from fastpcfg.grammar.table import RuleTable

# The code points that take one byte, two, three and four.
_BLOCKS = (0, 0x80, 0x800, 0x10000, 0x110000)


class ByteRange(NamedTuple):
    """A terminal for any one of some bytes, which share its weight evenly."""

    first: int
    last: int


def encoded(text: Hashable) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogatepass")
    if isinstance(text, bytes):
        return text
    raise UnsupportedError(f"{text!r} is not text: a str or bytes is needed")


def spelled(grammar: RuleTable) -> RuleTable:
    """Each text has the summed weight of the sentences whose words, joined, spell it.

    A class's characters share its weight.
    """
    draft = Draft()
    draft.symbols.update({symbol: symbol for symbol in range(len(grammar.symbols))})
    spellings = {
        code: _spelling(draft, grammar.terminals[~code]) for code in grammar.rhs[grammar.rhs < 0].tolist()
    }
    codes, bounds = grammar.rhs.tolist(), pairwise(grammar.offsets.tolist())
    for lhs, (first, stop), weight in zip(grammar.lhs.tolist(), bounds, grammar.weights.tolist()):
        draft.add(lhs, [part for code in codes[first:stop] for part in spellings.get(code, (code,))], weight)
    arrays = draft.lhs, draft.offsets, draft.rhs, draft.weights
    return RuleTable.from_arrays(
        list(draft.symbols), list(draft.terminals), grammar.start_id, *arrays, grammar.weighted
    )


def _spelling(draft: Draft, terminal: Hashable) -> list[int]:
    if not isinstance(terminal, CharacterClass):
        return [~draft.terminals[ByteRange(byte, byte)] for byte in encoded(terminal)]
    if terminal not in draft.symbols:
        for first, last in terminal.ranges:
            for count, ranges in _utf8_ranges(first, last):
                draft.add(
                    draft.symbols[terminal],
                    [~draft.terminals[part] for part in ranges],
                    count / terminal.size,
                )
    return [draft.symbols[terminal]]


def _utf8_ranges(first: int, last: int) -> Iterator[tuple[int, list[ByteRange]]]:
    """Runs of code points whose bytes vary independently: how many, and the range of each byte."""
    for block, stop in pairwise(_BLOCKS):
        low, high = max(first, block), min(last, stop - 1)
        while low <= high:
            # As many last bytes as possible take all their 64 values, and the one before takes some.
            unit = 1
            while block and low % (64 * unit) == 0 and low + 64 * unit - 1 <= high:
                unit *= 64
            end = min(high + 1, low - low % (64 * unit) + 64 * unit) // unit * unit if block else high + 1
            yield end - low, list(map(ByteRange, chr(low).encode(), chr(end - 1).encode()))
            low = end
