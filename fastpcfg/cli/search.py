"""`fastpcfg search`."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any

import click

from fastpcfg.cli.feature_functions import feature_option
from fastpcfg.cli.options import (
    encoding_option,
    heads_option,
    memory_limit_option,
    model_encoding_option,
    model_option,
    start_option,
    threads_option,
)
from fastpcfg.cli.pattern_counts import TABLE_FORMATS, write_counts
from fastpcfg.cli.sentence_input import Reading, SentenceInput, reading_options
from fastpcfg.cli.tree_input import show_flaw
from fastpcfg.documents.passages import Passage, answered
from fastpcfg.errors import FastpcfgError, TreeError
from fastpcfg.files import name_of
from fastpcfg.trees.brackets import check_most_are_read, costs_a_tree, tree_files
from fastpcfg.trees.cleaning import scan_cleaned
from fastpcfg.trees.formats import scan_any
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.pattern.matching import Matcher
from fastpcfg.trees.pattern.output import WRITERS, Found
from fastpcfg.trees.search import PatternSet, matcher
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.parsing.parse import Parse

# A line number or a passage of text, with its tree, or None for a sentence that cannot be searched.
Sentences = Iterator[tuple[int | Passage, Tree | None]]
Documents = Iterable[tuple[Any, Sentences]]

MATCH_FORMATS = (*WRITERS, "count")


@click.command()
@click.argument("arguments", nargs=-1, metavar="PATTERN [INPUT]...")
@click.option(
    "--patterns",
    "pattern_file",
    metavar="FILE",
    help="In place of PATTERN, a file of `name: pattern` lines. Writes their counts for each document.",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(dict.fromkeys(MATCH_FORMATS + TABLE_FORMATS))),
    help="What to write.  [default: context, or with --patterns, csv]",
)
@click.option("--every", is_flag=True, help="Report a node once for each way in which it fits.")
@click.option("--clean", is_flag=True, help="Remove empty elements and function tags first.")
@click.option("--text", is_flag=True, help="The input is running text, to be parsed first.")
@reading_options
@model_option
@heads_option
@feature_option
@threads_option
@memory_limit_option
@encoding_option
@model_encoding_option
@start_option
def command(
    arguments: tuple[str, ...],
    pattern_file: str | None,
    format_name: str | None,
    every: bool,
    clean: bool,
    text: bool,
    reading: Reading,
    model: str | None,
    heads: str,
    features: dict[str, Any],
    threads: int,
    encoding: str | None,
    model_encoding: str | None,
    start: str | None,
    memory_limit: str | None,
) -> None:
    """Find the nodes of trees that fit a Tregex pattern.

    INPUT is files, folders or standard input. It holds trees, or with --text, --tokenized, --lines,
    --text-column or -m, sentences to parse.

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
      fastpcfg search --patterns complexity.txt --text essays/ > counts.csv
    """
    formats = TABLE_FORMATS if pattern_file else MATCH_FORMATS
    format_name = format_name or formats[0]
    if format_name not in formats:
        raise click.UsageError(
            f"{'with' if pattern_file else 'without'} --patterns, --format is one of {', '.join(formats)}"
        )
    if not arguments and not pattern_file:
        raise click.UsageError("give a PATTERN, or a file of them with --patterns")
    rules = HeadRules.load(heads, encoding)

    def documents(inputs: tuple[str, ...]) -> Documents:
        if not (text or reading.is_asked_for or model or start):
            return _read(tree_files(inputs or "-", show_flaw), clean, encoding)
        from fastpcfg.parser import load

        parser = load(
            model, encoding=model_encoding, start=start, features=features, memory_limit=memory_limit
        )
        return _parsed(SentenceInput(inputs, reading, parser), threads)

    if pattern_file:
        patterns = PatternSet.load(pattern_file, rules, every=every)
        named = ((name, (tree for _, tree in sentences)) for name, sentences in documents(arguments))
        write_counts(patterns, named, format_name)
    else:
        _write_matches(matcher(arguments[0], rules, every), documents(arguments[1:]), format_name)


def _write_matches(compiled: Matcher, documents: Documents, format_name: str) -> None:
    found = ((name, place, tree) for name, sentences in documents for place, tree in sentences if tree)
    if format_name == "count":
        click.echo(sum(compiled.counts(tree)[0] for _, _, tree in found))
        return
    for index, (name, place, tree) in enumerate(found):
        if matches := compiled.matches(tree, index):
            line, written = (place, None) if isinstance(place, int) else (place.number, place)
            rows = WRITERS[format_name](Found(name, line, matches, written))
            sys.stdout.writelines(f"{row}\n" for row in rows)


def _show_skipped(file: str, line: int, cause: object) -> None:
    click.echo(f"{name_of(file)}:{line}: {cause}; skipped", err=True)


def _read(files: list[str], clean: bool, encoding: str | None) -> Documents:
    read = skipped = 0

    def sentences(file: str) -> Sentences:
        nonlocal read, skipped
        is_stray_text = None  # and nothing else; unknown while the file is empty
        for line, found in scan_cleaned(file, encoding) if clean else scan_any(file, encoding):
            is_stray_text = is_stray_text is not False and isinstance(found, str) and not costs_a_tree(found)
            if not isinstance(found, str):
                read += 1
                yield line, found
                continue
            _show_skipped(file, line, found)
            if costs_a_tree(found):
                skipped += 1
                yield line, None
        if is_stray_text:
            yield 1, None  # so that its zeros do not pass for counts

    yield from ((file, sentences(file)) for file in files)
    if not read:
        raise TreeError("the input has no trees; to search sentences, add --text")
    check_most_are_read(read, skipped)


def _parsed(source: SentenceInput, threads: int) -> Documents:
    def parses() -> Iterator[tuple["Parse", Passage]]:
        for run in source.runs(marks_ends=True):
            yield from answered(run, partial(source.parser.parse_many, threads=threads))
            sys.stdout.flush()

    def sentences(pairs: Iterable[tuple["Parse", Passage]]) -> Sentences:
        for parse, passage in takewhile(lambda pair: pair[1].number, pairs):
            if parse.tokens or isinstance(passage.tokens, FastpcfgError):
                if parse.tree is None:
                    _show_skipped(str(passage.document), passage.number, parse.error)
                yield passage, parse.tree

    pairs = parses()
    for first in pairs:
        yield first[1].document, sentences(chain([first], pairs))
