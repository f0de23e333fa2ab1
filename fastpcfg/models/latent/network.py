"""A small convolutional network that reads a sentence, tags its words and weighs its spans.

It closes nearly all of the chart before any grammar runs, and it knows what no context-free rule can:
the words around a span, and how an unknown word is spelled.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Ints, Singles
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.scorer import TokenBatch
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector import layers as kernel
from fastpcfg.models.latent.spelling_features import spelling_features
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.sentence import Word

# How far each layer looks to either side.
REACHES = (1, 1, 2, 4, 8)
BUCKETS = 1 << 13


def features(tokens: Sequence[Word], terminals: Ints, lexicon: TagLexicon) -> Ints:
    """Each token's rows of the embedding table: its terminal, its class, and hashes of its spelling."""
    words, size = lexicon.word_classes.words, len(lexicon.word_classes)
    known = len(words)
    forms = [words[at] if at < known else str(token) for at, token in zip(terminals.tolist(), tokens)]
    return np.column_stack(
        [terminals, lexicon.class_of[terminals] + known, spelling_features(forms, BUCKETS) + size]
    )


def windows(offsets: Ints) -> list[Ints]:
    """For each layer, the rows that each token reads. One past the last stands for none."""
    lengths, here = np.diff(offsets), np.arange(offsets[-1], dtype=np.int32)
    first, stop = np.repeat(offsets[:-1], lengths)[:, None], np.repeat(offsets[1:], lengths)[:, None]
    rows = [here[:, None] + np.array([-reach, 0, reach], np.int32) for reach in REACHES]
    return [np.where((first <= row) & (row < stop), row, offsets[-1]) for row in rows]


def padded(size: int) -> int:
    """A number of columns that the kernel can multiply by."""
    return -(-size // 32) * 32


@dataclass(frozen=True)
class SpanNetwork:
    """`head` turns a token's vector into its parts as a span's first and last word, and its tag logits."""

    embeddings: Singles
    layers: Singles
    layer_biases: Singles
    head: Singles
    head_bias: Singles
    by_width: Singles
    span_weights: Singles
    span_bias: Singles

    def encode(
        self, vectors: Singles, rows: list[Ints], record: Callable[[Singles, Singles], None] | None = None
    ) -> Singles:
        """Adds context to the tokens' embeddings. Training may `record` each layer's input and output."""
        state = np.concatenate([vectors, np.zeros_like(vectors[:1])])
        for weights, bias, window in zip(self.layers, self.layer_biases, rows):
            seen = state.take(window, 0).reshape(len(vectors), -1)
            change = kernel.multiply(seen, weights, bias)
            np.maximum(change, 0, out=change)
            if record:
                record(seen, change)
            state[:-1] += change
        return state[:-1]

    def embedded(self, ids: Ints) -> Singles:
        return kernel.sum_rows(self.embeddings, ids)

    def score(self, text: TokenBatch) -> tuple[Singles, Singles]:
        return self.logits(features(text.words, text.terminals, text.lexicon), text.offsets)

    def logits(self, ids: Ints, offsets: Ints) -> tuple[Singles, Singles]:
        """[token, tag] before a softmax, and [span, phrase symbol] as log odds, both with spare columns."""
        context = self.encode(self.embedded(ids), windows(offsets))
        head = kernel.multiply(context, self.head, self.head_bias)
        spans = kernel.span_logits(head, self.by_width, self.span_weights, self.span_bias, offsets)
        return head[:, 2 * len(self.span_weights) :], spans

    def to_archive(self) -> Archive:
        """Rounds the embeddings to a byte each."""
        step = 2.0 ** math.ceil(math.log2(float(np.abs(self.embeddings).max(initial=1e-3)) / 127))
        codes = np.rint(self.embeddings / step).astype(np.int8)
        return Archive({"step": step}, {**vars(self), "embeddings": codes})


@dataclass(frozen=True)
class RoundedNetwork(SpanNetwork):
    """As it is saved. Its embeddings stay bytes, each worth `step`, in a quarter of the memory."""

    embeddings: NDArray[np.int8]  # type: ignore[assignment]
    step: float

    def embedded(self, ids: Ints) -> Singles:
        return kernel.sum_byte_rows(self.embeddings, ids, self.step)

    def to_archive(self) -> Archive:
        arrays = {field.name: getattr(self, field.name) for field in fields(SpanNetwork)}
        return Archive({"step": self.step}, arrays)

    @classmethod
    def from_archive(cls, archive: Archive, skeleton: Skeleton, lexicon: TagLexicon) -> Self:
        codes = archive.array("embeddings", np.int8, len(lexicon.word_classes) + BUCKETS, None)
        by_width, step = archive.array("by_width", np.float32, None, None), archive.value("step", float)
        size, hidden, phrases = (
            codes.shape[1],
            by_width.shape[1],
            padded(len(skeleton.labels) - skeleton.tags),
        )
        require(size and by_width.size and size % 32 == hidden % 32 == 0, "its network has the wrong shape")
        require(0 < step < 1e3, "its embeddings are out of range")
        outputs = 2 * hidden + padded(skeleton.tags)
        return cls(
            codes,
            archive.array("layers", np.float32, len(REACHES), 3 * size, size),
            archive.array("layer_biases", np.float32, len(REACHES), size),
            archive.array("head", np.float32, size, outputs),
            archive.array("head_bias", np.float32, outputs),
            by_width,
            archive.array("span_weights", np.float32, hidden, phrases),
            archive.array("span_bias", np.float32, phrases),
            step,
        )
