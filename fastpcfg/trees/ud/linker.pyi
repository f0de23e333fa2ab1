from collections.abc import Callable
from typing import final

from fastpcfg.trees.pattern.matching import Matcher
from fastpcfg.trees.tree import Tree

@final
class Linker:
    def __init__(
        self,
        matcher: Matcher,
        names: list[str],
        heads: int,
        relations: int,
        plain_word: Callable[[str], str],
        plain_tag: Callable[[str], str],
    ) -> None: ...
    def link(self, tree: Tree) -> tuple[list[str], list[str], list[int | None], list[str]]: ...
