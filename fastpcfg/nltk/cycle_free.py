"""A finite list of trees for a sentence that unary or empty cycles give infinitely many."""

import math
from array import array
from collections.abc import Callable, Iterator
from copy import copy
from functools import cache, lru_cache, partial
from itertools import tee
from typing import Any

from fastpcfg.exact.engine import Engine
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import CLOSE, LEAF, Tree, from_codes

# A symbol, or ~terminal, and the start and end of its span.
Item = tuple[int, int, int]
Expansions = Callable[[Item], Iterator[tuple[int, list[Item]]]]


def cycle_free_trees(engine: Engine, tokens: list[Any]) -> Iterator[Tree]:
    """Lazily, each tree in which no node repeats an ancestor's rule on the same span."""
    expansions = _expansions(engine, tokens)
    codes = array("i")
    start = engine.grammar.start_id, 0, len(tokens)
    finishes = lru_cache(1 << 12)(partial(_finishes, expansions))

    def ways_on(item: Item, rules_above: frozenset[int], rest: Any) -> Iterator[Any]:
        """Each is a linked list of what is left to do."""
        for rule, children in copy(expansions(item)):
            same_span = _on_span_of(item, children)
            if rule not in rules_above and all(finishes(child, rules_above | {rule}) for child in same_span):
                agenda = CLOSE, rest
                for child in reversed(children):
                    above = rules_above | {rule} if child in same_span else frozenset()
                    agenda = LEAF if child[0] < 0 else (child, above), agenda  # type: ignore[assignment]
                yield agenda

    # Open choices: how many codes to keep, the next code, and the ways not yet tried.
    choices = [(0, start[0], ways_on(start, frozenset(), None))]
    while choices:
        kept, code, ways = choices[-1]
        if (agenda := next(ways, None)) is None:
            choices.pop()
            continue
        codes[kept:] = array("i", [code])
        while agenda and agenda[0] in (LEAF, CLOSE):
            code, agenda = agenda
            codes.append(code)
        if agenda:
            (item, above), rest = agenda
            choices.append((len(codes), item[0], ways_on(item, above, rest)))
        else:
            yield from_codes(codes, engine.labels, tokens)


def _on_span_of(item: Item, children: list[Item]) -> set[Item]:
    return {child for child in children if child[0] >= 0 and child[1:] == item[1:]}


def _finishes(expansions: Expansions, item: Item, barred: frozenset[int]) -> bool:
    """Whether the item has a tree without those rules on its span. Dead ends would take exponential time."""
    reached, ways = [item], []
    for parent in reached:
        for rule, children in copy(expansions(parent)):
            if rule not in barred:
                needed = _on_span_of(item, children)
                # With words, a span has one such child at most, and so this ends a chain from the item.
                if not needed and item[1] < item[2]:
                    return True
                ways.append((parent, needed))
                reached += needed.difference(reached)
    finished: set[Item] = set()
    while more := {parent for parent, needed in ways if needed <= finished} - finished:
        finished |= more
    return item in finished


def _expansions(engine: Engine, tokens: list[Any]) -> Expansions:
    """A function from an item to each rule and children that the chart has for it.

    There may be millions, so they come from an iterator, which is to be copied.
    """
    grammar, words = engine.grammar, list(engine.lexicon.terminals(tokens))
    forest = engine.viterbi.reader(engine.lexicon.batch([Sentence(tokens)]), exact=True)

    @cache
    def rules_of(symbol: int, is_empty: bool) -> list[int]:
        """For an empty span the shortest first, or the first tree would go through every cycle."""
        rules = ((grammar.lhs == symbol) & (grammar.weights > 0)).nonzero()[0]
        lengths = grammar.offsets[rules + 1] - grammar.offsets[rules]
        return (rules[lengths.argsort(kind="stable")] if is_empty else rules).tolist()

    @cache
    def holds(symbol: int, start: int, end: int) -> bool:
        if symbol < 0:
            return end == start + 1 and words[start] == ~symbol
        if start == end:
            return bool(engine.network.empty[symbol] != NONE)
        return forest.cost(symbol, start, end) < math.inf

    def cuts(rule: int, start: int, end: int) -> Iterator[list[Item]]:
        rhs = grammar.rhs[grammar.offsets[rule] : grammar.offsets[rule + 1]].tolist()
        # For each child from the last, where it and those after it may start.
        places = [[end]]
        for child in reversed(rhs):
            places.append(
                [a for a in range(start, end + 1) if any(a <= b and holds(child, a, b) for b in places[-1])]
            )
            if not places[-1]:
                return
        unfinished: list[list[Item]] = [[]] if start in places.pop() else []
        while unfinished:
            if len(cut := unfinished.pop()) == len(rhs):
                yield cut
                continue
            child, a = rhs[len(cut)], cut[-1][2] if cut else start
            ends = [b for b in places[~len(cut)] if a <= b and holds(child, a, b)]
            unfinished += [[*cut, (child, a, b)] for b in reversed(ends)]

    def expansions(symbol: int, start: int, end: int) -> Iterator[tuple[int, list[Item]]]:
        return ((rule, cut) for rule in rules_of(symbol, start == end) for cut in cuts(rule, start, end))

    return cache(lambda item: tee(expansions(*item))[0])
