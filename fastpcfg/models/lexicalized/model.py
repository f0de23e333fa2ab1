"""A head-driven model after Charniak (1997) and Collins (1999)."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self

from fastpcfg.models.lexicalized.derivations import HeadedDerivations
from fastpcfg.models.lexicalized.distributions import OUTCOMES, Distribution
from fastpcfg.models.lexicalized.event_tables import EventTable
from fastpcfg.models.lexicalized.forests import pruned_forest, tree_forest
from fastpcfg.models.lexicalized.guide import Guide
from fastpcfg.models.lexicalized.head_search import HeadSearch
from fastpcfg.models.lexicalized.lexicon import HeadLexicon, Readings
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.model import Model, Search, check_breadth, check_search_options
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.parsing.chart import Chart

# The nats by which an item may fall short of its node's best, at a breadth of 1.
BEAM = 3.0
# Each failure multiplies the forest's breadth by the next of these.
WIDENING = (1.0, 1.3, 1.7, 2.2)
# A search that builds more ways than this is given up.
MAX_STEPS = 5_000_000
# If no good derivation has the head table's heads, the trees of this many are scored with those.
RESCORED = 20


class LexicalizedModel(Model):
    """A parse's `logprob` is that of its tree, with the heads that the model's head table gives it."""

    kind = "lexicalized"
    searches = ("coarse-to-fine",)

    def __init__(
        self, heads: HeadRules, guide: Guide, lexicon: HeadLexicon, distributions: Sequence[Distribution]
    ) -> None:
        self.heads, self.guide, self.lexicon, self.distributions = heads, guide, lexicon, distributions
        self.skeleton = guide.skeleton

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_archive, (self.to_archive(),)

    @cached_property
    def tables(self) -> list[EventTable]:
        return [distribution.table() for distribution in self.distributions]

    def kernel(self, tokens: int) -> HeadSearch:
        """For one thread, and about this many tokens."""
        return HeadSearch(self.skeleton, self.lexicon, self.tables, min(8 + tokens.bit_length(), 15))

    def search(self, name: str, **options: Any) -> Search:
        check_search_options(name, options, ["breadth"])
        check_breadth(breadth := options.get("breadth", 1.0))

        def search(sentences: Sequence[Sentence]) -> list[Parse]:
            kernel = self.kernel(sum(len(sentence.tokens) for sentence in sentences))
            return [next(self.parses(each, self.derive(each, kernel, breadth))) for each in sentences]

        return search

    def derive(self, sentence: Sentence, kernel: HeadSearch, breadth: float) -> HeadedDerivations | None:
        """Widens the search until it finds something, or grows too large."""
        posteriors = self.guide.posteriors(sentence)
        if posteriors is None:
            return None
        readings = self.guide.readings(sentence, self.lexicon)
        for step in dict.fromkeys(breadth * factor for factor in WIDENING):
            if forest := pruned_forest(self.skeleton, sentence, posteriors, step):
                found = kernel.run(forest, readings, BEAM * breadth, MAX_STEPS)
                if found is None:
                    break
                if len(found[0]):
                    return HeadedDerivations(self.skeleton, sentence.tokens, readings, *found)
        return None

    def parses(self, sentence: Sentence, derivations: HeadedDerivations | None) -> Iterator[Parse]:
        """At least one, best first. Without derivations it is the guide's: a tree, or why none fits."""
        for parse in self._unspelled(sentence, derivations):
            yield self.guide.model.with_spelling(parse, sentence)

    def _unspelled(self, sentence: Sentence, derivations: HeadedDerivations | None) -> Iterator[Parse]:
        if derivations is None:
            others = self.guide.model.search("exact")([sentence])
        else:
            parses = derivations.parses(self.heads)
            if best := next(parses, None):
                return chain([best], parses)
            others = list({parse.tree: parse for parse, _ in islice(derivations.ranked(), RESCORED)}.values())
        readings = self.guide.readings(sentence, self.lexicon)
        for parse in others:
            if parse.tree is not None:
                parse.logprob = self._logprob(parse.tree, _chosen(readings, parse.tokens))
        return iter(sorted(others, key=lambda parse: -parse.logprob))

    def _logprob(self, tree: Tree, readings: Readings) -> float:
        forest = tree_forest(self.skeleton, self.heads, tree)
        found = forest and self.kernel(1).run(forest, readings, math.inf, 1 << 62)
        # Each item has one way, and all are used.
        return math.fsum(found[2]) if found and len(found[0]) else -math.inf

    def tree_logprob(self, tree: Tree) -> float:
        words = tree.leaves()
        readings = self.lexicon.readings(self.guide.word_classes.terminal_ids(words))
        spelled = self.guide.word_classes.spelling_logprob(words)
        return self._logprob(tree, readings) + spelled if words else -math.inf

    def chart(self, sentence: Sentence) -> "Chart":
        from fastpcfg.models.lexicalized.chart import LexicalizedChart

        return LexicalizedChart(self, sentence)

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


def _chosen(readings: Readings, tokens: Sequence[Any]) -> Readings:
    """Those that read each position as its token."""
    if readings.words is None:
        return readings
    rows = zip(readings.position.tolist(), readings.entry.tolist(), readings.weight.tolist(), readings.words)
    return Readings.of([row for row in rows if row[3] == tokens[row[0]]], len(tokens))
