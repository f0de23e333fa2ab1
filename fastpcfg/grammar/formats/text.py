"""Grammar text that does not say which notation it is in."""

import re

from fastpcfg.grammar.formats import foreign, pcfg, pcfg_operators, rule_lines
from fastpcfg.grammar.formats.lines import NUMBER
from fastpcfg.grammar.formats.pcfg_syntax import ARROWS
from fastpcfg.grammar.rules import Draft

_OPENS_WITH_RULE = re.compile(r"(?:\s*+(?:#|% *+(?:start|weighted)\s).*+)*+\s*+.*?(?:->|→)")
_DIRECTIVE = re.compile(
    r"^[ \t]*+%(?:characters[ \t]*+(?:#|$)|token \{|(?:hidden|aliases)[ \t]++(?!-+>|→|::=|=>|$))",
    re.MULTILINE,
)
# A left side such as N' or the Penn tag for closing quotes, which the pcfg format takes for a word's start.
_PRIMED = re.compile(r"""^[ \t]*+(?:''|[^\s'"#{][^\s']*+')\S*+[ \t]++(?:->|→)[ \t]""", re.MULTILINE)


def read(text: str) -> Draft:
    """Text in the pcfg format means what it does there. Any other is read as a rule a line."""
    draft = pcfg.read_plain(text)
    if draft is None:
        return rule_lines.read(text) if _is_another_notation(text) else pcfg_operators.read(text)
    if draft.terminals or draft.weights or not draft.lhs:
        return draft
    # Without one word, the pcfg format may have taken bare weights for comments or symbols.
    commented = len(re.findall(rf"(?:->|→)[^#\n]++# *+{NUMBER.pattern} *+$", text, re.MULTILINE))
    return rule_lines.read(text) if commented == len(draft.lhs) or _ends_in_counts(draft) else draft


def _is_another_notation(text: str) -> bool:
    if _DIRECTIVE.search(text) and any(arrow in text for arrow in ARROWS):
        return False
    foreign.refuse_markup(text)
    foreign.refuse_notation(text)
    layout = rule_lines.layout_of(text)
    if layout.arrow == "::=" and not (layout.weight_first or layout.weight_last):
        foreign.refuse_operators(text)
    if layout.arrow not in ARROWS:
        return bool(layout.arrow or layout.weight_first or layout.weight_last)
    # A mistake in the pcfg format must not turn into a word.
    bare_weights = layout.weight_last and not re.search(r"\[\s*+[\d.][^\[\]\n]*+\]", text)
    return bool(
        layout.weight_first or bare_weights or _PRIMED.search(text) or not _OPENS_WITH_RULE.match(text)
    )


def _ends_in_counts(draft: Draft) -> bool:
    numbers = {code for name, code in draft.symbols.items() if NUMBER.fullmatch(str(name))} - set(draft.lhs)
    return sum(code in numbers for code in draft.rhs) == len(draft.lhs) and all(
        end - start > 1 and draft.rhs[end - 1] in numbers
        for start, end in zip(draft.offsets, draft.offsets[1:])
    )
