"""Training the network that tags words and weighs spans."""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Integers, Ints, Singles, offsets_of, owners, ranges
from fastpcfg.forest.hypergraph import WORD
from fastpcfg.kernels.vector import layers as kernel
from fastpcfg.models.latent.network import BUCKETS, REACHES, SpanNetwork, features, padded, windows
from fastpcfg.training.binarized_treebank import BinarizedTreebank
from fastpcfg.training.counting import join
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.privacy import masked

SIZE = 96
HIDDEN = 96
WIDTHS = 24
BATCH_TOKENS = 512
RATE = 5e-3
WARM_UP = 0.03
EMBEDDING_RATE = 0.04
DROPOUT = 0.15
LAYER_DROPOUT = 0.1
DECAY = 0.05
# A word seen n times is hidden behind its class with probability HIDE / (HIDE + n).
HIDE = 1.5
# Of the spans of width w that are no constituent, about the share (SAMPLED / w) is learned from.
SAMPLED = 2.0

_DENSE = [field.name for field in fields(SpanNetwork)][1:]


@dataclass(frozen=True)
class Examples:
    """All the sentences' tokens, and each phrase's first token, last token and symbol, in preorder."""

    offsets: Ints
    ids: Ints
    tags: Ints
    hiding: Singles
    phrases: Ints

    @classmethod
    def from_treebank(cls, flat: FlatTreebank, treebank: BinarizedTreebank) -> Self:
        forest, skeleton, lexicon = treebank.forest, treebank.skeleton, treebank.lexicon
        offsets = np.append(flat.start[flat.roots], flat.end[-1])
        words = list(map(masked, flat.words))
        tokens = [words[word] for word in flat.word[flat.preterminals].tolist()]
        bounds, terminal_ids = offsets.tolist(), lexicon.word_classes.terminal_ids
        terminals = np.concatenate([terminal_ids(tokens[a:b]) for a, b in pairwise(bounds)], dtype=np.int32)
        nodes, links = join(forest.rule, owners(skeleton.chain_offsets))
        return cls(
            offsets,
            features(tokens, terminals, lexicon),
            forest.symbol[forest.rule == WORD],
            (HIDE / (HIDE + np.bincount(terminals)[terminals])).astype(np.float32),
            np.column_stack(
                [forest.start[nodes], forest.end[nodes] - 1, skeleton.chains[links] - skeleton.tags]
            ),
        )


def initial_state(treebank: BinarizedTreebank, random: np.random.Generator) -> dict[str, Singles]:
    """The network's weights by name, and the optimizers' sums."""
    skeleton = treebank.skeleton
    rows, phrases = len(treebank.lexicon.word_classes) + BUCKETS, padded(len(skeleton.labels) - skeleton.tags)
    outputs = 2 * HIDDEN + padded(skeleton.tags)

    def normal(scale: float, *shape: int) -> Singles:
        return random.standard_normal(shape, np.float32) * np.float32(scale)

    network = SpanNetwork(
        np.zeros((rows, SIZE), np.float32),
        normal(0.5 * (3 * SIZE) ** -0.5, len(REACHES), 3 * SIZE, SIZE),
        np.zeros((len(REACHES), SIZE), np.float32),
        normal(SIZE**-0.5, SIZE, outputs),
        np.zeros(outputs, np.float32),
        normal(0.1, WIDTHS, HIDDEN),
        normal(0.5 * HIDDEN**-0.5, HIDDEN, phrases),
        np.full(phrases, -6, np.float32),
    )
    state = {**vars(network), "squares": np.full(rows, 1e-4, np.float32)}
    for name in _DENSE:
        state[f"{name} moments"] = np.zeros((2, *state[name].shape), np.float32)
    return state


def network_of(state: dict[str, Singles]) -> SpanNetwork:
    return SpanNetwork(*(state[field.name] for field in fields(SpanNetwork)))


class Trainer:
    """Adam on the dense weights and AdaGrad on the embeddings, with a rate that falls to zero."""

    def __init__(self, examples: Examples, state: dict[str, Singles], random: np.random.Generator) -> None:
        self.examples, self.random = examples, random
        self.state = {name: _aligned_copy(array) for name, array in state.items()}
        self.network = network_of(self.state)
        # Drawing a fresh mask would cost more than the layer that it is for.
        size = 2 * (BATCH_TOKENS + 2 * limits.LATENT_CHART_TOKENS) * SIZE
        self.masks: dict[float, Singles] = {
            rate: (random.random(size) >= rate).astype(np.float32) / np.float32(1 - rate)
            for rate in (DROPOUT, LAYER_DROPOUT)
        }

    def run(self, passes: range, all_passes: int) -> dict[str, Singles]:
        lengths = np.diff(self.examples.offsets)
        # Spans grow with the square of the length, and no longer sentence is ever read whole.
        short = np.flatnonzero(lengths <= limits.LATENT_CHART_TOKENS)
        for number in passes if len(short) else ():
            order = self.random.permutation(short)
            batches = np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order]) // BATCH_TOKENS)) + 1)
            for step, sentences in enumerate(batches, number * len(batches)):
                done = (step + 0.5) / (all_passes * len(batches))
                pace = min(done / WARM_UP, 1) * (1 - done)
                self.learn(sentences, pace, step + 1)
        return self.state

    def mask(self, rate: float, like: Singles) -> Singles:
        start = self.random.integers(len(self.masks[rate]) - like.size)
        return self.masks[rate][start : start + like.size].reshape(like.shape)

    def learn(self, sentences: Integers, pace: float, step: int) -> None:
        examples, network = self.examples, self.network
        starts, stops = examples.offsets[sentences], examples.offsets[sentences + 1]
        tokens, offsets = ranges(starts, stops), offsets_of(stops - starts)
        ids, rows = examples.ids[tokens], windows(offsets)
        hidden = self.random.random(len(ids)) < examples.hiding[tokens]
        ids[hidden, 0] = ids[hidden, 1]

        tape: list[tuple[Singles, Singles]] = []

        def record(seen: Singles, change: Singles) -> None:
            slope = self.mask(LAYER_DROPOUT, change) * (change > 0)
            change *= slope
            tape.append((seen, slope))

        vectors = kernel.sum_rows(network.embeddings, ids)
        dropped = self.mask(DROPOUT, vectors)
        context = network.encode(vectors * dropped, rows, record)
        head = kernel.multiply(context, network.head, network.head_bias)

        gradients: dict[str, Singles] = {}
        firsts, lasts = np.searchsorted(examples.phrases[:, 0], np.stack([starts, stops]).astype(np.int32))
        phrases = examples.phrases[ranges(firsts, lasts)]
        phrases[:, :2] += np.repeat(offsets[:-1] - starts, lasts - firsts)[:, None]
        by_spans = self.span_gradient(head, offsets, phrases, gradients)
        slope = np.concatenate([*by_spans, tag_gradient(head[:, 2 * HIDDEN :], examples.tags[tokens])], 1)
        gradients["head"], gradients["head_bias"] = kernel.multiply(context.T, slope), slope.sum(0)
        slope = kernel.multiply(slope, network.head.T.copy())

        gradients["layers"] = np.empty_like(network.layers)
        gradients["layer_biases"] = np.empty_like(network.layer_biases)
        for layer in reversed(range(len(REACHES))):
            seen, local = tape[layer]
            local *= slope
            gradients["layers"][layer], gradients["layer_biases"][layer] = (
                kernel.multiply(seen.T, local),
                local.sum(0),
            )
            back = kernel.multiply(local, network.layers[layer].T.copy()).reshape(-1, SIZE)
            slope += kernel.spread_rows(back, rows[layer].reshape(-1, 1), len(slope) + 1)[:-1]
        kernel.descend_rows(network.embeddings, self.state["squares"], ids, slope * dropped, EMBEDDING_RATE)
        for name, gradient in gradients.items():
            self.descend(name, gradient, RATE * pace, step)

    def span_gradient(
        self, head: Singles, offsets: Ints, phrases: Ints, gradients: dict[str, Singles]
    ) -> list[Singles]:
        """Fills in the span layers' gradients, and returns those of the first and the last tokens."""
        network, size = self.network, len(head)
        here = np.arange(size)
        stops = np.repeat(offsets[1:], np.diff(offsets))
        first, last, places = np.repeat(here, stops - here), ranges(here, stops), offsets_of(stops - here)
        gold = places[phrases[:, 0]] + phrases[:, 1] - phrases[:, 0]
        chance = np.minimum(SAMPLED / (last - first + 1), 1).astype(np.float32)
        chance[gold] = 1
        sampled = self.random.random(len(chance), np.float32) < chance
        first, last = first[sampled], last[sampled]
        table = np.concatenate([head[:, :HIDDEN], head[:, HIDDEN : 2 * HIDDEN], network.by_width])
        rows = np.column_stack([first, size + last, 2 * size + np.minimum(last - first, WIDTHS - 1)]).astype(
            np.int32
        )
        hidden = kernel.sum_rows(table, rows)
        np.maximum(hidden, 0, out=hidden)

        slope = kernel.multiply(hidden, network.span_weights, network.span_bias)
        np.exp(np.clip(slope, -30, 30, out=slope), out=slope)
        slope /= slope + 1
        slope[offsets_of(sampled)[gold], phrases[:, 2]] -= 1
        slope /= chance[sampled, None]
        gradients["span_weights"], gradients["span_bias"] = kernel.multiply(hidden.T, slope), slope.sum(0)
        slope = kernel.multiply(slope, network.span_weights.T.copy())
        slope *= hidden > 0
        *ends, gradients["by_width"] = np.split(kernel.spread_rows(slope, rows, len(table)), [size, 2 * size])
        return ends

    def descend(self, name: str, gradient: Singles, rate: float, step: int) -> None:
        weights, (mean, square) = self.state[name], self.state[f"{name} moments"]
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        if weights.ndim > 1:
            weights *= 1 - rate * DECAY
        weights -= rate * (1 - 0.99**step) ** 0.5 * mean / (np.sqrt(square) + 1e-4)


def tag_gradient(logits: Singles, tags: Ints) -> Singles:
    slope = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -30))
    slope /= slope.sum(1, keepdims=True)
    slope[np.arange(len(tags)), tags] -= 1
    return slope


def _aligned_copy(array: Singles) -> Singles:
    copy = kernel.aligned_empty(1, array.size).reshape(array.shape)
    copy[:] = array
    return copy
