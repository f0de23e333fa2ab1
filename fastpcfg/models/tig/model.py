"""The tree insertion grammar that is learned from a treebank."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

from fastpcfg.arrays import Ints
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.model import GrammarModel
from fastpcfg.exact.readout import Readout
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Label, Token
from fastpcfg.parsing.word_classes import WordClasses
from fastpcfg.trees.extraction import Extractor, Role, marked_derivation
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree, from_codes


class TigReadout(Readout):
    """Adds the derivation tree."""

    def __init__(self, engine: Engine, roles: Ints, extractor: Extractor) -> None:
        super().__init__(engine)
        self._extractor = extractor
        pairs = zip(engine.labels, map(Role, roles.tolist()))
        self._marks = [role if label is None and role else label for label, role in pairs]

    def read(self, finder: Engine, found: Derivation, tokens: Sequence[Token]) -> Parse:
        if finder is not self.engine:
            return super().read(finder, found, tokens)
        codes = found.codes
        steps = marked_derivation(from_codes(codes, self._marks, tokens))
        return Parse(
            tokens, from_codes(codes, finder.labels, tokens), found.logprob, None, found.items, steps
        )

    def restore(self, parse: Parse) -> Parse:
        """For a tree that was glued from pieces, or found under constraints."""
        if parse.tree is not None:
            parse.derivation = self._extractor.derivation(parse.tree)
        return parse


class TigModel(GrammarModel):
    """Its visible symbols are the nodes of the derived tree, so it answers all that a markov model does.

    `roles[s]` says how the trees under a hidden symbol are attached. It is SPINE for the other symbols.
    """

    def __init__(
        self,
        grammar: Grammar,
        labels: Sequence[Label],
        word_classes: WordClasses | None,
        roles: Ints,
        extractor: Extractor,
    ) -> None:
        super().__init__(grammar, "tig", labels, word_classes)
        self.roles, self.extractor = roles, extractor

    def extract(self, tree: Tree) -> Tree:
        """The derivation tree that training gives to a tree."""
        return self.extractor.derivation(tree)

    @cached_property
    def readout(self) -> Readout:
        return TigReadout(self.engine, self.roles, self.extractor)

    def to_archive(self) -> Archive:
        archive = super().to_archive()
        archive.arrays["roles"], archive.meta["heads"] = self.roles, self.extractor.heads.text
        archive.put_symbols("arguments", sorted(self.extractor.arguments, key=repr))
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        plain = GrammarModel.from_archive(archive)
        arguments = archive.symbols("arguments")
        require(
            all(type(slot) is tuple and len(slot) == 4 for slot in arguments), "its arguments are malformed"
        )
        extractor = Extractor(HeadRules(archive.value("heads", str)), frozenset(arguments))  # type: ignore[arg-type]
        roles = archive.indices("roles", len(Role), len(plain.labels))
        return cls(plain.grammar, plain.labels, plain.word_classes, roles, extractor)
