"""The chart of a plain grammar."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, owners
from fastpcfg.errors import DivergenceError, LimitError
from fastpcfg.exact.constraints import Constraints, LayeredEngine
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.failures import explain
from fastpcfg.exact.lexicon import Encoded, Entry
from fastpcfg.exact.marked_rules import lexical_and_marked, mark_marginals
from fastpcfg.exact.ranking import Ranking
from fastpcfg.exact.readout import Readout
from fastpcfg.grammar import analysis
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.rules import Rule
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Label, Lattice, Sentence, Word

if TYPE_CHECKING:
    from fastpcfg.grammar.analysis.selection import RuleNames

# `marginal` works out every label at once if their table has no more numbers than this.
SMALL_TABLE = 1 << 22

# With hidden symbols, one tree may have derivations without end.
REPEATED_TREES = 1_000


class GrammarChart(Chart):
    """`_base` is the grammar's engine, and `_engine` the one that takes the sentence with its spans."""

    def __init__(
        self, readout: Readout, constraints: Constraints, abilities: Abilities, sentence: Sentence
    ) -> None:
        super().__init__(sentence.tokens, abilities)
        self._readout, self._constraints, self._sentence = readout, constraints, sentence
        self._base = self._engine = readout.engine
        self.tags_every_word = self._base.tags_every_word
        if constraints.are_layered(sentence):
            self._engine, self._encoded = constraints.encode(sentence)
        self._special = None if sentence.is_plain() else self._encoded
        self._batch = self._special.batch if self._special else self._base.lexicon.batch([sentence])
        self._label_tables: dict[int, Floats] = {}

    @cached_property
    def _encoded(self) -> Encoded:
        return self._base.lexicon.encode(self._sentence)

    @cached_property
    def _sum(self) -> float:
        if not self.tokens:
            return self._engine.expectations.empty_logprob
        return float(self._engine.sums.totals(self._batch)[0])

    def total(self) -> float:
        if self._sum == math.inf:
            raise divergence(self._base)
        return self._sum + self._base.spelled(self._sentence)

    def _error(self) -> str | None:
        return explain(self._base, self._sentence) if self._sum == -math.inf else None

    @property
    def labels(self) -> Sequence[Label]:
        return self._base.expectations.labels

    def _marginals(self) -> Floats:
        return self._table(self.labels)

    def _table(self, labels: Sequence[Label]) -> Floats:
        self._table_shape(len(labels))
        if self.total() == -math.inf:
            return self._blank(len(labels))
        return self._engine.expectations.marginals(self._batch, labels)

    def _marginal(self, label: int, start: int, end: int) -> float:
        if "_kept_marginals" in vars(self) or (len(self.tokens) + 1) ** 2 * len(self.labels) <= SMALL_TABLE:
            return super()._marginal(label, start, end)
        if self.total() == -math.inf:
            return 0.0
        if self._sparse_marginals:
            return self._sparse_marginals(self.labels[label], start, end)
        if label not in self._label_tables:
            self._label_tables[label] = self._table([self.labels[label]])
        return float(self._label_tables[label][start, end, 0])

    @cached_property
    def _sparse_marginals(self) -> Callable[[Label, int, int], float] | None:
        return self._engine.expectations.sparse_marginals(self._batch)

    def _span_posteriors(self) -> Floats:
        if self.total() == -math.inf:
            return self._blank(1)[:, :, 0]
        return self._engine.expectations.span_posteriors(self._batch)

    @cached_property
    def _counted(self) -> tuple[Batch, Ints]:
        """The batch whose lexicon's entries are counted, and the user's rule for each."""
        return self._encoded.batch, ints([entry.origin for entry in self._encoded.entries])

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        """Of the engine's rules above the words, and of the entries of `_counted`."""
        batch, origins = self._counted
        totals, rules, entries = self._engine.expectations.rule_counts(batch, np.full_like(origins, NONE))
        if totals[0] == math.inf:
            raise divergence(self._base)
        return rules, entries

    def _tag_posteriors(self) -> list[dict[Label, float]]:
        posteriors: list[dict[Label, float]] = [{} for _ in self.tokens]
        labels = self._base.labels
        for start, entry, count in self._counted_entries():
            if entry.tag < len(labels) and (label := labels[entry.tag]) is not None:
                posteriors[start][label] = posteriors[start].get(label, 0.0) + count
        return posteriors

    def _word_posteriors(self) -> list[dict[Word, float]]:
        if self.total() == -math.inf:
            return [{} for _ in self.tokens]
        if self._special is None:
            return [{token: 1.0} for token in self.tokens]
        posteriors: list[dict[Word, float]] = [{} for _ in self.tokens]
        for start, entry, count in self._counted_entries():
            posteriors[start][entry.token] = posteriors[start].get(entry.token, 0.0) + count
        return posteriors

    def _counted_entries(self) -> Iterator[tuple[int, Entry, float]]:
        """Each entry that some tree uses, between its start and its count."""
        starts = owners(self._encoded.batch.lexicon.first).tolist()
        return (each for each in zip(starts, self._encoded.entries, self._counts[1].tolist()) if each[2])

    def _rule_marginals(self, rules: "RuleNames") -> Floats:
        lexical, marked = lexical_and_marked(self._constraints, analysis.selected(self._base.grammar, rules))
        table = self._blank(1)[:, :, 0]
        if self.total() == -math.inf:
            return table
        if marked:
            chart = GrammarChart(Readout(marked.engine), marked, self._abilities, self._sentence)
            table += mark_marginals(chart._engine, chart._batch)
        if lexical.any():
            # A linear chart counts the grammar's entries, and not each position's.
            chart = GrammarChart(self._readout, self._constraints, self._abilities, self._sentence)
            for start, entry, count in chart._counted_entries():
                table[start, entry.end] += count * (entry.origin != NONE and lexical[entry.origin])
        return table

    def _expected_counts(self) -> dict[Rule, float]:
        (rules, entries), (_, origins) = self._counts, self._counted
        if isinstance(self._engine, LayeredEngine):
            rules = self._engine.base_counts(rules)
        counts = rules + np.bincount(origins + 1, entries, len(rules) + 1)[1:]
        return {self._base.grammar.rule(rule): float(counts[rule]) for rule in counts.nonzero()[0].tolist()}

    def _entropy(self) -> float:
        if self.total() == -math.inf:
            return 0.0
        (rules, entries), (batch, _) = self._counts, self._counted
        used = rules.nonzero()[0]
        cost = entries @ batch.lexicon.cost - rules[used] @ np.log(self._engine.grammar.weights[used])
        return max(0.0, self._sum + float(cost))

    def _count(self) -> int | float:
        return self._engine.tree_counter.count(self._spelled_once()._batch)

    def _sample(self, count: int, seed: int) -> list[Parse]:
        if self.total() == -math.inf:
            return []
        reader = self._engine.sums.walked(self._batch) or self._engine.sums.reader(self._batch)
        return list(map(self._parse, reader.samples(count, seed)))

    def _kbest(self) -> Iterator[Parse]:
        if isinstance(self.tokens, Lattice):
            return _distinct(self._lattice_parses())
        parses = map(self._parse, self._derivations())
        if self._base.prints_own_symbols:
            return parses
        return _distinct(parses, math.inf if self._base.word_classes else REPEATED_TREES)

    def _spelled_once(self) -> "GrammarChart":
        """The chart in which no two paths of a lattice spell the same words."""
        if not isinstance(self.tokens, Lattice) or (lattice := self.tokens.spelled_once()) is self.tokens:
            return self
        return GrammarChart(self._readout, self._constraints, self._abilities, Sentence(lattice))

    def _lattice_parses(self) -> Iterator[Parse]:
        """The parser's own tree first, whatever the ties. A tree may have ever so many paths here."""
        own = map(self._parse, self._derivations())
        yield from islice(own, 1)
        with suppress(LimitError):
            if (chart := self._spelled_once()) is not self:
                yield from map(chart._parse, chart._derivations())
                return
        yield from own

    def _parse(self, found: Derivation) -> Parse:
        return self._readout.parse(self._sentence, found, self._special, self._engine)

    def _derivations(self) -> Iterator[Derivation]:
        """From bounds while those can tell, and then from an exact chart, which has the same order."""
        given, viterbi = 0, self._engine.viterbi
        walked = viterbi.walked(self._batch)
        for exact in False, True:
            for found in islice(_ranked(Ranking(walked or viterbi.reader(self._batch, exact))), given, None):
                if found.is_undecided:
                    break
                if found.logprob == -math.inf:
                    return
                yield found
                given += 1

    def _found(self) -> Floats:
        table, visible = self._blank(len(self.labels)), self._engine.visible
        self._table_shape(len(visible))
        built = self._engine.viterbi.reader(self._batch, exact=True).costs(visible) < math.inf
        start, end, symbol = built.nonzero()
        table[start, end, self._engine.expectations.columns(self.labels)[visible[symbol]]] = 1
        return table


def divergence(engine: Engine) -> DivergenceError:
    costs, network = engine.sums.costs, engine.network
    empty = (costs.empty[network.empty] == -math.inf).nonzero()[0]
    symbols = np.union1d(costs.chains.parent[costs.chains.cost == -math.inf], empty)
    names = [str(network.grammar.symbols[s]) for s in symbols if s < len(network.grammar.symbols)]
    return DivergenceError(
        "the sum over the sentence's trees diverges: the cycles of unary or empty rules through "
        f"{', '.join(names[:10])} have a total weight of 1 or more"
    )


def _ranked(ranking: Ranking) -> Iterator[Derivation]:
    count = 1
    while True:
        yield from ranking.take(count)
        count = min(2 * count, 8)


def _distinct(parses: Iterator[Parse], most_repeats: float = math.inf) -> Iterator[Parse]:
    seen, repeats = set(), 0
    for parse in parses:
        repeats += 1
        if parse.tree not in seen:
            seen.add(parse.tree)
            repeats = 0
            yield parse
        elif repeats >= most_repeats:
            warnings.warn(
                f"the list of trees ends after {repeats:,} derivations that differ only in hidden symbols, "
                "as those of (A*)* do; there may be more trees",
                stacklevel=2,
            )
            return
