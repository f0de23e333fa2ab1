"""A finite list of trees for a sentence that unary or empty cycles give infinitely many."""

import math
from array import array
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from fastpcfg.exact.engine import Engine
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import CLOSE, LEAF, Tree, from_codes

# A symbol, or ~terminal, and the start and end of its span.
Item = tuple[int, int, int]


def cycle_free_trees(engine: Engine, tokens: list[Any]) -> Iterator[Tree]:
    """Lazily, each tree in which no node repeats an ancestor's rule on the same span."""
    expansions = _expansions(engine, tokens)
    codes = array("i")
    # Choices not yet tried: how many codes to keep, the next code, and a linked list of what is left to do.
    choices: list[tuple[int, int, Any]] = []

    def expand(item: Item, rules_above: frozenset[int], rest: Any) -> None:
        for rule, children in reversed(expansions(item)):
            if rule not in rules_above:
                agenda = CLOSE, rest
                for child in reversed(children):
                    above = rules_above | {rule} if child[1:] == item[1:] else frozenset()
                    agenda = LEAF if child[0] < 0 else (child, above), agenda  # type: ignore[assignment]
                choices.append((len(codes), item[0], agenda))

    expand((engine.grammar.start_id, 0, len(tokens)), frozenset(), None)
    while choices:
        kept, code, agenda = choices.pop()
        codes[kept:] = array("i", [code])
        while agenda and agenda[0] in (LEAF, CLOSE):
            code, agenda = agenda
            codes.append(code)
        if agenda:
            expand(agenda[0][0], agenda[0][1], agenda[1])
        else:
            yield from_codes(codes, engine.labels, tokens)


def _expansions(engine: Engine, tokens: list[Any]) -> Callable[[Item], list[tuple[int, list[Item]]]]:
    """A function from an item to each rule and children that the chart has for it."""
    grammar, words = engine.grammar, list(engine.lexicon.terminals(tokens))
    forest = engine.viterbi.reader(engine.lexicon.batch([Sentence(tokens)]), exact=True)
    rules_of: dict[int, list[tuple[int, list[int]]]] = {}
    for (lhs, *rhs), rule in grammar.rule_ids.items():
        if grammar.weights[rule]:
            rules_of.setdefault(lhs, []).append((rule, rhs))

    @cache
    def holds(symbol: int, start: int, end: int) -> bool:
        if symbol < 0:
            return end == start + 1 and words[start] == ~symbol
        if start == end:
            return bool(engine.network.empty[symbol] != NONE)
        return forest.cost(symbol, start, end) < math.inf

    def cuts(rhs: list[int], start: int, end: int) -> list[list[Item]]:
        reached = [{start}]
        for child in rhs:
            reached.append({b for a in reached[-1] for b in range(a, end + 1) if holds(child, a, b)})
        tails: list[tuple[int, list[Item]]] = [(end, [])] if end in reached.pop() else []
        for child, starts in zip(reversed(rhs), map(sorted, reversed(reached))):
            tails = [
                (a, [(child, a, b), *tail])
                for a in starts
                for b, tail in tails
                if a <= b and holds(child, a, b)
            ]
        return [tail for _, tail in tails]

    return cache(
        lambda item: [(rule, cut) for rule, rhs in rules_of.get(item[0], ()) for cut in cuts(rhs, *item[1:])]
    )
