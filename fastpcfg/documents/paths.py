"""Which files hold the documents."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fastpcfg.documents.tables import is_named_as_table
from fastpcfg.errors import FastpcfgError
from fastpcfg.files import Paths, decoding, expand_paths, open_bytes

_ABOUT_THE_CORPUS = re.compile(r"(?:readme|licen[cs]e|copying)(?:\.\w+)?", re.IGNORECASE)
_PACKAGED = (".doc", ".docx", ".ods", ".odt", ".parquet", ".pdf", ".xls", ".xlsx", ".zip")
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


def document_files(paths: Paths, wants_tables: bool, encoding: str | None) -> list[str]:
    """The files that the paths stand for. What is left out of a folder gets a warning."""
    files = expand_paths(paths, partial(_wanted, wants_tables, encoding))
    if packaged := next((file for file in files if file.lower().endswith(_PACKAGED)), None):
        raise FastpcfgError(f"{packaged} is not plain text; save it as text, or a table as CSV")
    return _without(files, _is_the_output, "it is the output")


def _wanted(wants_tables: bool, encoding: str | None, files: list[str]) -> list[str]:
    files = _without(files, partial(_is_binary, encoding), "it is not plain text")
    files = _without(files, _is_about_the_corpus, "it is about the corpus; name it to have it read")
    reason = "it is not a table" if wants_tables else "it is a table, and no text column is named"
    return _without(files, lambda file: is_named_as_table(file) != wants_tables, reason)


def _without(files: list[str], is_unwanted: Callable[[str], bool], reason: str) -> list[str]:
    """If no file is wanted, all stay, so that reading them names the cause."""
    unwanted = dict.fromkeys(filter(is_unwanted, files))
    if len(unwanted) == len(set(files)):
        return files
    for file in unwanted:
        warnings.warn(f"{file} is skipped: {reason}", stacklevel=2)
    return [file for file in files if file not in unwanted]


def _is_about_the_corpus(file: str) -> bool:
    return _ABOUT_THE_CORPUS.fullmatch(os.path.basename(file)) is not None


def _is_binary(encoding: str | None, file: str) -> bool:
    if file.lower().endswith(_PACKAGED):
        return True
    with decoding(file), open_bytes(file) as stream:
        start = stream.read(1024)
    return encoding is None and b"\0\0" in start and not start.startswith(_WIDE_MARKS)


def _is_the_output(file: str) -> bool:
    """As in `fastpcfg parse . > trees.txt`, which would never reach the end of its input."""
    with suppress(OSError, ValueError, AttributeError):  # a notebook's output is no file
        return os.path.isfile(file) and os.path.samestat(os.stat(file), os.fstat(sys.stdout.fileno()))
    return False
