"""A grammar as a language model, from the prefix probabilities of a chart."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fastpcfg import earley
from fastpcfg.arrays import Floats, Ints, ints, owners
from fastpcfg.errors import DivergenceError
from fastpcfg.exact import cells, prefixes
from fastpcfg.exact.emitter import RuleEmitter
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.prediction import build_prediction
from fastpcfg.grammar.analysis.partition import reweighted, useful_partition
from fastpcfg.grammar.compile.left_corners import emitted
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.chart_reader import ChartReader
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parsing.batches import too_many_tokens
from fastpcfg.parsing.language_model import LanguageModel
from fastpcfg.parsing.sentence import Sentence, Word
from fastpcfg.parsing.surprisal_parts import Emitter
from fastpcfg.parsing.word_classes import WordClasses

# Vector charts take each word's least cost out, and lose what is then below about 690 nats.
# That is nothing beside a prefix that stays within this many.
TRUSTED_NATS = 600


class GrammarLanguageModel(LanguageModel):
    def __init__(
        self, grammar: RuleTable, word_classes: WordClasses | None = None, chart_bytes: int | None = None
    ) -> None:
        self._chart_bytes = chart_bytes
        useful, totals = useful_partition(grammar)
        super().__init__(grammar.terminals, word_classes, math.log(totals[grammar.start_id]))
        self._engine = Engine(reweighted(useful, totals), word_classes=word_classes, chart_bytes=chart_bytes)
        costs = self._engine.sums.costs
        if (costs.chains.cost == -math.inf).any() or (costs.empty == -math.inf).any():
            raise DivergenceError("a cycle of unary or empty rules is too close to weight 1 to be summed")

    @cached_property
    def _predictor(self) -> prefixes.Predictor:
        return prefixes.Predictor(self._engine.network, build_prediction(self._engine.sums.costs))

    @cached_property
    def reader(self) -> "earley.TokenReader":
        return earley.TokenReader(self._engine.network, self._engine.lexicon, self._engine.sums.costs)

    def _terminals(self, tokens: Sequence[Word]) -> list[int]:
        if len(tokens) > (limit := self._engine.token_limit(Sentence(tokens))):
            raise too_many_tokens(len(tokens), limit)
        return list(self._engine.lexicon.terminals(tokens))

    def _costs(self, terminals: Sequence[int], goes_on: bool) -> tuple[Floats, Floats | None]:
        leaves = np.zeros((1, len(self._engine.network.leaves))) if goes_on else None
        costs = self._chart_costs(terminals, leaves)
        if leaves is None or costs[-2] == math.inf:
            return costs, None
        return costs, emitted(self._engine.network, leaves[0])

    def _costs_and_leaves(self, terminals: Sequence[int]) -> tuple[Floats, Floats]:
        leaves = np.zeros((len(terminals) + 1, len(self._engine.network.leaves)))
        return self._chart_costs(terminals, leaves), leaves[:, : len(self._emitter.tags)]

    @cached_property
    def _emitter(self) -> Emitter:
        return RuleEmitter(self._engine.lexicon)

    def _chart_costs(self, terminals: Sequence[int], leaves: Floats | None) -> Floats:
        batch, least_costs = self._encode(ints(terminals))
        sums, length = self._engine.sums, batch.length(0)
        if len(allowances := sums.allowances(batch)):
            if (found := self._stepped_costs(terminals, leaves, allowances[0])) is not None:
                return found
            sums.check_without_walk(batch)
        chart = self._chart(batch) if length else None
        costs = prefixes.forward(self._predictor, chart, leaves)
        if chart and costs[-2] - least_costs > TRUSTED_NATS and prefixes.may_have_underflowed(chart):
            del chart  # to make room for the next
            if not self._lost_nothing(batch, costs, leaves):
                costs = prefixes.forward(
                    self._predictor, cells.forest(sums.circuit, sums.graph, batch), leaves
                )
        if length < len(terminals):
            costs = np.append(costs[:-1], np.full(len(terminals) - length + 1, math.inf))
        elif not terminals and self._engine.derives_empty:
            costs[-1] = max(0.0, -self._engine.expectations.empty_logprob)
        return costs

    def _chart(self, batch: Batch, upper: bool = False) -> ChartReader:
        """Unless the network is mirrored, left children are among the few nodes that every chart keeps."""
        return self._engine.sums.reader(batch, self._engine.sums.network.mirrored, upper)

    def _lost_nothing(self, batch: Batch, costs: Floats, leaves: Floats | None) -> bool:
        """Whether a chart of upper bounds gives the same."""
        most_leaves = None if leaves is None else np.zeros_like(leaves)
        least_costs = prefixes.forward(self._predictor, self._chart(batch, upper=True), most_leaves)
        return np.allclose(least_costs, costs, rtol=1e-13, atol=1e-12) and (
            leaves is None or most_leaves is None or np.allclose(most_leaves, leaves, rtol=1e-9, atol=1e-30)
        )

    def _stepped_costs(
        self, terminals: Sequence[int], leaves: Floats | None, allowance: Floats
    ) -> Floats | None:
        """Without a chart, unless that takes too many steps. `leaves` has rows for the last prefixes."""
        costs, total = np.full(len(terminals) + 2, math.inf), 0.0
        for length, (column, cost) in enumerate(self.reader.follow(terminals, *allowance.tolist())):
            if column is None:
                return None
            costs[length] = total = total + cost
            if leaves is not None and len(terminals) - length < len(leaves):
                leaves[length - len(terminals) - 1] = self.reader.machine.leaves(column)
            if length == len(terminals):
                costs[-1] = total + column.ending_cost
        return costs

    def _encode(self, terminals: Ints) -> tuple[Batch, float]:
        """The words before the first that the grammar lacks, and the sum of their cheapest entries."""
        least = self._least_costs[terminals]
        length = len(least) if least.sum() < math.inf else int(least.argmax())
        return Batch(self._engine.lexicon.table, terminals, ints([0, length])), least[:length].sum()

    @cached_property
    def _least_costs(self) -> Floats:
        lexicon = self._engine.lexicon
        least = np.full(len(lexicon.first) - 1, math.inf)
        np.minimum.at(least, owners(lexicon.first), lexicon.cost)
        return least
