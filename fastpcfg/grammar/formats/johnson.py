"""The format of Mark Johnson's inside-outside program: `[weight [pseudocount]] Parent --> Child...`."""

from typing import TYPE_CHECKING

import numpy as np

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.bare_words import from_grammar
from fastpcfg.grammar.formats.lines import refuse_rules

if TYPE_CHECKING:
    from fastpcfg.grammar.grammar import Grammar

ARROW = "-->"


def write(grammar: "Grammar") -> str:
    refuse_rules(grammar, np.diff(grammar.offsets) == 0, "an empty rule")
    if ARROW in grammar.symbol_ids:
        raise GrammarError(f"the symbol {ARROW}")
    return "".join(
        f"{weight!r}\t{parent} {ARROW} {' '.join(children)}\n"
        for weight, parent, children in from_grammar(grammar, forbidden=" ")
    )
