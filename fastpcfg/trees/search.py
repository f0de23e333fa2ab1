"""Finding the nodes of trees that fit a pattern."""

from collections.abc import Iterable, Iterator

from fastpcfg.errors import TreeError
from fastpcfg.trees.heads import ENGLISH, HeadRules
from fastpcfg.trees.pattern.matching import Match, Matcher
from fastpcfg.trees.pattern.program import Program
from fastpcfg.trees.pattern.syntax import read_pattern
from fastpcfg.trees.tree import Tree


def search(pattern: str, trees: Tree | Iterable[Tree | None], heads: HeadRules = ENGLISH) -> Iterator[Match]:
    """Lazily, each node or word that fits a Tregex or TGrep2 pattern. None, a failed parse, has no match."""
    return _matches(matcher(pattern, heads), [trees] if isinstance(trees, Tree) else trees)


def matcher(pattern: str, heads: HeadRules) -> Matcher:
    return Matcher(Program(read_pattern(pattern)), heads)


def _matches(compiled: Matcher, trees: Iterable[Tree | None]) -> Iterator[Match]:
    for index, tree in enumerate(trees):
        if isinstance(tree, Tree):
            yield from compiled.matches(tree, index)
        elif tree is not None:
            raise TreeError(
                f"search takes trees, not {type(tree).__name__}; use read_trees(path) for a file, "
                "and parse.tree for a parse"
            )
