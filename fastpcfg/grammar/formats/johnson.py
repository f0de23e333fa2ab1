"""The format of Mark Johnson's inside-outside program: `[weight [pseudocount]] Parent --> Child...`."""

import numpy as np

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.bare_words import from_grammar
from fastpcfg.grammar.formats.lines import refuse_rules
from fastpcfg.grammar.table import RuleTable

ARROW = "-->"


def write(grammar: RuleTable) -> str:
    refuse_rules(grammar, np.diff(grammar.offsets) == 0, "an empty rule")
    if ARROW in grammar.symbol_ids:
        raise GrammarError(f"the symbol {ARROW}")
    return "".join(
        f"{weight!r}\t{parent} {ARROW} {' '.join(children)}\n"
        for weight, parent, children in from_grammar(grammar, forbidden=" ")
    )
