"""`fastpcfg search`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from fastpcfg.cli.feature_functions import feature_option
from fastpcfg.cli.options import (
    encoding_option,
    heads_option,
    model_encoding_option,
    model_option,
    start_option,
    threads_option,
)
from fastpcfg.cli.sentence_input import abbreviations_options, arrivals, tokenized_option
from fastpcfg.cli.tree_input import show_flaw
from fastpcfg.errors import FastpcfgError, TreeError
from fastpcfg.files import name_of
from fastpcfg.trees.brackets import check_most_are_read, costs_a_tree, tree_files
from fastpcfg.trees.cleaning import scan_cleaned
from fastpcfg.trees.formats import scan_any
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.pattern.output import WRITERS, Found
from fastpcfg.trees.search import matcher
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.parser import Parser

# A file, a line or sentence number, and a tree or the reason why there is none.
Source = Iterator[tuple[str, int, Tree | str]]


@click.command()
@click.argument("pattern")
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option(
    "--format",
    "format_name",
    type=click.Choice([*WRITERS, "count"]),
    default="context",
    show_default=True,
    help="What to write for each match.",
)
@click.option("--clean", is_flag=True, help="Remove empty elements and function tags first.")
@click.option("--text", is_flag=True, help="The input is running text, to be parsed first.")
@tokenized_option
@abbreviations_options
@model_option
@heads_option
@feature_option
@threads_option
@encoding_option
@model_encoding_option
@start_option
def command(
    pattern: str,
    inputs: tuple[str, ...],
    format_name: str,
    clean: bool,
    text: bool,
    tokenized: bool,
    abbreviations: list[str],
    model: str | None,
    heads: str,
    features: dict[str, Any],
    threads: int,
    encoding: str | None,
    model_encoding: str | None,
    start: str | None,
) -> None:
    """Find the nodes of trees that fit a Tregex or TGrep2 pattern.

    INPUT is files, folders or standard input. It holds trees, or with --text, --tokenized or -m,
    sentences to parse.

    \b
    A < B   A is the parent of B    A . B   A is directly before B
    A << B  A is above B            A $ B   A is a sister of B
    A <# B  B is the head of A      A subject-of B, A object-of B
    !, |, [ ] combine relations; /regex/; __ is any node; NP=x names one

    \b
    Examples:
      fastpcfg search 'NP < PP' treebank/
      fastpcfg search 'IBM subject-of bought' --text news.txt
      fastpcfg search '@VP <# /^VB/=verb < @NP=object' treebank/ --format jsonl
    """
    compiled = matcher(pattern, HeadRules.load(heads, encoding))
    files = tree_files(inputs or "-", show_flaw)
    if text or tokenized or model or start:
        from fastpcfg.parser import load

        source = _parsed(
            files,
            load(model, encoding=model_encoding, start=start, features=features),
            tokenized,
            abbreviations,
            threads,
            encoding,
        )
    else:
        source = _read(files, clean, encoding)
    count = 0
    for index, (file, line, tree) in enumerate(source):
        if isinstance(tree, str):
            click.echo(f"{name_of(file)}:{line}: {tree}; skipped", err=True)
        elif matches := compiled.matches(tree, index):
            count += len(matches)
            if format_name != "count":
                sys.stdout.writelines(f"{row}\n" for row in WRITERS[format_name](Found(file, line, matches)))
    if format_name == "count":
        click.echo(count)


def _read(files: list[str], clean: bool, encoding: str | None) -> Source:
    read = skipped = 0
    for file in files:
        for line, found in scan_cleaned(file, encoding) if clean else scan_any(file, encoding):
            read += not isinstance(found, str)
            skipped += isinstance(found, str) and costs_a_tree(found)
            if found:
                yield file, line, found
    if not read:
        raise TreeError("the input has no trees; to search sentences, add --text")
    check_most_are_read(read, skipped)


def _parsed(
    files: list[str],
    parser: "Parser",
    tokenized: bool,
    abbreviations: list[str],
    threads: int,
    encoding: str | None,
) -> Source:
    for file in files:
        number = 0
        for sentences, _ in arrivals(file, tokenized, encoding, abbreviations):
            for parse, given in zip(parser.parse_many(sentences, threads), sentences):
                number += 1
                if parse.tokens or isinstance(given, FastpcfgError):
                    yield file, number, parse.tree or str(parse.error)
            sys.stdout.flush()
