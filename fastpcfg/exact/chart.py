"""The chart of a plain grammar."""

import math
import random
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.errors import DivergenceError, FastpcfgError, UnsupportedError
from fastpcfg.exact.failures import explain
from fastpcfg.exact.lexicon import Encoded
from fastpcfg.exact.ranking import Ranking
from fastpcfg.exact.semirings import Derivation
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.rules import Rule
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parsing.chart import Chart, span_table_shape
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence

if TYPE_CHECKING:
    from fastpcfg.exact.model import GrammarModel

# `marginal` works out every label at once if their table has no more numbers than this.
SMALL_TABLE = 1 << 22


class GrammarChart(Chart):
    def __init__(self, model: "GrammarModel", sentence: Sentence) -> None:
        if sentence.require or sentence.forbid:
            raise UnsupportedError("a grammar's chart takes `brackets`; `require` and `forbid` are for parse")
        if sentence.brackets:
            model.check_brackets_allowed()
        self.model, self.sentence, self.tokens = model, sentence, sentence.tokens
        self.tags_every_word = model.word_classes is not None
        self._special = None if sentence.is_plain() else self._encoded
        self._batch: Batch = self._special.batch if self._special else model.lexicon.batch([sentence])
        self._label_tables: dict[int, Floats] = {}

    @cached_property
    def _encoded(self) -> Encoded:
        return self.model.lexicon.encode(self.sentence)

    @cached_property
    def _total(self) -> float:
        if not self.tokens:
            return self.model.expectations.empty_logprob
        return float(self.model.sums.totals(self._batch)[0])

    @property
    def logprob(self) -> float:  # type: ignore[override]
        if self._total == math.inf:
            raise self._divergence()
        return self._total + self._spelled

    @cached_property
    def _spelled(self) -> float:
        return self.model.spelled(self.tokens)

    @cached_property
    def error(self) -> str | None:  # type: ignore[override]
        return explain(self.model, self.sentence) if self._total == -math.inf else None

    @property
    def labels(self) -> list[Hashable]:  # type: ignore[override]
        return self.model.expectations.labels

    def _divergence(self) -> DivergenceError:
        costs, network = self.model.sums.costs, self.model.network
        empty = (costs.empty[network.empty] == -math.inf).nonzero()[0]
        symbols = np.union1d(costs.chains.parent[costs.chains.cost == -math.inf], empty)
        names = [str(network.grammar.symbols[s]) for s in symbols if s < len(network.grammar.symbols)]
        return DivergenceError(
            "the sum over the sentence's trees diverges: the cycles of unary or empty rules through "
            f"{', '.join(names[:10])} have a total weight of 1 or more"
        )

    def marginals(self) -> Floats:
        return self._marginals

    @cached_property
    def _marginals(self) -> Floats:
        table = self._table(range(len(self.labels)))
        table.setflags(write=False)
        return table

    def _table(self, labels: range) -> Floats:
        if self.logprob == -math.inf:
            return self._blank(len(labels))
        span_table_shape(len(self.tokens), len(labels))
        return self.model.expectations.marginals(self._batch, ints(labels))

    def _marginal(self, label: int, start: int, end: int) -> float:
        if "_marginals" in vars(self) or (len(self.tokens) + 1) ** 2 * len(self.labels) <= SMALL_TABLE:
            return super()._marginal(label, start, end)
        if label not in self._label_tables:
            self._label_tables[label] = self._table(range(label, label + 1))
        return float(self._label_tables[label][start, end, 0])

    def span_posteriors(self) -> Floats:
        blank = self._blank(2)[:, :, 0]
        return blank if self.logprob == -math.inf else self.model.expectations.span_posteriors(self._batch)

    @cached_property
    def _counted(self) -> tuple[Batch, Ints]:
        """The batch whose lexicon's entries are counted, and the rule of each."""
        return self._encoded.batch, ints([entry.origin for entry in self._encoded.entries])

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        """Of the user's rules, and of the entries of `_counted`."""
        totals, *counts = self.model.expectations.rule_counts(*self._counted)
        if totals[0] == math.inf:
            raise self._divergence()
        return counts[0], counts[1]

    def tag_posteriors(self) -> list[dict[Hashable, float]]:
        posteriors: list[dict[Hashable, float]] = [{} for _ in self.tokens]
        starts = np.arange(len(self.tokens)).repeat(np.diff(self._encoded.batch.lexicon.arrays[0]))
        labels = self.model.labels
        for start, entry, count in zip(starts.tolist(), self._encoded.entries, self._counts[1].tolist()):
            if count and entry.tag < len(labels) and (label := labels[entry.tag]) is not None:
                posteriors[start][label] = posteriors[start].get(label, 0.0) + count
        return posteriors

    def expected_counts(self) -> dict[Rule, float]:
        counts = self._counts[0]
        return {self.model.grammar.rule(rule): float(counts[rule]) for rule in counts.nonzero()[0].tolist()}

    def entropy(self) -> float:
        if self.logprob == -math.inf:
            return 0.0
        (rules, entries), origin = self._counts, self.model.network.rules.origin
        phrasal = origin[origin != NONE]
        cost = entries @ self._counted[0].lexicon.arrays[2] - rules[phrasal] @ np.log(
            self.model.grammar.weights[phrasal]
        )
        return max(0.0, self._total + float(cost))

    def count(self) -> int | float:
        return self.model.tree_counter.count(self._batch)

    def sample(self, count: int = 1, seed: int | None = None) -> list[Parse]:
        if count < 0:
            raise FastpcfgError(f"cannot draw {count} trees")
        if self.logprob == -math.inf:
            return []
        drawn = self.model.sums.forest(self._batch).samples(count, random.Random(seed).getrandbits(64))
        return list(map(self._parse, drawn))

    def kbest(self) -> Iterator[Parse]:
        parses = map(self._parse, self._derivations())
        return parses if self.model.labels is self.model.grammar.symbols else _distinct(parses)

    def _parse(self, derivation: Derivation) -> Parse:
        return self.model.finish(self.sentence, derivation, self._special)

    def _derivations(self) -> Iterator[Derivation]:
        """From bounds while those can tell, and then from an exact chart, which has the same order."""
        given = 0
        for exact in False, True:
            for derivation in islice(
                _ranked(Ranking(self.model.viterbi.forest(self._batch, exact))), given, None
            ):
                if math.isnan(derivation[0]):
                    break
                if derivation[0] == -math.inf:
                    return
                yield derivation
                given += 1

    def _found(self) -> Floats:
        table, visible = self._blank(len(self.labels)), self.model.visible
        span_table_shape(len(self.tokens), len(visible))
        start, end, symbol = (
            self.model.viterbi.forest(self._batch, exact=True).costs(visible) < math.inf
        ).nonzero()
        table[start, end, self.model.expectations.label_of[visible[symbol]]] = 1
        return table


def _ranked(ranking: Ranking) -> Iterator[Derivation]:
    count = 1
    while True:
        yield from ranking.take(count)
        count = min(2 * count, 8)


def _distinct(parses: Iterator[Parse]) -> Iterator[Parse]:
    """Where symbols share a label, several derivations may give one tree."""
    seen = set()
    for parse in parses:
        if parse.tree not in seen:
            seen.add(parse.tree)
            yield parse
