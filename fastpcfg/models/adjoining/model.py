"""A hand-written grammar of elementary trees, on the context-free kernels where it allows that."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from fastpcfg import limits
from fastpcfg.arrays import ints
from fastpcfg.exact.model import GrammarModel
from fastpcfg.exact.readout import Readout
from fastpcfg.grammar.adjoining.grammar import TreeGrammar
from fastpcfg.grammar.adjoining.rules import Body, GapRules
from fastpcfg.models.adjoining.wrapping import WrappingDecoder, derived
from fastpcfg.parsing.answers import Abilities, Answer
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.options import Options
from fastpcfg.parsing.parse import Parse


class WrittenModel(Model):
    """What both routes share. A model is saved and pickled as its grammar's text."""

    kind = "tag"
    tree_grammar: TreeGrammar

    def __reduce__(self) -> tuple[object, ...]:
        return written_model, (self.tree_grammar,)

    def to_archive(self) -> Archive:
        return Archive({"text": self.tree_grammar.text})

    @classmethod
    def from_archive(cls, archive: Archive) -> Any:
        return written_model(TreeGrammar(archive.value("text", str)))


class InsertionReadout(Readout):
    def restore(self, parse: Parse) -> Parse:
        return derived(parse)


class InsertionModel(WrittenModel, GrammarModel):
    """For a grammar without wrapping trees."""

    answers = frozenset(
        {
            Answer.ALTERNATIVES,
            Answer.LATTICES,
            Answer.KBEST,
            Answer.SENTENCE_PROBABILITY,
            Answer.COUNT,
            Answer.SAMPLE,
            Answer.ENTROPY,
            Answer.PREFIXES,
        }
    )

    def __init__(self, rules: GapRules) -> None:
        bodies = [(symbol, label) for symbol, label in enumerate(rules.labels) if type(label) is Body]
        initial_trees = ints([symbol for symbol, body in bodies if body.entry.foot is None])
        super().__init__(rules.context_free(), self.kind, rules.labels, visible=initial_trees)
        self.tree_grammar = rules.grammar

    @property
    def abilities(self) -> Abilities:
        return Abilities("a grammar of elementary trees", self.answers, self.chart_bytes)

    @cached_property
    def readout(self) -> Readout:
        return InsertionReadout(self.engine)


class WrappingModel(WrittenModel):
    """For a grammar with wrapping auxiliary trees, which is beyond the context-free kernels."""

    answers = frozenset({Answer.SENTENCE_PROBABILITY})
    searches: Mapping[str, type[Options]] = {"exact": Options}
    max_tokens = limits.WRAPPING_TOKENS

    def __init__(self, rules: GapRules) -> None:
        self.tree_grammar, self._rules = rules.grammar, rules

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            f"a grammar with wrapping trees, such as {self.tree_grammar.wrapping[0]},",
            self.answers,
            self.chart_bytes,
        )

    @property
    def derives_empty(self) -> bool:
        return True

    def _decoder(self, options: Options) -> WrappingDecoder:
        return WrappingDecoder(self._rules, self.abilities)


def written_model(grammar: TreeGrammar) -> WrittenModel:
    rules = GapRules(grammar)
    return InsertionModel(rules) if rules.is_context_free else WrappingModel(rules)
