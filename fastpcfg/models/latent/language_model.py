"""A latent grammar as a language model, with nothing pruned."""

import math
from collections.abc import Sequence

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Floats
from fastpcfg.errors import LimitError, megabytes
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector.latent_emissions import StateEmitter
from fastpcfg.kernels.vector.latent_prefixes import PrefixPass, PrefixTables
from fastpcfg.models.latent.grammar import StateBlocks
from fastpcfg.models.latent.left_corners import CornerEquations
from fastpcfg.models.latent.rule_rows import RuleRows
from fastpcfg.parsing.batches import too_many_tokens
from fastpcfg.parsing.language_model import LanguageModel
from fastpcfg.parsing.sentence import Word

# Fresh pages would cost a short sentence as much as its sums, so a pass of up to this size is used again.
KEPT_BYTES = 1 << 26
BYTES_A_CORNER = 32  # in all the dense matrices that solve for left corners


class LatentLanguageModel(LanguageModel):
    def __init__(
        self, skeleton: Skeleton, lexicon: TagLexicon, blocks: StateBlocks, chart_bytes: int
    ) -> None:
        items = int(blocks.states.sum()) + len(blocks.states)
        if BYTES_A_CORNER * items**2 > (limit := max(chart_bytes, limits.CHART_BYTES)):
            raise LimitError(f"the model's left recursion takes over {limit >> 20:,} MB to solve")
        rows = RuleRows.of(skeleton, blocks)
        left_corners, total = CornerEquations(rows).solve()
        super().__init__(["word"], lexicon.word_classes, math.log(total))
        self._chart_bytes, self._lexicon = chart_bytes, lexicon
        self._tables = PrefixTables(rows, left_corners, total)
        self._emissions = StateEmitter(lexicon, blocks.weights, rows.tags)
        self._idle: list[PrefixPass] = []

    @property
    def _emitter(self) -> StateEmitter:
        return self._emissions

    def _terminals(self, tokens: Sequence[Word]) -> list[int]:
        if len(tokens) > limits.SENTENCE_TOKENS:
            raise too_many_tokens(len(tokens), limits.SENTENCE_TOKENS)
        if (size := self._tables.chart_bytes(len(tokens))) > self.chart_bytes:
            raise LimitError(
                f"a chart for {len(tokens):,} tokens takes {megabytes(size)} "
                f"with this model, and the limit is {self.chart_bytes >> 20:,} MB"
            )
        return self._lexicon.word_classes.terminal_ids(tokens)

    def _costs(self, terminals: Sequence[int], goes_on: bool) -> tuple[Floats, Floats | None]:
        leaves = np.zeros((1, len(self._emitter.tags))) if goes_on else None
        costs = self._chart_costs(terminals, leaves)
        return costs, None if leaves is None or costs[-2] == math.inf else self._emitter.emitted(leaves)

    def _costs_and_leaves(self, terminals: Sequence[int]) -> tuple[Floats, Floats]:
        leaves = np.zeros((len(terminals) + 1, len(self._emitter.tags)))
        return self._chart_costs(terminals, leaves), leaves

    def _chart_costs(self, terminals: Sequence[int], leaves: Floats | None) -> Floats:
        try:
            room = self._idle.pop()
        except IndexError:
            room = PrefixPass(self._tables)
        costs = room.costs(self._emitter.vectors(terminals), leaves)
        if self._tables.chart_bytes(len(terminals)) <= KEPT_BYTES:
            self._idle.append(room)
        return costs - costs[0]
