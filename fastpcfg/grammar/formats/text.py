"""Grammar text that does not say which notation it is in."""

import re

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats import foreign, pcfg, rule_lines
from fastpcfg.grammar.formats.lines import NUMBER
from fastpcfg.grammar.rules import Draft

_OPENS_WITH_RULE = re.compile(r"(?:\s*+(?:#|% *+(?:start|weighted)\s).*+)*+\s*+.*?(?:->|→)")
# A left side such as N' or the Penn tag for closing quotes, which the pcfg format takes for a word's start.
_PRIMED = re.compile(r"""^[ \t]*+(?:''|[^\s'"#{][^\s']*+')\S*+[ \t]++(?:->|→)[ \t]""", re.MULTILINE)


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
            other = layout.weight_first or bare_weights or _PRIMED.search(text)
            if not other and _OPENS_WITH_RULE.match(text):
                raise
        elif not (layout.arrow or layout.weight_first or layout.weight_last):
            raise
        return rule_lines.read(text)
    if draft.terminals or draft.weights or not draft.lhs:
        return draft
    # Without one word, the pcfg format may have taken bare weights for comments or symbols.
    commented = len(re.findall(rf"(?:->|→)[^#\n]++# *+{NUMBER.pattern} *+$", text, re.MULTILINE))
    return rule_lines.read(text) if commented == len(draft.lhs) or _ends_in_counts(draft) else draft


def _ends_in_counts(draft: Draft) -> bool:
    numbers = {code for name, code in draft.symbols.items() if NUMBER.fullmatch(str(name))} - set(draft.lhs)
    return sum(code in numbers for code in draft.rhs) == len(draft.lhs) and all(
        end - start > 1 and draft.rhs[end - 1] in numbers
        for start, end in zip(draft.offsets, draft.offsets[1:])
    )
