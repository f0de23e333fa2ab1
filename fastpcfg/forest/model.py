"""What the models that parse in a pruned forest share."""

from collections.abc import Sequence

from fastpcfg.forest.coarse import CoarsePass
from fastpcfg.forest.decoder import SUMS
from fastpcfg.parsing.answers import EVERYTHING, Answer
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Label, Sentence

# What a forest answers by itself.
FOREST_ANSWERS = EVERYTHING - {
    Answer.LATTICES,
    Answer.RULE_COUNTS,
    Answer.RULE_MARGINALS,
    Answer.WORD_POSTERIORS,
    Answer.SENTENCE_PROBABILITY,
    Answer.TREE_PROBABILITY,
    Answer.PREFIXES,
}


class PrunedModel(Model):
    answers = FOREST_ANSWERS
    coarse: CoarsePass

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_archive, (self.to_archive(),)

    @property
    def labels(self) -> list[Label]:
        """What each symbol prints as: the tags, the phrases, and None for what binarizing added."""
        return self.coarse.skeleton.labels

    def kbest(
        self, sentences: Sequence[Sentence], k: int, breadth: object = SUMS, **options: object
    ) -> list[list[Parse]]:
        """By default at the breadth of a chart."""
        return super().kbest(sentences, k, breadth=breadth, **options)
