"""A span network on a BERT encoder, with 8-bit weights and without PyTorch."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Ints, Singles, group_starts, offsets_of, owners
from fastpcfg.kernels.vector import encoder as kernel
from fastpcfg.models.encoders.lessons import Inventory
from fastpcfg.models.encoders.pieces import CASES, MIN_WINDOW, PieceBatch, PieceReader
from fastpcfg.models.encoders.scorer import EncoderScores, Texts, WordSpans
from fastpcfg.models.encoders.word_pieces import WordPieces
from fastpcfg.parsing.archive import Archive, require

# The kernel takes weights up to this size, and outputs in multiples of this.
MAX_WEIGHT = 64
OUTPUT_BLOCK = 64
# The pieces, and the spans, that pass through the layers together and stay in the processor's cache.
BLOCK_PIECES = 128
BLOCK_SPANS = 512


class Dense:
    """A linear layer. The arrays are those of the kernel's `ByteProduct`, whose outputs include padding."""

    def __init__(self, archive: Archive, inputs: int, outputs: int) -> None:
        padded = outputs + -outputs % OUTPUT_BLOCK
        require(inputs > 0 and inputs % 16 == 0 and outputs > 0, "a layer has the wrong width")
        weights = archive.array("weights", np.int8, padded // 16, inputs // 4, 16, 4)
        require(-MAX_WEIGHT <= weights.min() <= weights.max() <= MAX_WEIGHT, "a weight is out of range")
        self.outputs = outputs
        self.product = kernel.ByteProduct(
            weights,
            archive.array("balance", np.float32, inputs),
            archive.array("scales", np.float32, padded),
            archive.array("bias", np.float32, padded),
        )

    def __call__(self, rows: Singles) -> Singles:
        return np.ascontiguousarray(self.product(rows)[:, : self.outputs])


def _norm(archive: Archive, size: int) -> "kernel.LayerNorm":
    gain, bias = (archive.array(name, np.float32, size) for name in ("gain", "bias"))
    epsilon = archive.value("epsilon", float)
    require(epsilon > 0, "a layer norm would divide by zero")
    return kernel.LayerNorm(gain, bias, epsilon)


def _layer(archive: Archive, size: int) -> "kernel.ByteLayer":
    heads, inner = archive.value("heads", int), archive.value("inner", int)
    require(heads > 0 and size % (16 * heads) == 0, "its attention has the wrong width")
    return kernel.ByteLayer(
        heads,
        Dense(archive.part("project"), size, 3 * size).product,
        Dense(archive.part("merge"), size, size).product,
        _norm(archive.part("first"), size),
        Dense(archive.part("widen"), size, inner).product,
        Dense(archive.part("narrow"), inner, size).product,
        _norm(archive.part("second"), size),
    )


class Embeddings(NamedTuple):
    """A byte of `codes` stands for its row of `levels`, of one value or two, times the piece's scale."""

    codes: NDArray[np.uint8]
    levels: Singles
    scales: Singles

    def of(self, pieces: Ints) -> Singles:
        return self.levels.take(self.codes[pieces], 0).reshape(len(pieces), -1) * self.scales[pieces, None]


class ByteEncoder:
    """It computes what `EncoderNetwork` does. `quantizing` writes its archive."""

    def __init__(self, archive: Archive, reader: PieceReader) -> None:
        self.archive, self.reader = archive, reader
        self.inventory = Inventory.from_archive(archive.part("inventory"))
        self.cases = archive.array("cases", np.float32, CASES, None)
        size = self.cases.shape[1]
        self.positions = archive.array("positions", np.float32, reader.window, size)
        codes, levels = (
            archive.array("codes", np.uint8, None, None),
            archive.array("levels", np.float32, 256, None),
        )
        require(
            size % 32 == 0 and codes.shape[1] * levels.shape[1] == size, "its embeddings have the wrong width"
        )
        self.embeddings = Embeddings(codes, levels, archive.array("scales", np.float32, len(codes)))
        self.norm = _norm(archive.part("norm"), size)
        self.layers = [
            _layer(archive.part(f"layer {at}"), size) for at in range(archive.value("layers", int))
        ]
        require(self.layers, "its encoder has no layers")
        self.ends = Dense(archive.part("ends"), size, 2 * size)
        self.widths = archive.array("widths", np.float32, None, size // 2)
        require(len(self.widths), "it has no widths of spans")
        self.span_norm = _norm(archive.part("span norm"), size // 2)
        self.labels = Dense(archive.part("labels"), size // 2, len(self.inventory.labels))
        self.tags = Dense(archive.part("tags"), size, len(self.inventory.tags))

    def scores(self, sentences: Texts, spans: WordSpans) -> EncoderScores:
        words = np.concatenate([self._encode(block) for block in _blocks(self.reader.read(sentences))])
        before, first, last, after = np.split(self.ends(words), 4, 1)
        breaks = offsets_of([len(sentence) for sentence in sentences])[1:-1]
        before[breaks - 1] = after[breaks] = 0
        first[1:] += before[:-1]
        last[:-1] += after[1:]
        labels = np.empty((len(spans.first), self.labels.outputs), np.float32)
        for at in range(0, len(labels), BLOCK_SPANS):
            firsts, lasts = spans.first[at : at + BLOCK_SPANS], spans.last[at : at + BLOCK_SPANS]
            hidden = first[firsts]
            hidden += last[lasts]
            hidden += self.widths.take(lasts - firsts, 0, mode="clip")
            labels[at : at + BLOCK_SPANS] = self.labels(self.span_norm(hidden, activate=True))
        return EncoderScores(labels, self.tags(words))

    def _encode(self, reading: PieceBatch) -> Singles:
        offsets = reading.window_offsets
        state = self.embeddings.of(reading.pieces)
        state += self.positions[np.arange(offsets[-1]) - offsets[owners(offsets)]]
        state += self.cases[reading.cases]
        state = self.norm(state)
        for layer in self.layers:
            state = layer(state, offsets, reading.last_pieces if layer is self.layers[-1] else None)
        return state

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        vocabulary = WordPieces.from_archive(archive.part("vocabulary"))
        opening, closing = (archive.indices(name, len(vocabulary.pieces)) for name in ("opening", "closing"))
        window = len(archive.array("positions", np.float32, None, None))
        require(window - len(opening) - len(closing) >= MIN_WINDOW, "its window is too short")
        self = cls(archive, PieceReader(vocabulary, opening.tolist(), closing.tolist(), window))
        require(
            len(self.embeddings.codes) == len(vocabulary.pieces), "its vocabulary does not fit its encoder"
        )
        return self


def _blocks(reading: PieceBatch) -> Iterator[PieceBatch]:
    """Whole windows, about `BLOCK_PIECES` pieces at a time."""
    for first, stop in pairwise(group_starts(reading.window_offsets[:-1] // BLOCK_PIECES).tolist()):
        offsets = reading.window_offsets[first : stop + 1]
        pieces, words = (
            slice(offsets[0], offsets[-1]),
            slice(*reading.last_pieces.searchsorted(offsets[[0, -1]])),
        )
        yield PieceBatch(
            reading.pieces[pieces],
            reading.cases[pieces],
            offsets - offsets[0],
            reading.last_pieces[words] - offsets[0],
        )
