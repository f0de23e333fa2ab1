"""Finding and counting the nodes of trees that fit patterns."""

from collections.abc import Iterable, Iterator, Mapping
from operator import add
from typing import Self

from fastpcfg.errors import TreeError
from fastpcfg.files import StrPath, name_of, read_text
from fastpcfg.trees.heads import ENGLISH, HeadRules
from fastpcfg.trees.pattern.labels import Category, basic_category
from fastpcfg.trees.pattern.matching import Match, Matcher
from fastpcfg.trees.pattern.named import read_named_patterns
from fastpcfg.trees.pattern.program import PatternProgram
from fastpcfg.trees.pattern.syntax import PatternError, PatternNode, read_pattern
from fastpcfg.trees.tree import Tree

Trees = Tree | Iterable[Tree | None]


def search(
    pattern: str,
    trees: Trees,
    heads: HeadRules = ENGLISH,
    *,
    every: bool = False,
    category: Category = basic_category,
) -> Iterator[Match]:
    """Lazily, each node or word that fits a Tregex pattern: once, or with `every`, for each way it fits.

    None, a failed parse, has no match. `category` gives the part of a label that `@` looks at.
    """
    compiled = matcher(pattern, heads, every, category)
    return (match for index, tree in _numbered(trees) for match in compiled.matches(tree, index))


def matcher(
    pattern: str, heads: HeadRules, every: bool = False, category: Category = basic_category
) -> Matcher:
    return Matcher(PatternProgram([read_pattern(pattern)], every), heads, category)


class PatternSet:
    """Named patterns, whose matches are counted together in one pass. One set serves one thread."""

    def __init__(
        self,
        patterns: Mapping[str, str | PatternNode],
        heads: HeadRules = ENGLISH,
        *,
        every: bool = False,
        category: Category = basic_category,
    ) -> None:
        self.names = list(patterns)
        nodes = []
        for name, pattern in patterns.items():
            try:
                nodes.append(read_pattern(pattern) if isinstance(pattern, str) else pattern)
            except PatternError as error:
                raise PatternError(f"{name}: {error}") from None
        self._matcher = Matcher(PatternProgram(nodes, every), heads, category)

    @classmethod
    def load(
        cls, path: StrPath, heads: HeadRules = ENGLISH, *, every: bool = False, encoding: str | None = None
    ) -> Self:
        """The patterns of a file that has one `name: pattern` a line."""
        patterns: dict[str, PatternNode] = {}
        for name, pattern, line in read_named_patterns(read_text(path, encoding), name_of(path)):
            if name in patterns:
                raise PatternError(f"{path}, line {line}: two patterns are named {name}; join them with |")
            patterns[name] = pattern
        if not patterns:
            raise PatternError(f"{path} holds no patterns; write lines such as  clauses: S < VP")
        return cls(patterns, heads, every=every)

    def count(self, trees: Trees) -> dict[str, int]:
        """Each pattern's number of matches in the trees."""
        totals = [0] * len(self.names)
        for _, tree in _numbered(trees):
            totals = list(map(add, totals, self._matcher.counts(tree)))
        return dict(zip(self.names, totals))


def _numbered(trees: Trees) -> Iterator[tuple[int, Tree]]:
    for index, tree in enumerate([trees] if isinstance(trees, Tree) else trees):
        if isinstance(tree, Tree):
            yield index, tree
        elif tree is not None:
            raise TreeError(
                f"search takes trees, not {type(tree).__name__}; use read_trees(path) for a file, "
                "and parse.tree for a parse"
            )
