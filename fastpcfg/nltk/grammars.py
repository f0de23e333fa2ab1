"""Grammars, from NLTK's classes and to them."""

from nltk.grammar import CFG, PCFG, Nonterminal, ProbabilisticProduction, Production

from fastpcfg.errors import GrammarError
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.grammar.rules import Draft, Terminal
from fastpcfg.grammar.table import SLACK


def grammar_from_nltk(grammar: CFG) -> Grammar:
    """Duplicate rules are merged. Rules without probabilities have weight 1."""
    return read_productions(grammar, isinstance(grammar, CFG) and _has_probabilities(grammar))


def _has_probabilities(grammar: CFG) -> bool:
    return all(isinstance(production, ProbabilisticProduction) for production in grammar.productions())


def read_productions(grammar: CFG, probabilistic: bool) -> Grammar:
    if not isinstance(grammar, CFG):
        raise GrammarError(f"expected an nltk.CFG or nltk.PCFG, not a {type(grammar).__module__} object")
    if probabilistic and not _has_probabilities(grammar):
        raise GrammarError("The grammar must be probabilistic PCFG")
    draft = Draft()
    symbols, terminals = draft.symbols, draft.terminals
    for production in grammar.productions():
        draft.add(
            symbols[production.lhs().symbol()],
            [
                symbols[item.symbol()] if isinstance(item, Nonterminal) else ~terminals[item]
                for item in production.rhs()
            ],
            production.prob() if probabilistic else None,
        )
    draft.start = symbols[grammar.start().symbol()]
    try:
        return Grammar.from_draft(draft)
    except GrammarError:
        # NLTK checks sums only when it builds a PCFG, and parses with whatever weights it finds.
        return Grammar.from_draft(draft, weighted=True)


def grammar_to_nltk(grammar: Grammar) -> CFG:
    """A PCFG, or a plain CFG if the weights are not probabilities but all 1."""
    if not isinstance(grammar, Grammar):
        raise GrammarError(f"expected a fastpcfg.Grammar, not a {type(grammar).__name__}")
    if grammar.has_classes:
        raise GrammarError("NLTK's grammars have no character classes")
    plain = not grammar.has_weights
    if not plain and grammar.first_improper(SLACK) >= 0:
        raise GrammarError("NLTK has no class for weights that do not sum to 1; call renormalized() first")
    productions = []
    for lhs, rhs, weight in grammar.rules:
        items = [item.word if isinstance(item, Terminal) else Nonterminal(item) for item in rhs]
        sides = Nonterminal(lhs), items
        productions.append(Production(*sides) if plain else ProbabilisticProduction(*sides, prob=weight))
    return (CFG if plain else PCFG)(Nonterminal(grammar.start), productions)
