"""Rewriting files of trees in another format."""

import gzip
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import count

from fastpcfg.errors import TreeError
from fastpcfg.files import StrPath, replacing
from fastpcfg.trees import ud
from fastpcfg.trees.brackets import OnError, Paths, report, tree_files
from fastpcfg.trees.cleaning import training_trees
from fastpcfg.trees.formats import FORMATS, Format, conllu_format, scan_any
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree

# FORMATS take any tree, and `ud` only English ones.
WRITTEN_FORMATS = (*FORMATS, "ud")
_BY_SUFFIX = {
    ".json": "json",
    ".jsonl": "json",
    ".tex": "latex",
    ".svg": "svg",
    ".tok": "tokens",
    ".conllu": "conllu",
}
_OTHER_PICTURES = (".png", ".jpg", ".jpeg", ".pdf", ".eps", ".html")


def read_any(
    paths: Paths,
    encoding: str | None = None,
    on_error: OnError = None,
    clean: bool = False,
    keep_functions: bool = False,
) -> Iterator[Tree | None]:
    """As `read_trees`, or `read_treebank` with `clean`, but a failed parse is None."""

    def as_written() -> Iterator[Tree | None]:
        for path in tree_files(paths, on_error):
            for line, found in scan_any(path, encoding):
                if isinstance(found, str):
                    report(on_error, path, line, found)
                else:
                    yield found

    found_any = False
    for tree in training_trees(paths, encoding, on_error, keep_functions) if clean else as_written():
        found_any = True
        yield tree
    if not found_any:
        raise TreeError("the input has no trees; if it is a grammar, name its format with --from")


def writer(format: str, heads: HeadRules | None) -> Format:
    """For one of WRITTEN_FORMATS. It serves one file, whose sentences it may number."""
    if format == "ud":
        numbers = count(1)
        return Format(lambda tree: ud.to_ud(tree, next(numbers))[:-2], "", "\n", needs_words=True)
    return conllu_format(heads) if format == "conllu" else FORMATS[format]


def format_for(path: StrPath, format: str | None = None) -> str:
    """The format named, or else the one that the file's name implies, or else one tree a line."""
    suffix = os.path.splitext(os.fspath(path).removesuffix(".gz"))[1].lower()
    if not format and suffix in _OTHER_PICTURES:
        raise TreeError(f"cannot write {path}: pictures are .svg, or .tex for LaTeX")
    return format or _BY_SUFFIX.get(suffix, "ptb")


def write_trees(
    trees: Iterable[Tree | None], path: StrPath, format: str | None = None, heads: HeadRules | None = None
) -> None:
    name, format = os.fspath(path), format_for(path, format)
    write = writer(format, heads)
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if name.endswith(".gz") else nullcontext(file) as stream,
    ):
        for index, tree in enumerate(trees):
            if format == "svg" and (index or tree is None):
                raise TreeError(f"cannot write {path}: an SVG file holds exactly one tree")
            stream.write(write.lines(tree).encode(errors="backslashreplace"))
