"""A latent grammar's expected counts, and what is made of them: weights, splits and merges."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Flags, Integers, Ints, Singles, offsets_of, owners
from fastpcfg.kernels.vector import latent_sums
from fastpcfg.models.latent.grammar import (
    FLOOR,
    LatentGrammar,
    StateBlocks,
    checked_layout,
    child_states,
    floors,
    row_width,
    scale_rows,
    zero_rows,
)
from fastpcfg.parsing.archive import Archive
from fastpcfg.training.binarized_treebank import BinarizedTreebank
from fastpcfg.training.counting import distinct

# How far weights move towards their mean over the parent's states.
RULE_SMOOTHING = 0.01
WORD_SMOOTHING = 0.07
# How much the halves of a split state differ at first.
NOISE = 0.9
# A pair of children's states that is expected less often than this is dropped.
RARE_ROW = 0.02


@dataclass(frozen=True)
class StateCounts:
    """Laid out as `StateBlocks` are. Each entry's and each rule's counts sum to its count in the treebank."""

    states: Ints
    offsets: Ints
    pairs: NDArray[np.uint8]
    values: Singles

    @classmethod
    def unsplit(cls, treebank: BinarizedTreebank) -> Self:
        observed = np.append(treebank.lexicon.counts, treebank.skeleton.counts)
        values = zero_rows(len(observed), 16)
        values[:, 0] = observed
        offsets = np.arange(len(treebank.lexicon.counts), len(values) + 1, dtype=np.int32)
        states = np.ones(len(treebank.skeleton.labels), np.int32)
        return cls(states, offsets, np.zeros((len(values), 2), np.uint8), values)

    @classmethod
    def from_archive(cls, archive: Archive, treebank: BinarizedTreebank) -> Self:
        states, offsets, pairs = checked_layout(archive, treebank.skeleton, treebank.lexicon)
        return cls(states, offsets, pairs, archive.array("values", np.float32, len(pairs), row_width(states)))

    def symbols(self, treebank: BinarizedTreebank) -> Ints:
        """Each row's tag or parent."""
        return np.append(treebank.lexicon.tag, np.repeat(treebank.skeleton.parent, np.diff(self.offsets)))

    def totals(self, treebank: BinarizedTreebank) -> Singles:
        """[symbol, state]: how often each state is expected."""
        return _sum_by(self.values, self.symbols(treebank), len(self.states))

    def absorb(self, treebank: BinarizedTreebank, fresh: Singles, keep: float) -> None:
        """Mixes, in place, `keep` times the present counts with fresh ones."""
        skeleton, lexicon = treebank.skeleton, treebank.lexicon
        offsets = np.append(np.arange(self.offsets[0], dtype=np.int32), self.offsets)
        states = self.states[np.append(lexicon.tag, skeleton.parent)]
        latent_sums.absorb(
            self.values, fresh, keep, offsets, states, np.append(lexicon.counts, skeleton.counts)
        )

    def blocks(self, treebank: BinarizedTreebank, room: Singles | None = None) -> StateBlocks:
        """The M step. The weights may reuse the `room` of earlier ones."""
        entries, size, symbols = self.offsets[0], len(self.states), self.symbols(treebank)
        weights = zero_rows(*self.values.shape) if room is None else room
        tags, parents, words, rules = (
            symbols[:entries],
            symbols[entries:],
            weights[:entries],
            self.values[entries:],
        )
        latent_sums.back_off(self.values, words, self.states[tags], *treebank.back_off)
        scales = _inverse(_sum_by(words, tags, size, treebank.entry_mass) + _sum_by(rules, parents, size))
        latent_sums.scale_and_smooth(words, words, tags, self.states, scales, WORD_SMOOTHING)
        latent_sums.scale_and_smooth(rules, weights[entries:], parents, self.states, scales, RULE_SMOOTHING)
        return StateBlocks(
            self.states, self.offsets, self.pairs, weights, floors(self.states, treebank.skeleton), scales
        )

    def split(self, treebank: BinarizedTreebank, random: np.random.Generator) -> Self:
        """State x of every symbol but the root becomes states 2x and 2x + 1."""
        skeleton, entries = treebank.skeleton, self.offsets[0]
        ways = np.where(np.arange(len(self.states)) == skeleton.root, 1, 2).astype(np.int32)
        states, rule, child_ways = self.states * ways, owners(self.offsets), child_states(ways, skeleton)
        copies = child_ways.prod(1)
        source = np.repeat(np.arange(len(rule)), copies[rule])
        copy, child_ways = np.arange(len(source)) - offsets_of(copies[rule])[source], child_ways[rule[source]]
        halves = np.column_stack(np.divmod(copy, child_ways[:, 1]))
        pairs = np.concatenate([self.pairs[:entries], self.pairs[entries + source] * child_ways + halves])
        offsets = entries + offsets_of(np.diff(self.offsets) * copies)
        result = replace(self, states=states, offsets=offsets, pairs=pairs.astype(np.uint8))

        values = zero_rows(len(pairs), row_width(states))
        random.random(dtype=np.float32, out=values)
        values *= 2 * NOISE
        values += 1 - NOISE
        live = np.arange(values.shape[1]) < states[self.symbols(treebank), None]
        doubled = np.repeat(self.values[:, : values.shape[1] // 2], 2, 1) * live
        values *= doubled[np.append(np.arange(entries), entries + source)]
        result = replace(result, values=values)
        result.absorb(treebank, values, 0)
        return result

    def merged(self, treebank: BinarizedTreebank, merge: Flags) -> Self:
        """States 2x and 2x + 1 of a symbol become one where `merge[symbol, x]`."""
        skeleton, entries, rule = treebank.skeleton, self.offsets[0], owners(self.offsets)
        survives = np.ones((len(self.states), self.values.shape[1]), bool)
        survives[:, 1::2] = ~merge
        renumbered = np.cumsum(survives, 1, dtype=np.int32) - 1
        states = renumbered[np.arange(len(self.states)), self.states - 1] + 1
        left = renumbered[skeleton.left[rule], self.pairs[entries:, 0]]
        right = renumbered[skeleton.right[rule], self.pairs[entries:, 1]]
        # Neighbouring rows then differ in both children, which lets the kernel overlap their work.
        row, example = distinct(rule, (left - right) % self.values.shape[1], left)
        values = _sum_by(self.values, np.append(np.arange(entries), entries + row), entries + len(example))
        pairs = np.concatenate([self.pairs[:entries], np.column_stack([left, right])[example]])
        offsets = entries + offsets_of(np.bincount(rule[example]))
        result = replace(self, states=states, offsets=offsets, pairs=pairs.astype(np.uint8))
        symbols, width = result.symbols(treebank), row_width(states)
        cells = np.arange(len(values))[:, None] * width + np.minimum(renumbered, width - 1)[symbols]
        narrower = zero_rows(len(values), width)
        narrower.reshape(-1)[:] = np.bincount(cells.ravel(), values.ravel(), narrower.size)
        return replace(result, values=narrower)

    def without_rare_rows(self) -> Self:
        entries, expected = self.offsets[0], self.values.sum(1)
        bar = np.minimum(np.maximum.reduceat(expected, self.offsets[:-1]) / 4, RARE_ROW)
        kept = np.append(np.ones(entries, bool), expected[entries:] >= bar[owners(self.offsets)])
        values = self.values.compress(kept, 0, out=zero_rows(kept.sum(), self.values.shape[1]))
        return replace(self, offsets=offsets_of(kept)[self.offsets], pairs=self.pairs[kept], values=values)

    def grammar(self, treebank: BinarizedTreebank) -> LatentGrammar:
        """Rounds the weights to bytes, and separates the choice of a unary rule from that of a binary one."""
        skeleton, lexicon, size = treebank.skeleton, treebank.lexicon, len(self.states)
        weights, owner = self.blocks(treebank).weights, scale_rows(self.offsets, skeleton, lexicon)
        unary = _sum_by(weights, owner, 2 * size)[size:]
        stays = (1 - FLOOR) * np.maximum(1 - unary, 0) + FLOOR * skeleton.layered[1][:, None]
        is_tag = np.arange(size)[:, None] < skeleton.tags
        wanted = np.concatenate([np.where(is_tag, 1, np.full_like(unary, 1 - FLOOR)), (1 - FLOOR) * unary])

        weights[: self.offsets[0]] /= 1024  # an entry's weights are ratios, and so may be above 1
        live = weights[np.arange(weights.shape[1]) < self.states[owner % size, None]]
        codes = latent_sums.pack(live)
        grammar = LatentGrammar(self.states, self.offsets, self.pairs, codes, np.ones_like(wanted), stays)
        mass = np.append(treebank.entry_mass, np.ones(len(owner) - self.offsets[0], np.float32))
        rounded = _sum_by(grammar.blocks(skeleton, lexicon).weights, owner, 2 * size, mass)
        return replace(grammar, scales=wanted * _inverse(rounded))


def _sum_by(rows: Singles, owner: Integers, size: int, mass: Singles | None = None) -> Singles:
    totals = zero_rows(size, rows.shape[1])
    mass = np.ones(len(rows), np.float32) if mass is None else mass
    latent_sums.add_rows(rows, owner.astype(np.int32, copy=False), mass, totals)
    return totals


def _inverse(values: Singles) -> Singles:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-30)
