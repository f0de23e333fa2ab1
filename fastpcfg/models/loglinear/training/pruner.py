"""Training the pruner's tagger and span classifier by AdaGrad."""

from collections.abc import Iterator

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Integers, Ints, offsets_of, owners, ranges
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector.layers import descend_rows, spread_rows, sum_rows
from fastpcfg.models.latent.network import padded
from fastpcfg.models.latent.training.network import Examples, tag_gradient
from fastpcfg.models.loglinear.pruner import TAGGING, WIDTHS, Pruner
from fastpcfg.models.loglinear.surface import Surface

BATCH_SENTENCES = 16
TAG_RATE = 0.05
SPAN_RATE = 0.03
WIDTH_RATE = 0.3
TAG_PASSES = 3
SPAN_PASSES = 2
# A small treebank gets more passes.
LEAST_STEPS = 60


def table_size(wanted: int, most_bits: int) -> int:
    return 1 << min(wanted.bit_length(), most_bits)


def train_pruner(
    examples: Examples, skeleton: Skeleton, sentences: Integers, random: np.random.Generator
) -> Pruner:
    size, phrases = len(examples.tags), padded(len(skeleton.labels) - skeleton.tags)
    pruner = Pruner(
        np.zeros((table_size(size, 15), padded(skeleton.tags)), np.float32),
        np.zeros((table_size(size, 14), 2 * phrases), np.float32),
        np.full((WIDTHS, phrases), -5, np.float32),
    )
    squares = {name: np.full(len(table), 1e-2, np.float32) for name, table in vars(pruner).items()}
    for _, surface, tokens in _batches(examples, sentences, TAG_PASSES, random):
        places = surface.places(TAGGING, len(pruner.tags), None, surface.rows)
        slopes = tag_gradient(sum_rows(pruner.tags, places), examples.tags[tokens])
        descend_rows(pruner.tags, squares["tags"], places, slopes, TAG_RATE)
    widths = np.arange(WIDTHS, dtype=np.int32)[:, None]
    short = sentences[np.diff(examples.offsets)[sentences] <= limits.LATENT_CHART_TOKENS]
    for batch, surface, _ in _batches(examples, short, SPAN_PASSES, random):
        pruner.tag(surface, skeleton.tags)
        places = pruner.boundary_places(surface)
        table, rows = pruner.span_terms(places, surface.offsets)
        slopes = sum_rows(table, rows)
        np.exp(np.clip(slopes, -30, 30, out=slopes), out=slopes)
        slopes /= slopes + 1
        slopes[_gold_cells(examples, batch, surface.offsets)] -= 1
        gradient = spread_rows(slopes, rows, len(table))
        descend_rows(
            pruner.boundaries,
            squares["boundaries"],
            places,
            gradient[:-WIDTHS].reshape(len(places), -1),
            SPAN_RATE,
        )
        descend_rows(pruner.by_width, squares["by_width"], widths, gradient[-WIDTHS:], WIDTH_RATE)
    return pruner


def _batches(
    examples: Examples, sentences: Integers, passes: int, random: np.random.Generator
) -> Iterator[tuple[Integers, Surface, Integers]]:
    """Some sentences, their surface with rare words hidden at random, and their tokens."""
    steps = -(-len(sentences) // BATCH_SENTENCES)
    for _ in range(max(passes, LEAST_STEPS // steps) if steps else 0):
        for batch in np.array_split(random.permutation(sentences), steps):
            starts, stops = examples.offsets[batch], examples.offsets[batch + 1]
            tokens = ranges(starts, stops)
            ids, hidden = examples.ids[tokens], random.random(len(tokens)) < examples.hiding[tokens]
            ids[hidden, 0] = ids[hidden, 1]
            yield batch, Surface.of(ids, offsets_of(stops - starts)), tokens


def _gold_cells(examples: Examples, batch: Integers, offsets: Ints) -> tuple[Integers, Integers]:
    """The cell and the column of each phrase."""
    starts = examples.offsets[batch]
    firsts, stops = examples.phrases[:, 0].searchsorted(np.stack([starts, examples.offsets[batch + 1]]))
    first, last, symbol = examples.phrases[ranges(firsts, stops)].T
    sentence, lengths = owners(offsets_of(stops - firsts)), np.diff(offsets)
    first, last = first - starts[sentence], last - starts[sentence]
    return offsets_of(lengths * (lengths + 1) // 2)[sentence] + last * (last + 1) // 2 + first, symbol
