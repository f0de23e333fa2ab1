"""Treebanks made ready for training."""

from collections.abc import Iterable, Iterator

from fastpcfg.files import StrPath
from fastpcfg.trees.brackets import OnError, Paths, report, tree_files
from fastpcfg.trees.cleaner import Cleaner, training_flaw
from fastpcfg.trees.formats import scan_any
from fastpcfg.trees.scanner import Stray
from fastpcfg.trees.tree import Tree


def clean(tree: Tree, keep_functions: bool = False) -> Tree | None:
    """The tree under ROOT, without empty elements, markup, function tags or lemmas. None without words."""
    return Cleaner(keep_functions).clean(tree)


def words_only(trees: Iterable[Tree]) -> Iterator[Tree | None]:
    """Each tree without the leaves that are no words, under its own labels. None if no word is left.

    A malformed tree passes unchanged, for the trainer to refuse.
    """
    cleaner = Cleaner()
    for tree in trees:
        if isinstance(tree, Tree):
            stripped = cleaner.words_only(tree)
            yield tree if cleaner.hollow or stripped == tree else stripped
        else:
            yield tree


def scan_cleaned(
    path: StrPath, encoding: str | None, keep_functions: bool = False, failed: Tree | None = None
) -> Iterator[tuple[int, Tree | str | None]]:
    """As `scan_any`, but cleaned. A tree of nothing but markup gives None, and a failed parse `failed`."""
    cleaner = Cleaner(keep_functions)
    for line, found in scan_any(path, encoding):
        if not isinstance(found, Tree):
            yield line, failed if found is None else found
            continue
        tree = cleaner.clean(found)
        if tree is None and cleaner.hollow:
            yield line, f"this tree has no words, only labels such as ({cleaner.hollow[0]!s:.40})"
            continue
        for label in cleaner.hollow:
            yield line, Stray(f"a node without a word, ({label!s:.40})")
        yield line, tree


def training_trees(
    paths: Paths, encoding: str | None, on_error: OnError, keep_functions: bool
) -> Iterator[Tree | None]:
    """Streams the trees of `read_treebank`, with None for each failed parse."""
    failed = Tree("")
    for path in tree_files(paths, on_error):
        for line, found in scan_cleaned(path, encoding, keep_functions, failed):
            if found is failed:
                yield None
            elif flaw := training_flaw(found) if isinstance(found, Tree) else found:
                report(on_error, path, line, flaw)
            elif isinstance(found, Tree):
                yield found


def read_treebank(
    paths: Paths, encoding: str | None = None, on_error: OnError = None, keep_functions: bool = False
) -> list[Tree]:
    """Reads brackets or JSON, and cleans. A tree with a word that lacks a tag counts as malformed."""
    return [tree for tree in training_trees(paths, encoding, on_error, keep_functions) if tree]
