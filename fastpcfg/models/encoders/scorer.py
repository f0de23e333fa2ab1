"""The seam between an encoder and the forest: sentences and spans in, scores of labels and tags out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from fastpcfg.arrays import Ints, Singles, ints, offsets_of, owners, ranges
from fastpcfg.models.encoders.lessons import Inventory

Texts = Sequence[Sequence[object]]


class WordSpans(NamedTuple):
    """Each span's first and last word, numbered through a batch."""

    first: Ints
    last: Ints

    @classmethod
    def all_in(cls, lengths: Sequence[int]) -> Self:
        """Sentence by sentence, in the order of a chart's cells."""
        offsets = offsets_of(lengths)
        words, starts = np.arange(offsets[-1]), offsets[owners(offsets)]
        return cls(ints(ranges(starts, words + 1)), ints(np.repeat(words, words + 1 - starts)))


class EncoderScores(NamedTuple):
    labels: Singles  # [span, label], as log odds
    tags: Singles  # [word, tag], as log probabilities up to a constant for each word


class EncoderScorer(Protocol):
    inventory: Inventory

    def scores(self, sentences: Texts, spans: WordSpans) -> EncoderScores: ...
