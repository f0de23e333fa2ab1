"""Parsing with wrapping auxiliary trees, which gives the best derivation and the sum over all."""

import math
from collections.abc import Sequence

import numpy as np

from fastpcfg.arrays import ints
from fastpcfg.exact.failures import unknown_words
from fastpcfg.grammar.adjoining.rules import EMPTY, GAP, ROOT, GapRules, read_derivation
from fastpcfg.models.adjoining import deduction
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.elementary import derive
from fastpcfg.trees.tree import from_codes


class WrappingChart(Chart):
    def __init__(self, best: Parse, total: float, abilities: Abilities) -> None:
        super().__init__(best.tokens, abilities)
        self.best, self._total = best, total

    def total(self) -> float:
        return self._total

    def _error(self) -> str | None:
        return self.best.error


class WrappingDecoder(Decoder):
    def __init__(self, rules: GapRules, abilities: Abilities) -> None:
        self.rules, self.abilities = rules, abilities
        parent, left, right, weight, wraps = zip(*rules.rules)
        columns = ints(parent), ints(left), ints(right), np.array(wraps), -np.log(weight)
        self.tables = deduction.DeductionRules(
            *columns, rules.ranks(), ROOT, EMPTY, GAP, abilities.chart_bytes
        )

    def best(self, sentences: Sequence[Sentence]) -> list[Parse]:
        return [self.chart(sentence).best for sentence in sentences]

    def chart(self, sentence: Sentence) -> WrappingChart:
        tokens, words = sentence.tokens, self.rules.words
        if unknown := [token for token in tokens if token not in words]:
            return WrappingChart(Parse(tokens, error=unknown_words(unknown)), -math.inf, self.abilities)
        best, total, codes, items = deduction.parse(self.tables, ints([words[word] for word in tokens]))
        if best == -math.inf:
            error = f"no {self.rules.grammar.start} covers the input" if tokens else "the sentence is empty"
            return WrappingChart(Parse(tokens, error=error, items=items), total, self.abilities)
        parse = Parse(tokens, from_codes(codes, self.rules.labels, ()), best, None, items)
        return WrappingChart(derived(parse), total, self.abilities)


def derived(parse: Parse) -> Parse:
    """From a tree of the rules that stand for elementary trees, the derivation and the derived tree."""
    if parse.tree is not None:
        parse.derivation = read_derivation(parse.tree)
        parse.tree = derive(parse.derivation)
    return parse
