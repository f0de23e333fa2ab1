"""Reading files of trees as they are published."""

import io
import os
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from fastpcfg.errors import TreeError
from fastpcfg.files import (
    DEFAULT_ENCODING,
    Paths,
    StrPath,
    check_not_utf16,
    decoding,
    expand_paths,
    name_of,
    open_bytes,
    open_source,
)
from fastpcfg.trees.json_trees import scan_json
from fastpcfg.trees.recognition import START_BYTES, other_format, shows_trees
from fastpcfg.trees.scanner import Scanner, Stray, Unread
from fastpcfg.trees.tree import Builder, Tree

OnError = Callable[[TreeError], object] | None

TREE_SUFFIXES = (".mrg", ".tree", ".trees", ".psd", ".ptb", ".penn", ".parse", ".prd")
BLOCK_CHARACTERS = 1 << 16
MOST_TITLES = 5  # lines of other text before JSON

_ABOUT_THE_CORPUS = re.compile(r"(?:readme|licen[cs]e|copying|notice|changelog)\b.*|.*\.md", re.IGNORECASE)
_EITHER_FORMAT = re.compile(r"#.*\n|\s+|null\s*")
_TITLE = re.compile(r"\s*+[^\s({\[<][^({]*")
_JSON_START = re.compile(r'\s*(?:\{\s*(?:"|$)|\[\s*(?:[{\]]|null|$)|$)')


class SkippedTreeError(TreeError):
    """A flaw that costs a whole tree, unlike a stray line or an empty node."""


def read_trees(paths: Paths, encoding: str | None = None, on_error: OnError = None) -> Iterator[Tree]:
    """Streams the trees, unchanged, of files, folders, glob patterns and "-" (standard input).

    A malformed tree is skipped: `on_error` gets a TreeError with its file and line. The default warns.
    """
    for path in tree_files(paths, on_error):
        for line, found in scan_file(path, encoding):
            if isinstance(found, str):
                report(on_error, path, line, found)
            elif found is not None:
                yield found


def tree_files(paths: Paths, on_error: OnError = None) -> list[str]:
    """The files that the paths stand for, those of each folder or pattern in sorted order."""
    return expand_paths(paths, partial(_with_trees, on_error), TreeError)


def _with_trees(on_error: OnError, files: list[str]) -> list[str]:
    kept = dict.fromkeys(filter(_holds_trees, files))
    for file in files if kept else ():
        if file not in kept and not _ABOUT_THE_CORPUS.fullmatch(os.path.basename(file)):
            report(on_error, file, 1, Stray("this file does not start with trees"))
    return list(kept) or files


def _holds_trees(file: str) -> bool:
    if file.lower().removesuffix(".gz").endswith(TREE_SUFFIXES):
        return True
    if _ABOUT_THE_CORPUS.fullmatch(os.path.basename(file)):
        return False
    with decoding(file), open_bytes(file) as stream:
        return shows_trees(stream.read(START_BYTES))


def scan_file(path: StrPath, encoding: str | None = None) -> Iterator[tuple[int, Tree | str | None]]:
    """Each tree of a file of brackets or JSON, or the message about a flaw, after its line number."""
    with decoding(name_of(path)), open_source(path) as source:
        start = source.peek(START_BYTES)[:START_BYTES]  # type: ignore[attr-defined]
        if name := other_format(start):
            raise TreeError(f"{name_of(path)} is {name}")
        check_not_utf16(start, encoding)
        stream = io.TextIOWrapper(source, encoding or DEFAULT_ENCODING)  # type: ignore[type-var]
        head = [stream.readline()]
        titles: list[int] = []
        while (neutral := _EITHER_FORMAT.fullmatch(head[-1])) or (
            len(titles) < MOST_TITLES and _TITLE.fullmatch(head[-1])
        ):
            titles += [] if neutral else [len(head)]
            head.append(stream.readline())
        if _JSON_START.match(head[-1]):
            for line in titles:
                yield line, Stray(f"text outside any tree: {head[line - 1].strip()[:40]!r}")
                head[line - 1] = "\n"
            yield from scan_json(enumerate(chain(head, stream), 1))
        elif first := next(rest := scan_stream(stream, "".join(head)), None):
            yield from chain([first], rest)
        elif head[-1].lstrip().startswith("<"):
            yield len(head), Stray("this file is XML or SGML, without bracketed trees")


def scan_stream(stream: IO[str], already_read: str = "") -> Iterator[tuple[int, Tree | str]]:
    scanner = Scanner(Builder())
    yield from scanner.scan(already_read, False)
    # An unfinished tree is scanned again with each block, so blocks grow with it.
    while block := stream.read(max(BLOCK_CHARACTERS, len(scanner.unread))):
        yield from scanner.scan(block + stream.readline(), False)
    yield from scanner.scan("", True)


def costs_a_tree(message: str) -> bool:
    return isinstance(message, Unread) or not isinstance(message, Stray)


def report(on_error: OnError, path: StrPath, line: int, message: str) -> None:
    error = (SkippedTreeError if costs_a_tree(message) else TreeError)(
        f"{name_of(path)}, line {line}: {message}"
    )
    if on_error is None:
        warnings.warn(f"{error}; skipped", stacklevel=3)
    else:
        on_error(error)


def check_most_are_read(read: int, skipped: int) -> None:
    """What is left of a treebank that was mostly misread must not pass for the treebank."""
    if skipped > read:
        outcome = "most of the input is unusable" if read else "the input has no trees that can be used"
        raise TreeError(f"{outcome}: skipped {skipped:,} of {read + skipped:,}, for the reasons above")
