"""How good the trees in a k-best list are, and so how far a reranker could get."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from fastpcfg.errors import TreeError
from fastpcfg.evaluation.comparison import Comparison, tagged_words
from fastpcfg.evaluation.parseval import PUNCTUATION_TAGS, SAME_LABELS
from fastpcfg.trees.cleaning import clean
from fastpcfg.trees.tree import Tree, escape

Items = TypeVar("Items")


def bracket_errors(gold: Tree, trees: Sequence[Tree], number: int) -> list[int]:
    """How many brackets each cleaned tree misses or has too many. Messages name the sentence by `number`."""
    comparison, errors = Comparison(SAME_LABELS), []
    words, tags = tagged_words(gold)
    counted = [tag not in PUNCTUATION_TAGS for tag in tags]
    for tree in trees:
        if (found := tree.leaves()) != words and not _is_respelled(words, found):
            raise TreeError(
                f"list {number} is not of the same sentence as gold tree {number}: it has "
                f"{' '.join(map(str, found))!r:.80} for {' '.join(map(str, words))!r:.80}"
            )
        matched, wanted, given, _, _ = comparison.add(gold, tree, counted, number)
        errors.append(wanted + given - 2 * matched)
    return errors


def _is_respelled(words: list[object], found: list[object]) -> bool:
    same = sum(escape(one) == escape(other) for one, other in zip(words, found))
    return len(words) == len(found) and (2 * same >= len(words) or len(words) == 1)


def paired(gold: Sequence[Tree], lists: Iterable[Items]) -> Iterator[tuple[int, Tree, Items]]:
    """Each gold tree with its number and its list."""
    number = 0
    for number, items in enumerate(lists, 1):
        if number <= len(gold):
            yield number, gold[number - 1], items
    if number != len(gold):
        raise TreeError(f"there are {len(gold):,} gold trees but {number:,} lists")


def oracle_trees(gold: Iterable[Tree], lists: Iterable[Iterable[Any]]) -> list[Tree | None]:
    """From each list of parses or of trees, the first tree with the fewest wrong brackets."""
    best: list[Tree | None] = []
    for number, wanted, items in paired(list(gold), lists):
        trees = [tree for item in items if (tree := item if isinstance(item, Tree) else item.tree)]
        errors = bracket_errors(clean(wanted) or wanted, [clean(tree) or tree for tree in trees], number)
        best.append(trees[errors.index(min(errors))] if trees else None)
    return best
