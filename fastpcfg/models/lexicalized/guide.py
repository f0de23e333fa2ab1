"""The plain grammar whose posteriors say which categories the search tries on each span."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.kernels.inputs import Probes
from fastpcfg.models.lexicalized.lexicon import HeadLexicon, Readings
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.memory_limit import MemoryLimited
from fastpcfg.parsing.sentence import Sentence, Word


class Guide(MemoryLimited):
    """A markov model of trees that are binarized from the head outwards."""

    def __init__(self, model: GrammarModel, category: Ints, skeleton: HeadSkeleton) -> None:
        assert model.word_classes is not None
        self.model, self.category, self.skeleton = model, category, skeleton
        self.word_classes = model.word_classes

    @property
    def engine(self) -> Engine:
        return self.model.engine

    @property
    def token_limit(self) -> int:
        # The table of posteriors has a number for each span and category.
        widest_table = math.isqrt(self.chart_bytes // (8 * len(self.skeleton.label_of))) - 1
        return min(limits.LEXICALIZED_CHART_TOKENS, widest_table)

    @cached_property
    def decoder(self) -> Decoder:
        return self.model.decoder()

    @cached_property
    def _probes(self) -> Probes:
        return self.engine.expectations.symbol_probes(self.category, len(self.skeleton.label_of))

    def posteriors(self, sentence: Sentence) -> Floats | None:
        """Expected nodes by start, end and category. None without a tree, or if the sentence is too long."""
        if len(sentence.tokens) > self.token_limit:
            return None
        if sentence.is_plain():
            batch = self.engine.lexicon.batch([sentence])
        else:
            brackets = [*sentence.brackets, *sentence.require]
            batch = self.engine.lexicon.encode(
                Sentence(sentence.tokens, sentence.tags, brackets=brackets)
            ).batch
        totals, table, _ = self.engine.sums.expectations(batch, self._probes, by_span=True)
        return table if math.isfinite(totals[0]) else None

    def readings(self, sentence: Sentence, lexicon: HeadLexicon) -> Readings:
        """The guide's own lexicon settles what the caller's tags and alternatives allow."""
        if sentence.tags is None and dict not in map(type, sentence.tokens):
            return lexicon.readings(self.word_classes.terminal_ids(sentence.tokens))
        grammar = self.model.grammar
        found: dict[tuple[int, Word, int], tuple[int, int, float, Word]] = {}
        for position, entries in enumerate(self.engine.lexicon.entries(sentence)):
            for symbol, cost, _, word, rule in entries:
                tag, entry = int(self.category[symbol]), None
                if tag >= self.skeleton.tags:
                    raise FastpcfgError(f"{self.model.labels[symbol]!r} is not a tag of this model")
                if rule != NONE:
                    entry = lexicon.entry(~grammar.rhs[grammar.offsets[rule]], tag)
                    cost += math.log(grammar.weights[rule])
                found[position, word, tag] = (
                    position,
                    lexicon.spare(tag) if entry is None else entry,
                    -cost,
                    word,
                )
        return Readings.of(list(found.values()), len(sentence.tokens))

    def to_archive(self) -> Archive:
        archive = Archive({}, {"category": self.category})
        archive.put("model", self.model.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive, skeleton: HeadSkeleton) -> Self:
        model = GrammarModel.from_archive(archive.part("model"))
        grammar, lengths = model.grammar, np.diff(model.grammar.offsets)
        lexical = np.count_nonzero(grammar.rhs[grammar.offsets[:-1][lengths == 1]] < 0)
        is_binary = ((lengths == 1) | (lengths == 2)).all() and lexical == np.count_nonzero(grammar.rhs < 0)
        require(model.word_classes is not None and is_binary, "its guide is not a trained grammar")
        category = archive.indices("category", len(skeleton.label_of), len(model.labels))
        return cls(model, ints(category), skeleton)
