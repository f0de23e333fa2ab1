"""One round of learning a latent grammar: split, EM, merge, and EM again (Petrov and others 2006).

EM is stepwise: the weights change after every few shards of trees, and so settle in a few passes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Flags, Floats, Singles
from fastpcfg.forest.hypergraph import Hypergraph
from fastpcfg.kernels.vector import latent_sums
from fastpcfg.models.latent.grammar import StateBlocks, zero_rows
from fastpcfg.models.latent.training.counts import StateCounts
from fastpcfg.parallel import ordered_map
from fastpcfg.training.binarized_treebank import BinarizedTreebank

SHARD_TREES = 2048
STEPS_A_PASS = 16
PASSES_AFTER_SPLIT = 3
PASSES_AFTER_MERGE = 1
MERGED_SHARE = 0.5
# How much one step's counts weigh against those before it, and how much in the pass that ends a round.
PACE = 1.0
LAST_PACE = 0.15


class TreeShard(NamedTuple):
    """One job of the E step. With each state's `shares` of its pair, it also weighs merges."""

    forest: Hypergraph
    blocks: StateBlocks
    shares: Singles | None = None


def expect(shard: TreeShard) -> tuple[Singles, Floats]:
    """The shard's expected counts, and its losses from merging each pair of states."""
    rows, width = shard.blocks.weights.shape
    counts, losses = zero_rows(rows, width), np.zeros((len(shard.blocks.states), width // 2))
    latent_sums.inside_outside(shard.forest, shard.blocks, 0, counts, shard.shares, losses)
    return counts, losses


@dataclass
class Round:
    """Trains on all the trees but the range `held_out`."""

    treebank: BinarizedTreebank
    held_out: range
    random: np.random.Generator
    threads: int

    def __post_init__(self) -> None:
        size = min(SHARD_TREES, -(-len(self.treebank) // STEPS_A_PASS))
        parts = (range(self.held_out.start), range(self.held_out.stop, len(self.treebank)))
        self.shards = [
            self.treebank.section(int(trees[0]), int(trees[-1]) + 1)
            for part in parts
            if part
            for trees in np.array_split(part, -(-len(part) // size))
        ]

    def run(self, counts: StateCounts) -> StateCounts:
        counts = counts.split(self.treebank, self.random)
        for done in range(PASSES_AFTER_SPLIT - 1):
            self.make_pass(counts, PACE)
            if done:
                counts = counts.without_rare_rows()
        losses = self.make_pass(counts, PACE, merging=True)
        counts = counts.merged(self.treebank, _cheapest(losses, counts))
        for _ in range(PASSES_AFTER_MERGE):
            self.make_pass(counts, PACE)
        self.make_pass(counts, LAST_PACE)
        return counts.without_rare_rows()

    def make_pass(self, counts: StateCounts, pace: float, merging: bool = False) -> Floats:
        """Updates the counts in place, and returns the losses from merging."""
        losses = np.zeros((len(counts.states), counts.values.shape[1] // 2))
        steps = np.array_split(self.random.permutation(len(self.shards)), min(STEPS_A_PASS, len(self.shards)))
        room = None
        for step in steps:
            blocks = counts.blocks(self.treebank, room)
            room, shares = blocks.weights, _shares(counts.totals(self.treebank)) if merging else None
            jobs = [TreeShard(self.shards[index], blocks, shares) for index in step]
            fresh = None
            for more, lost in ordered_map(expect, jobs, min(self.threads, len(jobs))):
                fresh = more if fresh is None else np.add(fresh, more, out=fresh)
                losses += lost
            assert fresh is not None
            counts.absorb(self.treebank, fresh, 1 / (pace * len(steps)))
        return losses

    def held_out_likelihood(self, counts: StateCounts) -> float:
        forest = self.treebank.section(self.held_out.start, self.held_out.stop)
        return float(latent_sums.inside_outside(forest, counts.blocks(self.treebank))[0].sum())


def _shares(totals: Singles) -> Singles:
    pairs = totals.reshape(len(totals), -1, 2) + np.float32(1e-9)
    return (pairs / pairs.sum(2, keepdims=True)).reshape(totals.shape)


def _cheapest(losses: Floats, counts: StateCounts) -> Flags:
    exists = np.arange(losses.shape[1]) < counts.states[:, None] // 2
    return exists & (losses <= np.quantile(losses[exists], MERGED_SHARE))
