"""disco-dop's pair of files: `parent child [child] yield-function weight`, and BitPar's lexicon."""

import numpy as np

from fastpcfg.arrays import owners
from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats import bitpar
from fastpcfg.grammar.formats.bitpar import write_lexicon as write_lexicon
from fastpcfg.grammar.formats.lines import NUMBER, first_fields, refuse_rules
from fastpcfg.grammar.table import RuleTable

START = "ROOT"
# The yield functions of context-free rules, by the number of children.
_IN_ORDER = {1: "0", 2: "01"}


def has_yield_functions(text: str) -> bool:
    """Whether a file of rules has disco-dop's own layout, and not BitPar's, which it also reads."""
    fields = first_fields(text)
    fields = fields[: next((at for at, field in enumerate(fields) if at > 3 and field[0] == "#"), None)]
    return len(fields) > 3 and not NUMBER.fullmatch(fields[0]) and not fields[-2].strip("01,")


def write(grammar: RuleTable) -> str:
    if grammar.start != START and START in grammar.symbol_ids:
        raise GrammarError(f"a symbol {START} that is not the start symbol")
    if NUMBER.fullmatch(str(grammar.start)):
        raise GrammarError(f"the start symbol {grammar.start}, which looks like a count")
    if "Epsilon" in grammar.symbol_ids:
        raise GrammarError("the symbol Epsilon")
    refuse_rules(grammar, np.diff(grammar.offsets) > 2, "a rule with more than two children")
    refuse_rules(grammar, grammar.weights == 0, "a rule of weight 0")
    rule_of = owners(grammar.offsets)
    undefined = np.flatnonzero(grammar.totals() == 0)
    for what, unfit in ("the start symbol", [grammar.start_id]), ("a symbol without rules", undefined):
        refuse_rules(
            grammar, np.bincount(rule_of[np.isin(grammar.rhs, unfit)]) > 0, f"{what} on a right side"
        )
    return "".join(
        "\t".join([parent, *children, _IN_ORDER[len(children)], repr(weight)]) + "\n"
        for weight, parent, children in bitpar.phrasal_rules(grammar)
    )
