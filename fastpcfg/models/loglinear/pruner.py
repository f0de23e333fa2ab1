"""Two linear classifiers, of tags and of spans, that close most of the chart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastpcfg.arrays import Ints, Singles, ints, owners, ranges
from fastpcfg.forest.scorer import TokenBatch
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector.layers import sum_rows
from fastpcfg.models.latent.network import features, padded
from fastpcfg.models.loglinear.surface import COLUMNS, Surface, Templates
from fastpcfg.models.loglinear.tables import put_table, read_table
from fastpcfg.parsing.archive import Archive

WIDTHS = 32
TAGGING = Templates(
    "tagging",
    """
    start[0].word start[0].class start[0].shape start[0].suffix1 start[0].suffix2 start[0].suffix3
    start[0].suffix4 start[0].prefix1 start[0].prefix3
    start[-1].common start[-1].suffix3 start[-1].shape start[-2].common
    start[1].common start[1].suffix3 start[1].shape start[2].common
    """,
)
BOUNDARY = Templates(
    "boundary",
    """
    start[-1].common start[0].common start[-2].common start[1].common start[-1].suffix4 start[0].suffix4
    start[-1].tag start[0].tag start[-1].rival&start[-1].tag start[0].rival&start[0].tag
    start[-1].tag&start[0].tag start[-2].tag&start[-1].tag start[0].tag&start[1].tag
    start[-1].shape&start[0].shape start[-3].tag start[2].tag
    """,
)


@dataclass(frozen=True)
class Pruner:
    """Each feature is a row of weights. A boundary's are for opening each phrase, then for closing it."""

    tags: Singles
    boundaries: Singles
    by_width: Singles

    def tag(self, surface: Surface, tags: int) -> Singles:
        """Each token's logits. Writes its likeliest tag to the surface, and the next if that is close."""
        logits = sum_rows(self.tags, surface.places(TAGGING, len(self.tags), None, surface.rows))
        rest, each = logits[:, :tags].copy(), np.arange(len(logits))
        best = rest.argmax(1)
        rest[each, best] -= 2
        surface.tokens[surface.rows, COLUMNS.index("tag")] = best
        surface.tokens[surface.rows, COLUMNS.index("rival")] = rest.argmax(1)
        return logits

    def boundary_places(self, surface: Surface) -> Ints:
        """The features before each token, and then those after each sentence."""
        rows = np.append(surface.rows, surface.firsts[:-1] + np.diff(surface.offsets))
        return surface.places(BOUNDARY, len(self.boundaries), None, rows)

    def span_terms(self, places: Ints, offsets: Ints) -> tuple[Singles, Ints]:
        """A table, and the three rows of it that add up to each cell's logits."""
        halves = sum_rows(self.boundaries, places).reshape(2 * len(places), -1)
        tokens, sentence = np.arange(offsets[-1]), owners(offsets)
        first, last = ranges(offsets[sentence], tokens + 1), tokens.repeat(tokens + 1 - offsets[sentence])
        after = np.where(tokens + 1 < offsets[sentence + 1], tokens + 1, len(tokens) + sentence)
        widths = len(halves) + np.minimum(last - first, WIDTHS - 1)
        return np.concatenate([halves, self.by_width]), ints(
            np.column_stack([2 * first, 2 * after[last] + 1, widths])
        )

    def to_archive(self) -> Archive:
        archive = Archive()
        for name, table in vars(self).items():
            put_table(archive, name, table)
        return archive

    @classmethod
    def from_archive(cls, archive: Archive, skeleton: Skeleton) -> Self:
        phrases = padded(len(skeleton.labels) - skeleton.tags)
        return cls(
            read_table(archive, "tags", padded(skeleton.tags)),
            read_table(archive, "boundaries", 2 * phrases),
            read_table(archive, "by_width", phrases, rows=WIDTHS),
        )


class SurfaceScorer:
    """The span scorer for one batch, which keeps that batch's `surface`."""

    surface: Surface

    def __init__(self, pruner: Pruner, tags: int) -> None:
        self.pruner, self.tags = pruner, tags

    def score(self, text: TokenBatch) -> tuple[Singles, Singles]:
        offsets = text.offsets
        self.surface = Surface.of(features(text.words, text.terminals, text.lexicon), offsets)
        tag_logits = self.pruner.tag(self.surface, self.tags)
        return tag_logits, sum_rows(
            *self.pruner.span_terms(self.pruner.boundary_places(self.surface), offsets)
        )
