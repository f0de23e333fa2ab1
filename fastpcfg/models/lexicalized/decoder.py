"""Putting head words on what a plain grammar's posteriors leave of a sentence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from fastpcfg.forest.chart import ForestChart, chart_labels
from fastpcfg.forest.decoder import too_long, why_no_tree
from fastpcfg.models.lexicalized.derivations import HeadedDerivations
from fastpcfg.models.lexicalized.event_tables import EventTable
from fastpcfg.models.lexicalized.forests import pruned_forest, tree_forest
from fastpcfg.models.lexicalized.guide import Guide
from fastpcfg.models.lexicalized.head_search import HeadSearch
from fastpcfg.models.lexicalized.lexicon import HeadLexicon, Readings
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.no_chart import EmptyChart
from fastpcfg.parsing.options import Options, check_breadth
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence, Token
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree

# The nats by which an item may fall short of its node's best, at a breadth of 1.
BEAM = 3.0
# Each failure multiplies the forest's breadth by the next of these.
WIDENING = (1.0, 1.3, 1.7, 2.2)
# A search that builds more ways than this is given up.
MAX_STEPS = 5_000_000
# If no good derivation has the head table's heads, the trees of this many are scored with those.
RESCORED = 20


@dataclass(eq=False, repr=False)
class HeadOptions(Options):
    breadth: float = 1.0


class HeadDecoder(Decoder):
    """A chart's sums are over the derivations that the search keeps, so its `logprob` is a lower bound."""

    def __init__(
        self,
        heads: HeadRules,
        guide: Guide,
        lexicon: HeadLexicon,
        tables: Sequence[EventTable],
        abilities: Abilities,
        options: HeadOptions,
    ) -> None:
        check_breadth(options.breadth)
        self.heads, self.guide, self.lexicon, self.tables = heads, guide, lexicon, tables
        self.skeleton, self.abilities, self.breadth = guide.skeleton, abilities, options.breadth

    def best(self, sentences: Sequence[Sentence]) -> list[Parse]:
        return [parses[0] for parses in self.kbest(sentences, 1)]

    def kbest(self, sentences: Sequence[Sentence], k: int) -> list[list[Parse]]:
        kernel = self._kernel(sum(len(sentence.tokens) for sentence in sentences))
        return [list(islice(self._parses(each, self.derive(each, kernel)), k)) for each in sentences]

    def chart(self, sentence: Sentence) -> Chart:
        if len(sentence.tokens) > self.guide.token_limit:
            raise too_long(sentence, self.guide.token_limit)
        searched = derivations = self.derive(sentence, self._kernel(len(sentence.tokens)))
        if derivations is None:
            (fallback,) = self.guide.decoder.best([sentence])
            derivations = fallback.tree and self._derivation_of(fallback.tree, sentence)
            if derivations is None:
                reason = fallback.error or why_no_tree(sentence)
                return EmptyChart(sentence.tokens, self.abilities, reason, chart_labels(self.skeleton))
        return ForestChart(derivations.forest, self.abilities).reordered(
            lambda _: self._parses(sentence, searched)
        )

    def tree_logprob(self, tree: Tree, sentence: Sentence) -> float:
        derivation = self._derivation_of(tree, sentence)
        return float(derivation.forest.totals[0]) if derivation else -math.inf

    def derive(self, sentence: Sentence, kernel: HeadSearch) -> HeadedDerivations | None:
        """Widens the search until it finds something, or grows too large."""
        posteriors = self.guide.posteriors(sentence)
        if posteriors is None:
            return None
        readings = self.guide.readings(sentence, self.lexicon)
        for step in dict.fromkeys(self.breadth * factor for factor in WIDENING):
            if forest := pruned_forest(self.skeleton, sentence, posteriors, step):
                found = kernel.run(forest, readings, BEAM * self.breadth, MAX_STEPS)
                if found is None:
                    break
                if len(found[0]):
                    return HeadedDerivations(
                        self.skeleton, sentence, readings, found, self._spelled(sentence)
                    )
        return None

    def _kernel(self, tokens: int) -> HeadSearch:
        """For one thread, and about this many tokens."""
        return HeadSearch(self.skeleton, self.lexicon, self.tables, min(8 + tokens.bit_length(), 15))

    def _parses(self, sentence: Sentence, derivations: HeadedDerivations | None) -> Iterator[Parse]:
        """At least one, best first. Without derivations it is the guide's: a tree, or why none fits."""
        if derivations is None:
            others = self.guide.decoder.best([sentence])
        else:
            parses = derivations.parses(self.heads)
            if best := next(parses, None):
                return chain([best], parses)
            others = list(
                {parse.tree: parse for parse, _ in islice(derivations.forest.ranked(), RESCORED)}.values()
            )
        for parse in others:
            if parse.tree is not None:
                parse.logprob = self.tree_logprob(parse.tree, sentence)
        return iter(sorted(others, key=lambda parse: -parse.logprob))

    def _derivation_of(self, tree: Tree, sentence: Sentence) -> HeadedDerivations | None:
        """The one that has the table's heads."""
        forest = tree_forest(self.skeleton, self.heads, tree)
        if forest is None:
            return None
        readings = _chosen(self.guide.readings(sentence, self.lexicon), tree.leaves())
        found = self._kernel(1).run(forest, readings, math.inf, 1 << 62)
        if found is None or not len(found[0]):
            return None
        return HeadedDerivations(self.skeleton, sentence, readings, found, self._spelled(sentence))

    def _spelled(self, sentence: Sentence) -> float:
        return self.guide.engine.spelled(sentence)


def _chosen(readings: Readings, tokens: Sequence[Token]) -> Readings:
    """Those that read each position as its token."""
    if readings.words is None:
        return readings
    rows = zip(readings.position.tolist(), readings.entry.tolist(), readings.weight.tolist(), readings.words)
    return Readings.of([row for row in rows if row[3] == tokens[row[0]]], len(tokens))
