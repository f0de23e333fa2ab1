"""A grammar with wrapping auxiliary trees, which is beyond the context-free kernels."""

import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Floats, ints
from fastpcfg.errors import UnsupportedError
from fastpcfg.exact.failures import unknown_words
from fastpcfg.grammar.adjoining.rules import EMPTY, GAP, ROOT, GapRules
from fastpcfg.models.adjoining import deduction
from fastpcfg.models.adjoining.written import WrittenModel
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.model import Search, check_search_options
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import from_codes


class WrappingModel(WrittenModel):
    kind = "tag"
    searches = ("exact",)
    max_tokens = limits.WRAPPING_TOKENS
    derives_empty = True

    def __init__(self, rules: GapRules) -> None:
        self.tree_grammar, self._labels, self._words = rules.grammar, rules.labels, rules.words
        parent, left, right, weight, wraps = zip(*rules.rules)
        columns = ints(parent), ints(left), ints(right), np.array(wraps), -np.log(weight)
        self._program = deduction.DeductionRules(
            *columns, rules.ranks(), ROOT, EMPTY, GAP, limits.CHART_BYTES
        )

    def search(self, name: str, **options: Any) -> Search:
        check_search_options(name, options)
        return lambda sentences: [self._parse(sentence)[0] for sentence in sentences]

    def chart(self, sentence: Sentence) -> "WrappingChart":
        return WrappingChart(self, *self._parse(sentence))

    def unsupported(self, action: str) -> UnsupportedError:
        return UnsupportedError(
            f"a grammar with wrapping trees, such as {self.tree_grammar.wrapping[0]}, cannot {action}; "
            "a markov model or a grammar of rules can"
        )

    def _parse(self, sentence: Sentence) -> tuple[Parse, float]:
        """The best derivation, and the log of the sum over all."""
        tokens = sentence.tokens
        if not sentence.is_plain():
            raise self.unsupported("take tags, spans or alternative words")
        if unknown := [token for token in tokens if token not in self._words]:
            return Parse(tokens, error=unknown_words(unknown)), -math.inf
        best, total, codes, items = deduction.parse(
            self._program, ints([self._words[word] for word in tokens])
        )
        if best == -math.inf:
            error = f"no {self.tree_grammar.start} covers the input" if tokens else "the sentence is empty"
            return Parse(tokens, error=error, items=items), total
        return self.restore(Parse(tokens, from_codes(codes, self._labels, ()), best, None, items)), total


class WrappingChart(Chart):
    """Has only the sentence's probability."""

    labels = ()

    def __init__(self, model: WrappingModel, best: Parse, logprob: float) -> None:
        self.model, self.tokens, self.error, self.logprob = model, best.tokens, best.error, logprob

    def marginals(self) -> Floats:
        raise self._unsupported("give the marginals of spans")

    def marginal(self, label: Hashable, start: int, end: int) -> float:
        raise self._unsupported("give the marginals of spans")

    def tag_posteriors(self) -> list[dict[Hashable, float]]:
        raise self._unsupported("give the posteriors of tags")

    def kbest(self) -> Iterator[Parse]:
        raise self._unsupported("list the k best trees")

    def _unsupported(self, action: str) -> UnsupportedError:
        return self.model.unsupported(action)

    def _repr_svg_(self) -> None:
        return None
