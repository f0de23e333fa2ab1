"""A head-driven model after Charniak (1997) and Collins (1999)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

from fastpcfg.forest.model import FOREST_ANSWERS
from fastpcfg.models.lexicalized.decoder import HeadDecoder, HeadOptions
from fastpcfg.models.lexicalized.distributions import OUTCOMES, Distribution
from fastpcfg.models.lexicalized.event_tables import EventTable
from fastpcfg.models.lexicalized.guide import Guide
from fastpcfg.models.lexicalized.lexicon import HeadLexicon
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton
from fastpcfg.parsing.answers import Answer
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.options import Options
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree


class LexicalizedModel(Model):
    """A parse's `logprob` is that of its tree, with the heads that the model's head table gives it."""

    kind = "lexicalized"
    answers = FOREST_ANSWERS | {Answer.SENTENCE_PROBABILITY, Answer.TREE_PROBABILITY}
    searches: Mapping[str, type[Options]] = {"coarse-to-fine": HeadOptions}

    def __init__(
        self, heads: HeadRules, guide: Guide, lexicon: HeadLexicon, distributions: Sequence[Distribution]
    ) -> None:
        self.heads, self.guide, self.lexicon, self.distributions = heads, guide, lexicon, distributions
        self.skeleton = guide.skeleton

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_archive, (self.to_archive(),)

    @cached_property
    def tables(self) -> list[EventTable]:
        return [distribution.table() for distribution in self.distributions]

    def _decoder(self, options: Options) -> HeadDecoder:
        assert isinstance(options, HeadOptions)
        return HeadDecoder(self.heads, self.guide, self.lexicon, self.tables, self.abilities, options)

    def _tree_logprob(self, tree: Tree) -> float:
        return self._decoder(HeadOptions()).tree_logprob(tree, Sentence(tree.leaves()))

    def to_archive(self) -> Archive:
        archive = Archive({"heads": self.heads.text})
        for name in "skeleton", "guide", "lexicon":
            archive.put(name, getattr(self, name).to_archive())
        for outcome, distribution in zip(OUTCOMES, self.distributions):
            archive.put(outcome.name, distribution.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        skeleton = HeadSkeleton.from_archive(archive.part("skeleton"))
        guide = Guide.from_archive(archive.part("guide"), skeleton)
        lexicon = HeadLexicon.from_archive(archive.part("lexicon"), len(guide.word_classes), skeleton.tags)
        distributions = [Distribution.from_archive(archive.part(field.name), field) for field in OUTCOMES]
        return cls(HeadRules(archive.value("heads", str)), guide, lexicon, distributions)
