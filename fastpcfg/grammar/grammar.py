"""A context-free grammar, with its rules as the user wrote them."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Self

from fastpcfg.arrays import Seed
from fastpcfg.errors import GrammarError
from fastpcfg.files import StrPath
from fastpcfg.grammar import analysis, formats
from fastpcfg.grammar.rules import Draft
from fastpcfg.grammar.table import RuleTable
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.grammar.analysis.selection import RuleNames, RuleValues


class Grammar(RuleTable):
    """An immutable context-free grammar, with or without weights.

    Duplicate rules become one with the summed weight. Unless the grammar is `weighted`, each left
    side's weights sum to 1.
    """

    @classmethod
    def from_string(
        cls, text: str, weighted: bool = False, start: Hashable = None, format: str | None = None
    ) -> Self:
        """Reads rules such as `S -> S S [0.3] | 'a' [0.7]`, or those of another `format`."""
        if not isinstance(text, str):
            raise GrammarError(f"from_string takes a str, not a {type(text).__name__}; load takes a path")
        text = formats.without_marks(text.replace("\r\n", "\n").replace("\r", "\n"))
        return cls._from_text(formats.read_string(text, format, start), start, weighted)

    @classmethod
    def load(
        cls,
        path: StrPath,
        format: str | None = None,
        encoding: str | None = None,
        weighted: bool = False,
        start: Hashable = None,
    ) -> Self:
        """Reads a grammar file. `weighted` takes its numbers as they stand, whatever they sum to."""
        draft = formats.read_file(path, format, encoding, start)
        with formats.naming(path):
            if start is not None and draft.symbols.get(start) not in draft.lhs:
                raise GrammarError(f"the start symbol {start} has no rules")
            return cls._from_text(draft, start, weighted)

    @classmethod
    def from_trees(
        cls,
        trees: Iterable[Tree],
        weights: Iterable[float] | None = None,
        pseudo_count: float = 0.0,
        start: Hashable = None,
    ) -> Self:
        """The trees' own rules, by relative frequency. If their roots differ, ROOT stands above them."""
        return analysis.from_trees(cls, trees, weights, pseudo_count, start)

    @classmethod
    def _from_text(cls, draft: Draft, start: Hashable, weighted: bool) -> Self:
        grammar = cls.from_draft(draft, start, weighted or draft.holds_counts)
        return grammar.normalized() if draft.holds_counts and not weighted else grammar

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Writes the format that the name implies, or else the one that `from_string` reads."""
        formats.write_file(self, path, format)

    def reestimated(
        self,
        trees: Iterable[Tree],
        weights: Iterable[float] | None = None,
        pseudo_count: "RuleValues" = 0.0,
        frozen: "RuleNames" = (),
    ) -> Self:
        """The same rules, by their relative frequency in the trees."""
        return analysis.reestimated(self, trees, weights, pseudo_count, frozen)

    def renormalized(self) -> Self:
        """The tight PCFG with the same distribution over finite trees. Useless rules are left out."""
        return analysis.renormalized(self)

    def conditional_pcfg(self) -> Self:
        """A PCFG with the same distribution of trees given a sentence, even if `renormalized` fails."""
        return analysis.conditional_pcfg(self)

    def chomsky_normal_form(self) -> Self:
        """A grammar in Chomsky normal form that gives each sentence the same total weight."""
        return analysis.chomsky_normal_form(self)

    def inspect(self) -> "analysis.Inspection":
        """Whether the grammar is proper and tight, its expected length, its useless symbols and more."""
        return analysis.inspect(self)

    def sample_trees(
        self, count: int | None, *, seed: Seed = 0, length: int | None = None, max_length: int | None = None
    ) -> Iterator[Tree]:
        """Random trees, each as often as its share of the total weight. A `count` of None never ends."""
        return analysis.sample_trees(self, count, seed, length, max_length)

    def sample_sentences(
        self, count: int | None, *, seed: Seed = 0, length: int | None = None, max_length: int | None = None
    ) -> Iterator[list[Hashable]]:
        """The leaves of the trees that `sample_trees` gives."""
        return analysis.sample_sentences(self, count, seed, length, max_length)

    def best_trees(self) -> Iterator[tuple[Tree, float]]:
        """Lazily, every tree with the log of its share of the total weight, the greatest first."""
        return analysis.best_trees(self)

    def logprob(self, tree: Tree) -> float:
        """The log of the product of the tree's rules' weights, or -inf if the grammar does not derive it."""
        if not isinstance(tree, Tree):
            raise GrammarError(f"logprob takes a fastpcfg.Tree, not a {type(tree).__name__}")
        if not self.shows_its_rules:
            raise GrammarError(
                "with hidden symbols, classes or a lexer, a tree may have several derivations; "
                "Parser(grammar).model.tree_logprob(tree) sums them"
            )
        if tree.label != self.start:
            return -math.inf
        symbols, terminals, logs = self.symbol_ids, self.terminal_ids, []
        for node in tree.subtrees():
            try:
                rhs = [symbols[c.label] if isinstance(c, Tree) else ~terminals[c] for c in node.children]
                weight = self.weights[self.rule_ids[symbols[node.label], *rhs]]
            except KeyError:
                return -math.inf
            logs.append(math.log(weight) if weight else -math.inf)
        return math.fsum(logs)

    def __str__(self) -> str:
        return formats.pcfg.write(self, strict=False)
