"""The start symbol of a file that names none, and may list its rules in alphabetical order."""

import re

import numpy as np

from fastpcfg.arrays import owners
from fastpcfg.grammar.rules import Draft

ROOTS = ("ROOT", "TOP", "S1", "VROOT")
# As `save` begins a BitPar file, whose first rule is the start symbol's. disco-dop writes counts.
_SAVED = re.compile(r"[01]\.\d+\t|[\d.]+e-\d+\t")


def root_of(draft: Draft, format: str | None, text: str) -> int:
    """The first left side, unless that is part of another symbol's rule and a root stands above it."""
    symbols, first = draft.symbols, draft.lhs[0]
    if format in ("eisner", "discodop") and "ROOT" in symbols:
        return symbols["ROOT"]
    if first not in draft.rhs:
        return first
    rhs = np.array(draft.rhs, int)
    parents = np.array(draft.lhs)[owners(np.array(draft.offsets, np.int32))]
    tops = set(draft.lhs).difference(rhs[rhs != parents].tolist())
    if first in tops or format in ("eisner", "johnson"):
        return first
    if format == "bitpar" and _SAVED.match(text):
        names = list(map(str, symbols))
        order = [names[parent] for parent in draft.lhs]
        if order != sorted(order):
            return first
    for name in ROOTS if format == "bitpar" else (*ROOTS, "START", "S"):
        if symbols.get(name) in tops:
            return symbols[name]
    if format == "discodop" and len(tops) == 1:
        return tops.pop()
    return first if format else symbols.get("S", first)
