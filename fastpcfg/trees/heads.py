"""Which child of a node is its head, by a table of rules."""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from fastpcfg.errors import FastpcfgError
from fastpcfg.files import StrPath, read_text
from fastpcfg.trees.english_heads import TABLE
from fastpcfg.trees.head_links import link
from fastpcfg.trees.tree import Tree

DIRECTIONS = ("left", "right", "leftmost", "rightmost")
_SILENT_TAGS = frozenset({"-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-", "HYPH", "NFP", "-NONE-"})
_CATEGORY = re.compile(r"[^-=]+")
_COMMENT = re.compile(r"(?<!\S)#.*")
_CACHED_RULES = 1 << 17


def category(label: Hashable) -> str:
    """A label without its function tags and indices: NP for NP-SBJ-1."""
    found = _CATEGORY.match(text := str(label))
    return found[0] if found else text


@lru_cache(1024)
def is_punctuation(tag: Hashable) -> bool:
    """Whether a tag is one of punctuation or of an empty element. $ and # are tags of words."""
    text = str(tag)
    return text in _SILENT_TAGS or not any(letter.isalnum() or letter in "$#" for letter in text)


class _Step(NamedTuple):
    direction: str
    labels: tuple[str, ...]


def _fits(label: str, patterns: Sequence[str]) -> bool:
    return (
        label in patterns
        or category(label) in patterns
        or any(pattern.endswith("*") and label.startswith(pattern[:-1]) for pattern in patterns)
    )


class HeadRules:
    """A head table, from its text: one `PARENT DIRECTION LABEL...` a line. docs/heads.md has the format.

    With no text, every node's head is its first child that is not punctuation.
    """

    def __init__(self, text: str = "", name: StrPath = "head table") -> None:
        self.text = text
        self._steps: dict[str, list[_Step]] = {}
        self._conjunctions: list[str] = []
        self._known: dict[tuple[Hashable, ...], int] = {}
        for number, line in enumerate(text.split("\n"), 1):
            if fields := _COMMENT.sub("", line).replace("\\#", "#").split():
                self._add(fields, f"{name}, line {number}")

    @classmethod
    def load(cls, source: "StrPath | HeadRules", encoding: str | None = None) -> "HeadRules":
        """The table in a file, or the built-in one that `source` names: english, left or right."""
        if isinstance(source, HeadRules):
            return source
        if isinstance(source, str) and source in BUILT_IN:
            return BUILT_IN[source]
        rules = cls(read_text(source, encoding), source)
        if not rules._steps:
            raise FastpcfgError(f"{source} holds no head rules; write lines such as: VP left VB* MD")
        return rules

    def _add(self, fields: list[str], place: str) -> None:
        parent, *rest = fields
        if parent == "%conjunctions":
            self._conjunctions += rest
            return
        if parent.startswith("%"):
            raise FastpcfgError(f"{place}: unknown directive {parent}; the only one is %conjunctions")
        if not rest or rest[0].lower() not in DIRECTIONS:
            raise FastpcfgError(
                f"{place}: expected one of {', '.join(DIRECTIONS)} after {parent}, "
                f"found {rest[0] if rest else 'nothing'}; a comment starts with #"
            )
        for label in rest[1:]:
            if label[-1] in ",;" and not is_punctuation(label):
                raise FastpcfgError(f"{place}: {label} ends in {label[-1]!r}; separate labels by spaces")
        self._steps.setdefault(parent, []).append(_Step(rest[0].lower(), tuple(rest[1:])))

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return HeadRules, (self.text,)

    def head(self, parent: Hashable, children: Sequence[Hashable]) -> int:
        """The position of the head among the labels of one or more children."""
        rule = (parent, *children)
        position = self._known.get(rule)
        if position is None:
            if len(self._known) >= _CACHED_RULES:
                self._known.clear()
            position = self._known[rule] = self._choose(str(parent), [str(label) for label in children])
        return position

    def head_index(self, node: Tree) -> int:
        """The position of the head in `node.children`. A bare word counts as its own label."""
        children = node.children
        if len(children) == 1:
            return 0
        return self.head(node.label, [child.label if type(child) is Tree else child for child in children])

    def head_word(self, tree: Tree) -> Any:
        """The word at the end of the chain of heads, or None if the tree has no words."""
        words, _, _, root = self.link(tree)
        return words[root][0] if words else None

    def link(self, tree: Tree) -> tuple[list[tuple[Any, Any]], list[Any], list[Any], int]:
        """Each word with its tag, its head word's position and its type; then the root's position."""
        return link(tree, self._known, self.head)

    def _choose(self, parent: str, labels: list[str]) -> int:
        if not labels:
            raise FastpcfgError(f"a {parent} node without children has no head")
        steps = self._steps.get(parent) or self._steps.get(category(parent)) or self._steps.get("*", [])
        order = range(len(labels))
        for direction, wanted in steps:
            order = range(len(labels))[:: 1 if direction.startswith("left") else -1]
            for group in [wanted] if direction.endswith("most") else [(label,) for label in wanted]:
                for position in order:
                    if _fits(labels[position], group):
                        return self._first_conjunct(labels, position)
        return next((position for position in order if not is_punctuation(labels[position])), order[0])

    def _first_conjunct(self, labels: list[str], head: int) -> int:
        """Moves a head that follows a conjunction to the first conjunct, across a list with commas."""
        if head == 0 or not _fits(labels[head - 1], self._conjunctions):
            return head
        last = head
        for position in range(last - 2, -1, -1):
            label = labels[position]
            if is_punctuation(label) or _fits(label, self._conjunctions):
                continue
            # Conjuncts are alike and set apart: NN and NNS are alike, and so are VB and VBD.
            if position == head - 1 or label[:2] != labels[last][:2]:
                break
            head = position
        return head


ENGLISH = HeadRules(TABLE)
BUILT_IN = {"english": ENGLISH, "left": HeadRules(), "right": HeadRules("* right")}
