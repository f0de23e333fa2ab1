"""What a command may replace: a file of the output's own kind, or with --force any other. Never an input."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

import click

from fastpcfg.cli.feature_functions import FEATURE_FILES
from fastpcfg.errors import FastpcfgError
from fastpcfg.files import check_output, open_text
from fastpcfg.grammar.formats.table import files_of, format_of_name
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.parsing.model_file import is_model_file
from fastpcfg.trees.formats import scan_any
from fastpcfg.trees.heads import BUILT_IN

TREES_CHECKED = 20
_RULE = re.compile(r"""^\S+[ \t]+(?:->|→)[ \t].*['"[]|[ \t]-->[ \t]""", re.MULTILINE)
_TREEBANK_FORMATS = ("ptb", "indented", "json")
# How a file in each other format of trees starts. A format that looks like any text has no entry.
_STARTS = {
    **dict.fromkeys(["conllu", "ud"], r"(#.*\n+)*1(-\d+)?(\t.*){9}"),
    "latex": r"\\begin\{forest\}",
    "svg": r"<svg\b",
}

force_option = click.option(
    "--force", is_flag=True, help="Replace a file of another kind. An input is never replaced."
)


def check_model_output(path: str, inputs: Iterable[str], force: bool) -> None:
    _check([path], inputs, force, "a model", lambda: is_model_file(path))


def check_grammar_output(path: str, inputs: Iterable[str], force: bool, format: str | None = None) -> None:
    """A lexicon is of the output's kind only together with its rules."""

    def is_grammar() -> bool:
        # The reader takes even a table of word counts for rules, so the name or the text must say so too.
        if format in (None, "pcfg") and not (format_of_name(path) or _RULE.search(_start(path))):
            return False
        formats = [format] if len(files) > 1 or not format_of_name(path) else {format, None}
        return any(_passes(partial(Grammar.load, path, name, weighted=True)) for name in formats)

    files = files_of(path, format)
    kind = "a grammar" if len(files) == 1 else f"part of a grammar in {' and '.join(files)}"
    _check(files, inputs, force, kind, is_grammar)


def check_trees_output(path: str, inputs: Iterable[str], force: bool, format: str) -> None:
    def holds_format() -> bool:
        if format in _STARTS:
            return bool(re.match(_STARTS[format], _start(path)))
        if format in _TREEBANK_FORMATS:
            return _is_treebank(path)
        is_named_so = format == "tokens" and path.removesuffix(".gz").endswith(".tok")
        return is_named_so and not (is_model_file(path) or _is_treebank(path))

    kind = "a treebank" if format in _TREEBANK_FORMATS else f"known to be in the {format} format"
    _check([path], inputs, force, kind, holds_format)


def with_option_files(inputs: Iterable[str]) -> list[str]:
    """The inputs, and the files that the running command reads through --heads, --option and --feature."""
    context = click.get_current_context()
    values = {"--heads": context.params.get("heads"), **context.params.get("settings", {})}
    values.pop("checkpoint", None)
    named = [value for value in values.values() if value and value not in BUILT_IN]
    return [*inputs, *named, *context.meta.get(FEATURE_FILES, ())]


def _check(
    files: list[str], inputs: Iterable[str], force: bool, kind: str, is_of_kind: Callable[[], object]
) -> None:
    inputs = with_option_files(inputs)
    for file in files:
        check_output(file, inputs)
    at_stake = [file for file in files if os.path.isfile(file) and os.path.getsize(file)]
    if at_stake and not force and not _passes(is_of_kind):
        raise FastpcfgError(
            f"cannot write {at_stake[0]}: it exists and is not {kind}; "
            "choose another name, or replace it with --force"
        )


def _passes(test: Callable[[], object]) -> bool:
    try:
        return bool(test())
    except (FastpcfgError, OSError):
        return False


def _start(path: str) -> str:
    with open_text(path, None) as stream:
        return stream.read(1 << 16).lstrip()


def _is_treebank(path: str) -> bool:
    if path.removesuffix(".gz").endswith((".tag", ".tig")) or not _start(path).startswith(("(", "{", "[")):
        return False
    found = [item for _, item in islice(scan_any(path), TREES_CHECKED)]
    return bool(found) and not any(isinstance(item, str) for item in found)
