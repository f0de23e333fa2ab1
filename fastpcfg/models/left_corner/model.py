"""The left-corner model, which parses transformed trees and turns them back."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from fastpcfg.arrays import ints
from fastpcfg.exact.model import GrammarModel
from fastpcfg.exact.readout import Readout
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.parsing.answers import EVERYTHING, Answer
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Label
from fastpcfg.parsing.word_classes import WordClasses
from fastpcfg.trees.tree import Tree, fold


class LeftCornerReadout(Readout):
    def restore(self, parse: Parse) -> Parse:
        if parse.tree is not None:
            parse.tree = undo_transform(parse.tree)
        return parse


class LeftCornerModel(GrammarModel):
    """Its grammar's nodes are not the treebank's, and so it answers nothing about spans."""

    answers = EVERYTHING - {Answer.SPANS, Answer.MARGINALS, Answer.RULE_MARGINALS}

    def __init__(
        self, grammar: Grammar, kind: str, labels: Sequence[Label], word_classes: WordClasses | None
    ) -> None:
        visible = [symbol for symbol, label in enumerate(labels) if not isinstance(label, tuple | None)]
        super().__init__(grammar, kind, labels, word_classes, ints(visible))

    @cached_property
    def readout(self) -> Readout:
        return LeftCornerReadout(self.engine)

    def _tree_logprob(self, tree: Tree) -> float:
        return super()._tree_logprob(apply_transform(tree))

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        self = super().from_archive(archive)
        corners = [label for label in self.labels if isinstance(label, tuple)]
        require(all(len(label) == 1 for label in corners), "its labels are malformed")
        return self


def apply_transform(tree: Tree) -> Tree:
    """The tree as the model's grammar prints it."""
    return _goal(fold(tree, _left_spine))


def _left_spine(node: Tree, children: list[Any]) -> list[Tree]:
    """The first tag, and then each node on the way up from it, with only its later children."""
    if not node.children or not isinstance(node.children[0], Tree):
        return [node]
    sisters = [
        _goal(spine) if isinstance(child, Tree) else child
        for child, spine in zip(node.children[1:], children[1:])
    ]
    children[0].append(Tree(node.label, sisters))
    return children[0]


def _goal(spine: list[Tree]) -> Tree:
    tag, *phrases = spine
    unary = []
    while phrases and not phrases[-1].children:
        unary.append(phrases.pop().label)
    goal = tag
    if phrases:
        rest = phrases[-1].children
        for phrase in reversed(phrases[:-1]):
            rest = (*phrase.children, Tree((phrase.label,), rest))
        goal = Tree(phrases[-1].label, (tag, *rest))
    for label in reversed(unary):
        goal = Tree(label, [goal])
    return goal


def undo_transform(tree: Tree) -> Tree:
    """A node labelled (X,) holds the rest of a goal, and says that the sisters before it form an X."""
    return fold(tree, _rebuild)


def _rebuild(node: Tree, children: list[Any]) -> Tree:
    if isinstance(node.label, tuple):
        return Tree(node.label, children)
    done: list[Any] = []
    waiting = children[::-1]
    while waiting:
        child = waiting.pop()
        if isinstance(child, Tree) and isinstance(child.label, tuple):
            done = [Tree(child.label[0], done)] if done else []
            waiting += reversed(child.children)
        else:
            done.append(child)
    return Tree(node.label, done)
