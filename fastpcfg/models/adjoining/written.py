"""A hand-written grammar of elementary trees, on the context-free kernels where it allows that."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fastpcfg.arrays import Ints, ints
from fastpcfg.errors import UnsupportedError
from fastpcfg.exact.spanless import SpanlessChart, SpanlessModel
from fastpcfg.grammar.adjoining.grammar import TreeGrammar
from fastpcfg.grammar.adjoining.rules import Body, GapRules, read_derivation
from fastpcfg.grammar.rules import Rule
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.elementary import derive
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.parsing.archive import Archive


class WrittenModel(Model):
    """What both routes share. A model is saved and pickled as its grammar's text."""

    tree_grammar: TreeGrammar

    def restore(self, parse: Parse) -> Parse:
        if parse.tree is not None:
            parse.derivation = read_derivation(parse.tree)
            parse.tree = derive(parse.derivation)
        return parse

    def tree_logprob(self, tree: Tree) -> float:
        raise self.unsupported("score a given tree")

    def unsupported(self, action: str) -> UnsupportedError:
        return UnsupportedError(
            f"a grammar of elementary trees cannot {action}; a markov model or a grammar of rules can"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return written_model, (self.tree_grammar,)

    def to_archive(self) -> "Archive":
        from fastpcfg.parsing.archive import Archive

        return Archive({"text": self.tree_grammar.text})

    @classmethod
    def from_archive(cls, archive: "Archive") -> Any:
        return written_model(TreeGrammar(archive.value("text", str)))


class InsertionChart(SpanlessChart):
    def tag_posteriors(self) -> list[dict[Hashable, float]]:
        raise self.model.unsupported("give the posteriors of tags")

    def expected_counts(self) -> dict[Rule, float]:
        raise self.model.unsupported("give expected rule counts")


class InsertionModel(WrittenModel, SpanlessModel):
    """For a grammar without wrapping trees."""

    def __init__(self, rules: GapRules) -> None:
        super().__init__(rules.context_free(), "tag", rules.labels)
        self.tree_grammar = rules.grammar

    @cached_property
    def visible(self) -> Ints:
        """The initial trees."""
        bodies = [(symbol, label) for symbol, label in enumerate(self.labels) if type(label) is Body]
        return ints([symbol for symbol, body in bodies if body.entry.foot is None])

    def chart(self, sentence: Sentence) -> InsertionChart:
        self._refuse_spans(sentence)
        return InsertionChart(self, sentence)

    def _refuse_spans(self, sentence: Sentence) -> None:
        super()._refuse_spans(sentence)
        if sentence.tags is not None:
            raise self.unsupported("take tags")


def written_model(grammar: TreeGrammar) -> WrittenModel:
    rules = GapRules(grammar)
    if rules.is_context_free:
        return InsertionModel(rules)
    from fastpcfg.models.adjoining.wrapping import WrappingModel

    return WrappingModel(rules)
