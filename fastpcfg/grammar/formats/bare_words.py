"""Writing formats that do not quote words: a name is a word unless it has rules."""

from collections.abc import Iterator

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.lines import NamedRule, named_rules, plain_names
from fastpcfg.grammar.table import RuleTable


def from_grammar(grammar: RuleTable, forbidden: str) -> Iterator[NamedRule]:
    """The rules, the start symbol's first. No name may hold a `forbidden` character."""
    names = plain_names(grammar.symbols, "symbol", forbidden)
    words = plain_names(grammar.terminals, "word", forbidden)
    parents = {names[symbol] for symbol in grammar.lhs.tolist()}
    for code in dict.fromkeys(grammar.rhs.tolist()):
        if code >= 0 and names[code] not in parents:
            raise GrammarError(f"the symbol {names[code]}, which has no rules and would be read as a word")
        if code < 0 and words[~code] in parents:
            raise GrammarError(f"the word {words[~code]!r}, which is also a symbol")
    return named_rules(grammar, grammar.lhs >= 0, names, words)
