"""The .gr files of Jason Eisner's course: `weight<TAB>parent<TAB>children`, with # comments."""

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.bare_words import from_grammar
from fastpcfg.grammar.table import RuleTable

START = "ROOT"


def write(grammar: RuleTable) -> str:
    if grammar.start != START:
        raise GrammarError(
            f"the start symbol {grammar.start}: begin with the rule {START} -> {grammar.start}"
        )
    lines = []
    for weight, parent, children in from_grammar(grammar, forbidden=" #"):
        if children[:1] in (["->"], ["-->"]):
            raise GrammarError(f"a right side that begins with {children[0]}")
        lines.append(f"{weight!r}\t{parent}\t{' '.join(children)}\n")
    return "".join(lines)
