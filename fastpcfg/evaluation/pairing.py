"""Reads gold and test files, and pairs their trees."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastpcfg.errors import TreeError
from fastpcfg.files import StrPath, name_of, read_text
from fastpcfg.trees.brackets import OnError, check_most_are_read, report, tree_files
from fastpcfg.trees.cleaner import training_flaw
from fastpcfg.trees.cleaning import TreebankScan
from fastpcfg.trees.scanner import Stray
from fastpcfg.trees.tree import Tree


class _Slot(NamedTuple):
    """The place of one sentence. It has no tree if it failed, is malformed, or has no words."""

    path: str
    line: int
    tree: Tree | None
    malformed: bool


def read_aligned(
    gold: StrPath, tests: Sequence[StrPath], encoding: str | None = None, on_error: OnError = None
) -> tuple[list[Tree], list[list[Tree | None]]]:
    """The cleaned gold trees, and for each test file one tree or None to go with each of them.

    A test file may have a place for every gold tree, or leave out those that reading leaves out.
    """
    scan = TreebankScan(tree_files(gold, on_error), encoding)
    slots = list(_slots(scan, on_error))
    with_words = [index for index, slot in enumerate(slots) if slot.tree]
    if not with_words:
        raise TreeError(f"{name_of(gold)} has no trees")
    flaws = {
        index: flaw
        for index, slot in enumerate(slots)
        if slot.tree and (flaw := training_flaw(slot.tree, scan.mixed))
    }
    choices = [list(range(len(slots))), with_words, [index for index in with_words if index not in flaws]]
    answers = []
    for path in tests:
        found = list(_slots(TreebankScan(tree_files(path, on_error), encoding, scan.mixed), on_error))
        places = next((places for places in choices if places and len(places) == len(found)), None)
        trees = [slot.tree for slot in found] if places else _by_line(found, path, encoding, len(slots))
        if trees is None:
            raise TreeError(
                f"{name_of(gold)} has {len(with_words)} trees but {name_of(path)} has {len(found)}; "
                "a sentence without a parse needs the line (())"
            )
        answers.append(dict(zip(places or choices[0], trees)))
    shared = []
    for index in with_words:
        if all(index in answer for answer in answers):
            shared.append(index)
        else:
            report(on_error, slots[index].path, slots[index].line, flaws[index])
    check_most_are_read(len(shared), len(with_words) - len(shared) + sum(slot.malformed for slot in slots))
    gold_trees = [tree for index in shared if (tree := slots[index].tree)]
    return gold_trees, [[answer[index] for index in shared] for answer in answers]


def _slots(scan: TreebankScan, on_error: OnError) -> Iterator[_Slot]:
    for path, line, found in scan.cleaned():
        if isinstance(found, str):
            report(on_error, path, line, found)
        if not isinstance(found, Stray):
            yield _Slot(path, line, found if isinstance(found, Tree) else None, isinstance(found, str))


def _by_line(test: list[_Slot], path: StrPath, encoding: str | None, size: int) -> list[Tree | None] | None:
    """Some parsers leave a line blank, or write a remark, when they fail. Then line n is sentence n."""
    trees = {slot.line: slot.tree for slot in test}
    if not trees or len(trees) < len(test):
        return None
    # A pipe cannot be read again to count its lines.
    lines = (
        len(read_text(path, encoding).removesuffix("\n").split("\n")) if os.path.isfile(path) else max(trees)
    )
    return [trees.get(line) for line in range(1, size + 1)] if lines == size else None
