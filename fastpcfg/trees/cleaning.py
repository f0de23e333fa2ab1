"""Treebanks made ready for training."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter

from fastpcfg.files import StrPath
from fastpcfg.trees.brackets import OnError, Paths, report, tree_files
from fastpcfg.trees.cleaner import Cleaner, count_words, training_flaw
from fastpcfg.trees.formats import scan_any
from fastpcfg.trees.scanner import Stray
from fastpcfg.trees.tree import Tree

SAMPLE_TREES = 1_000


def clean(tree: Tree, keep_functions: bool = False) -> Tree | None:
    """The tree under ROOT, without empty elements, markup, function tags or lemmas. None without words."""
    return Cleaner(keep_functions).clean(tree)


def is_mixed(sample: Sequence[object]) -> bool:
    """Whether a treebank that begins so has words among its phrases, by design and not by a few slips.

    Prose with parentheses does not, since it has as much text outside them.
    """
    cleaner = Cleaner()
    cleaned = filter(None, (cleaner.clean(each) for each in sample if isinstance(each, Tree)))
    counts = list(map(count_words, cleaned))
    trees = sum(untagged > 0 for _, untagged in counts)
    if trees <= sum(isinstance(each, str) for each in sample):
        return False
    tagged, untagged = map(sum, zip(*counts))
    slips = 1 if 2 * untagged > tagged else max(2, len(counts) / 10)
    return trees > min(slips, len(counts) / 2)


def words_only(trees: Iterable[Tree]) -> Iterator[Tree | None]:
    """Each tree without the leaves that are no words, under its own labels. None if no word is left.

    A malformed tree passes unchanged, for the trainer to refuse.
    """
    cleaner, rest = Cleaner(), iter(trees)
    sample = list(islice(rest, SAMPLE_TREES))
    strip = cleaner.as_written if is_mixed(sample) else cleaner.words_only
    for tree in chain(sample, rest):
        if isinstance(tree, Tree):
            stripped = strip(tree)
            yield tree if cleaner.hollow or stripped == tree else stripped
        else:
            yield tree


class TreebankScan:
    """The files of one treebank, read once. By default its first trees tell whether it is `mixed`."""

    def __init__(self, files: Iterable[StrPath], encoding: str | None, mixed: bool | None = None) -> None:
        scans = ((file, scan_any(file[1], encoding)) for file in enumerate(files))
        rest = ((file, line, found) for file, scan in scans for line, found in scan)
        sample = list(islice(rest, SAMPLE_TREES))
        self.mixed = is_mixed([found for _, _, found in sample]) if mixed is None else mixed
        self._found = chain(sample, rest)

    def cleaned(
        self, keep_functions: bool = False, failed: Tree | None = None
    ) -> Iterator[tuple[str, int, Tree | str | None]]:
        """Each tree or flaw after its file and line. Mere markup gives None, and a failed parse `failed`."""
        for (_, file), items in groupby(self._found, itemgetter(0)):
            path, cleaner = os.fspath(file), Cleaner(keep_functions)
            for _, line, found in items:
                if not isinstance(found, Tree):
                    yield path, line, failed if found is None else found
                    continue
                tree = cleaner.as_written(found) if self.mixed else cleaner.clean(found)
                if tree is None and cleaner.hollow:
                    yield (
                        path,
                        line,
                        f"this tree has no words, only labels such as ({cleaner.hollow[0]!s:.40})",
                    )
                    continue
                for label in cleaner.hollow:
                    yield path, line, Stray(f"a node without a word, ({label!s:.40})")
                yield path, line, tree


def scan_cleaned(path: StrPath, encoding: str | None) -> Iterator[tuple[int, Tree | str | None]]:
    """As `scan_any`, but cleaned."""
    return ((line, found) for _, line, found in TreebankScan([path], encoding).cleaned())


def training_trees(
    paths: Paths, encoding: str | None, on_error: OnError, keep_functions: bool
) -> Iterator[Tree | None]:
    """Streams the trees of `read_treebank`, with None for each failed parse."""
    failed, scan = Tree(""), TreebankScan(tree_files(paths, on_error), encoding)
    for path, line, found in scan.cleaned(keep_functions, failed):
        if found is failed:
            yield None
        elif flaw := training_flaw(found, scan.mixed) if isinstance(found, Tree) else found:
            report(on_error, path, line, flaw)
        elif isinstance(found, Tree):
            yield found


def read_treebank(
    paths: Paths, encoding: str | None = None, on_error: OnError = None, keep_functions: bool = False
) -> list[Tree]:
    """Reads brackets or JSON, and cleans. A treebank with words among its phrases stays as it is written."""
    return [tree for tree in training_trees(paths, encoding, on_error, keep_functions) if tree]
