"""A grammar rewritten so that no rule has more than two children, with the map back."""

from dataclasses import dataclass

from fastpcfg.arrays import Floats, Ints
from fastpcfg.grammar.compile.binary_rules import split_rules
from fastpcfg.grammar.table import RuleTable

NONE = -1


@dataclass(frozen=True)
class BinaryGrammar:
    """Each tree of the user's grammar is exactly one tree of this one, with the same weight.

    The user's symbols keep their numbers, and made-up ones follow. A rule's `left` is a symbol or
    NONE in an empty rule; its `right` is a symbol or NONE. `origin` is the user's rule that it
    completes, or NONE. Rules of one terminal stand apart, as `tag`, `terminal` and so on.
    Rules of weight zero are left out.
    """

    n_symbols: int
    parent: Ints
    left: Ints
    right: Ints
    weight: Floats
    origin: Ints
    tag: Ints
    terminal: Ints
    lexical_weight: Floats
    lexical_origin: Ints


def binarize(grammar: RuleTable) -> BinaryGrammar:
    return BinaryGrammar(*split_rules(grammar))
