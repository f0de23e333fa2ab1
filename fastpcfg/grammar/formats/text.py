"""Grammar text that does not say which notation it is in."""

import re

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats import foreign, pcfg, rule_lines
from fastpcfg.grammar.formats.lines import NUMBER
from fastpcfg.grammar.rules import Draft

_OPENS_WITH_RULE = re.compile(r"(?:\s*+(?:#|% *+(?:start|weighted)\s).*+)*+\s*+.*?(?:->|→)")


def read(text: str) -> Draft:
    """Text in the pcfg format means what it does there. Any other is read as a rule a line."""
    try:
        draft = pcfg.read(text)
    except GrammarError:
        foreign.refuse_markup(text)
        foreign.refuse_notation(text)
        layout = rule_lines.layout_of(text)
        if layout.arrow in pcfg.ARROWS:
            # A mistake in the pcfg format must not turn into a word.
            bare_weights = layout.weight_last and not re.search(r"\[\s*+[\d.][^\[\]\n]*+\]", text)
            if not (layout.weight_first or bare_weights) and _OPENS_WITH_RULE.match(text):
                raise
        elif not (layout.arrow or layout.weight_first or layout.weight_last):
            raise
        return rule_lines.read(text)
    return rule_lines.read(text) if _ends_in_counts(draft) else draft


def _ends_in_counts(draft: Draft) -> bool:
    """Whether the pcfg format took the counts of a grammar with bare words for symbols without rules."""
    if draft.terminals or draft.weights or not draft.lhs:
        return False
    numbers = {code for name, code in draft.symbols.items() if NUMBER.fullmatch(str(name))} - set(draft.lhs)
    return sum(code in numbers for code in draft.rhs) == len(draft.lhs) and all(
        end - start > 1 and draft.rhs[end - 1] in numbers
        for start, end in zip(draft.offsets, draft.offsets[1:])
    )
