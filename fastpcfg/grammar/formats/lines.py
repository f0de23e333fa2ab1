"""What the readers and writers of all grammar formats share."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.rules import take_rules
from fastpcfg.grammar.table import RuleTable

# A weight, a parent and its children.
NamedRule = tuple[float, str, list[str]]
NUMBER = re.compile(r"(?:0x[\da-f.]++p[-+]?\d++|[-+]?\.?\d[-+./\deE]*+)")
_MARK = re.compile(
    r"""((?<!\S)(?:'[^'\s]++'|"[^"\s]++"))"""
    r"""|(?<=[^\n\ufeff])(\ufeff)(?=[#%]|[^\s\ufeff]++[ \t]++\S|\w++->)|\ufeff"""
)


def at_line(number: int, line: str, problem: object, column: int | None = None) -> GrammarError:
    shown = line.strip()
    shown = shown if len(shown) <= 200 else shown[:200] + "..."
    shown = "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in shown)
    place = f"line {number}" if column is None else f"line {number}, column {column}"
    return GrammarError(f"{place}: {problem}\n    {shown}")


def read_weight(text: str) -> float:
    """A decimal number, a fraction, or a hexadecimal float such as older disco-dop wrote."""
    try:
        if 0 < (weight := float(text)) < math.inf and "_" not in text:
            return weight
    except ValueError:
        pass
    try:
        if "/" in text:
            numerator, denominator = text.split("/")
            weight = float(numerator) / float(denominator)
        elif "_" in text:
            raise ValueError
        else:
            weight = float.fromhex(text) if text.startswith("0x") else float(text)
    except (ValueError, ArithmeticError):
        raise GrammarError(f"expected a weight such as 0.25, found {text[:40]!r}") from None
    if not 0 <= weight < math.inf:
        raise GrammarError(f"a weight must be finite and at least 0, not {text[:40]}")
    if weight == 0 and re.match(r"[+0.\s]*+[1-9]", text):
        raise GrammarError(f"the weight {text[:40]} is too small for a 64-bit float")
    return weight


def without_marks(text: str) -> str:
    """Without the byte order marks that joining files leaves, even where a file had no last line end."""
    if "\ufeff" not in text:
        return text
    return _MARK.sub(lambda match: match[1] or ("\n" if match[2] else ""), text)


def fields_of(line: str) -> list[str]:
    """Splits at spaces and tabs alone, since a word may hold a no-break space."""
    return [field for field in line.replace("\t", " ").split(" ") if field]


def first_fields(text: str) -> list[str]:
    """The fields of the first line that is neither blank nor a comment."""
    match = re.search(r"^[^\S\n]*+[^#\s].*", text, re.MULTILINE)
    return match[0].split() if match else []


def right_sides(
    offsets: np.ndarray, rhs: np.ndarray, names: Sequence[str], words: Sequence[str]
) -> Iterator[list[str]]:
    items = list(map([*names, *reversed(words)].__getitem__, rhs.tolist()))
    return (items[a:b] for a, b in pairwise(offsets.tolist()))


def plain_names(labels: Sequence[Hashable], what: str, forbidden: str = " ") -> list[str]:
    """The labels, for a format that has no quoting."""
    banned = set(forbidden + "\t\r\n\ufeff")
    names = []
    for label in labels:
        if not (isinstance(label, str) and label.strip() and banned.isdisjoint(label)):
            raise GrammarError(f"the {what} {label!r}")
        names.append(label)
    return names


def refuse_rules(grammar: RuleTable, unfit: np.ndarray, what: str) -> None:
    if unfit.any():
        raise GrammarError(f"{what}, such as {grammar.rule(int(unfit.argmax()))}")


def named_rules(
    grammar: RuleTable, among: np.ndarray, names: Sequence[str], words: Sequence[str] = ()
) -> Iterator[NamedRule]:
    """The rules in a mask, ordered for a format whose first rule gives the start symbol."""
    starts = grammar.lhs == grammar.start_id
    if not (among & starts).any():
        raise GrammarError(f"the start symbol {grammar.start}, which has no rule to open the file with")
    order = np.concatenate([np.flatnonzero(among & starts), np.flatnonzero(among & ~starts)])
    parents = map(names.__getitem__, grammar.lhs[order].tolist())
    sides = right_sides(*take_rules(grammar.offsets, grammar.rhs, order), names, words)
    return zip(grammar.weights[order].tolist(), parents, sides)
