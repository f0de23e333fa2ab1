"""The model behind every plain grammar, whether written by hand or estimated from a treebank."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from fastpcfg import earley
from fastpcfg.arrays import Ints
from fastpcfg.exact.constraints import Constraints
from fastpcfg.exact.decoder import GrammarDecoder
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.grammar_archive import grammar_from_archive, grammar_to_archive
from fastpcfg.exact.guided_lexer import GuidedLexer
from fastpcfg.exact.language_model import GrammarLanguageModel
from fastpcfg.exact.printed_trees import PrintedTrees
from fastpcfg.exact.readout import Readout
from fastpcfg.exact.searches.table import SEARCHES, EarleyOptions, SearchOptions
from fastpcfg.grammar.analysis.partition import finishing_rules, trimmed
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.grammar.lark_lexer import LarkLexer
from fastpcfg.grammar.lexers import Lexer
from fastpcfg.parsing.answers import EVERYTHING
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.options import Options
from fastpcfg.parsing.sentence import Label, Sentence
from fastpcfg.parsing.word_classes import WordClasses
from fastpcfg.trees.tree import Tree


class GrammarModel(Model):
    """`Engine` describes the arguments. With `word_classes` it is trained, and any sentence has a tree."""

    answers, searches = EVERYTHING, SEARCHES

    def __init__(
        self,
        grammar: Grammar,
        kind: str = "grammar",
        labels: Sequence[Label] | None = None,
        word_classes: WordClasses | None = None,
        visible: Ints | None = None,
    ) -> None:
        self.grammar, self.kind, self.word_classes = grammar, kind, word_classes
        self.engine = Engine(grammar, labels, word_classes, visible)

    def __getstate__(self) -> dict[str, object]:
        """All but the cached tables."""
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    @property
    def labels(self) -> list[Label]:
        return self.engine.labels

    @cached_property
    def lexer(self) -> Lexer | None:  # type: ignore[override]
        lexer = self.grammar.lexer
        return GuidedLexer(lexer, self.decoder(), self.start) if isinstance(lexer, LarkLexer) else lexer

    @cached_property
    def readout(self) -> Readout:
        return Readout(self.engine)

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self.engine)

    @property
    def derives_empty(self) -> bool:
        return self.engine.derives_empty

    def token_limit(self, sentence: Sentence) -> int:
        return self.engine.token_limit(sentence)

    def _decoder(self, options: Options) -> GrammarDecoder:
        assert isinstance(options, SearchOptions)
        readout = self.readout
        if isinstance(options, EarleyOptions):
            readout = copy.copy(readout)
            readout.engine = self.engine.always_left_to_right()
        return GrammarDecoder(readout, self.constraints, self.abilities, options)

    def start(self) -> "earley.State":
        return super().start() if self.word_classes else earley.GrammarState(self._readers)

    @cached_property
    def _readers(self) -> "earley.Readers":
        return earley.Readers(self.grammar, self._recognizer, lambda: self._language_model.reader)

    def _recognizer(self) -> "earley.TokenReader | None":
        """Only useful rules may keep a prefix alive."""
        if not finishing_rules(self.grammar)[self.grammar.lhs == self.grammar.start_id].any():
            return None
        useful = trimmed(self.grammar)
        return (self.engine if useful is self.grammar else Engine(useful)).recognizer

    def _tree_logprob(self, tree: Tree) -> float:
        """The sum over the derivations that print as this tree."""
        if self.engine.prints_own_symbols and not self.word_classes:
            return self.grammar.logprob(tree)
        return self.printed_trees.logprob(tree) + self.engine.spelled(Sentence(tree.leaves()))

    @cached_property
    def printed_trees(self) -> PrintedTrees:
        return PrintedTrees(self.engine)

    @cached_property
    def _language_model(self) -> GrammarLanguageModel:
        return GrammarLanguageModel(self.grammar, self.word_classes, self.chart_bytes)

    def to_archive(self) -> Archive:
        archive = Archive({"kind": self.kind, "trained": self.word_classes is not None})
        archive.put("grammar", grammar_to_archive(self.grammar))
        archive.put_symbols("labels", self.labels)
        if self.word_classes:
            archive.put("word_classes", self.word_classes.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        grammar, labels = grammar_from_archive(archive.part("grammar")), archive.symbols("labels")
        require(len(labels) == len(grammar.symbols), "its labels do not fit its grammar")
        require(
            labels[grammar.start_id] is not None or _starts_above_labels(grammar, labels),
            "its start symbol has no label",
        )
        word_classes = None
        if archive.value("trained", bool):
            word_classes = WordClasses.from_archive(archive.part("word_classes"))
            require(len(word_classes) == len(grammar.terminals), "its words do not fit its grammar")
        return cls(grammar, archive.value("kind", str), labels, word_classes)


def _starts_above_labels(grammar: Grammar, labels: Sequence[Label]) -> bool:
    """Whether each rule of the start symbol has one child, with a label that can be the tree's."""
    rules = (grammar.lhs == grammar.start_id).nonzero()[0]
    if not len(rules) or (np.diff(grammar.offsets)[rules] != 1).any():
        return False
    return all(child >= 0 and labels[child] is not None for child in grammar.rhs[grammar.offsets[rules]])
