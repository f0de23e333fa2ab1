"""A latent grammar as a language model, with every state written out as a symbol and nothing pruned."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from fastpcfg.arrays import Floats, Ints, Singles, ints, offsets_of, owners
from fastpcfg.exact.language_model import GrammarLanguageModel
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.kernels import inputs
from fastpcfg.models.latent.grammar import StateBlocks, child_states
from fastpcfg.parsing.surprisal_parts import Emitter, bits


class LatentLanguageModel(GrammarLanguageModel):
    """Any state of any tag can be any word, which is too many rules, so words are weighed as they come."""

    # Since any word can take any tag, no faint analysis is ever all that is left of a prefix.
    _trusted_nats = math.inf

    def __init__(
        self, skeleton: Skeleton, lexicon: TagLexicon, blocks: StateBlocks, chart_bytes: int
    ) -> None:
        super().__init__(plain_grammar(skeleton, blocks), lexicon.word_classes, chart_bytes)
        self._lexicon, self._weights = lexicon, blocks.weights
        self._tags = np.arange(skeleton.tags)
        # The states of the tags are the grammar's first symbols, and so its first leaves.
        self._tag, self._state = _states(blocks.states[: skeleton.tags])

    def _encode(self, terminals: Ints) -> tuple[inputs.Batch, float]:
        weights = self._emissions(terminals)
        position, leaf = weights.nonzero()
        table = inputs.LeafTable(
            ints(position.searchsorted(np.arange(len(terminals) + 1))),
            ints(leaf + self._engine.network.leaves.start),
            -np.log(weights[position, leaf]),
        )
        batch = inputs.Batch(table, ints(range(len(terminals))), ints([0, len(terminals)]))
        return batch, -np.log(weights.max(axis=1)).sum()

    def _emitted(self, leaves: Floats) -> Floats:
        return np.concatenate([part @ leaves[: len(self._tag)] for part in self._all_emissions()])

    @cached_property
    def _emitter(self) -> Emitter:
        return StateEmitter(
            self._tag, np.concatenate([part.astype(np.float32) for part in self._all_emissions()])
        )

    def _all_emissions(self) -> Iterator[Floats]:
        terminals = ints(range(len(self._lexicon.word_classes)))
        return map(self._emissions, np.array_split(terminals, 1 + len(terminals) // 256))

    def _emissions(self, terminals: Ints) -> Floats:
        """[terminal, state of a tag]: the probability of the one given the other."""
        rows, given_tag = self._lexicon.look_up(*np.broadcast_arrays(terminals[:, None], self._tags))
        return given_tag[:, self._tag] * self._weights[rows[:, self._tag], self._state]


class StateEmitter:
    """The states of one treebank tag count as that tag."""

    def __init__(self, tags: Ints, emissions: Singles) -> None:
        self.tags, self._emissions = tags, emissions
        self.totals: Floats = emissions.sum(0, dtype=float)

    def of(self, terminals: Sequence[int]) -> Floats:
        return self._emissions[ints(terminals)].astype(float)

    def entropy(self, leaves: Floats) -> Floats:
        return bits(leaves.astype(np.float32) @ self._emissions.T).sum(1, dtype=float)


def _states(counts: Ints) -> tuple[np.ndarray, np.ndarray]:
    """The symbol and the state of each, in order."""
    return (np.arange(counts.max()) < counts[:, None]).nonzero()  # type: ignore[return-value]


def plain_grammar(skeleton: Skeleton, blocks: StateBlocks) -> Grammar:
    """A grammar over one terminal, whose symbols come in three runs.

    The *lower* ones take a word or a binary rule, and the *upper* ones a unary rule or none. Each of
    these has the states, and then one for any state of each symbol, which a rule's floor leads to.
    The third run is pairs of upper symbols, so that all rules with the same children share a product.
    """
    symbol, state = _states(blocks.states)
    first, each = offsets_of(blocks.states), np.arange(len(symbol))
    any_state = len(symbol)
    upper = any_state + len(blocks.states)

    # Each rule's rows, and then a row for its floor.
    rule = ints(np.append(owners(blocks.offsets), np.arange(len(skeleton.left))))
    pairs, weights = blocks.pairs[blocks.offsets[0] :], blocks.weights[blocks.offsets[0] :]
    left, right = (
        np.append(first[child[rule[: len(pairs)]]] + pairs[:, side], any_state + child)
        for side, child in enumerate((skeleton.left, skeleton.right))
    )
    floors = blocks.floors * child_states(blocks.states, skeleton).prod(1)
    weights = np.concatenate((weights, floors[:, None].repeat(weights.shape[1], 1)))
    parent, binary = skeleton.parent[rule], skeleton.right[rule] >= 0
    distinct, pair = np.unique(left[binary].astype(np.int64) * upper + right[binary], return_inverse=True)
    child = left.copy()
    child[binary] = 2 * upper + pair
    row, column = ((weights > 0) & (np.arange(weights.shape[1]) < blocks.states[parent, None])).nonzero()

    share, tags = 1 / blocks.states[symbol], each[symbol < skeleton.tags]
    unary = [
        (first[parent[row]] + column + upper * ~binary[row], child[row], weights[row, column]),
        (upper + each, each, blocks.stays[symbol, state]),
        (any_state + symbol, each, share),
        (upper + any_state + symbol, upper + each, share),
        (tags, np.full(len(tags), ~0), np.ones(len(tags))),
    ]
    lhs, rhs, weight = map(np.concatenate, zip(*unary))
    return Grammar.from_arrays(
        range(2 * upper + len(distinct)),
        ["word"],
        upper + int(first[skeleton.root]),
        np.append(lhs, 2 * upper + np.arange(len(distinct))),
        np.append(np.arange(len(lhs)), len(lhs) + 2 * np.arange(len(distinct) + 1)),
        np.append(rhs, upper + np.column_stack(np.divmod(distinct, upper))),
        np.append(weight, np.ones(len(distinct))),
    )
