"""fastpcfg score"""

import os
import sys
from functools import partial
from typing import Any

import click

from fastpcfg.cli.feature_functions import feature_option
from fastpcfg.cli.options import (
    encoding_option,
    memory_limit_option,
    model_encoding_option,
    model_option,
    progress_bar,
    start_option,
    threads_option,
)
from fastpcfg.cli.score_output import SEPARATORS, Asked, WordTable, write_line, write_tree_line
from fastpcfg.cli.scores import Tally, score_sentences, score_trees
from fastpcfg.cli.sentence_input import Reading, SentenceInput, inputs_argument, reading_options
from fastpcfg.cli.tree_input import show_flaw
from fastpcfg.documents.passages import Passage, answered
from fastpcfg.parser import load
from fastpcfg.parsing.model import Model
from fastpcfg.trees.brackets import tree_files

# Input up to this size is counted first, so that the progress bar can tell the time left.
COUNTED_BYTES = 1 << 21


@click.command()
@inputs_argument
@model_option
@reading_options
@click.option("--surprisal", is_flag=True, help="Give each token's surprisal, in bits.")
@click.option(
    "--parts", is_flag=True, help="Add its lexical and syntactic parts, and the next word's entropy."
)
@click.option("--words", is_flag=True, help="Give all those for the text's own words, between white space.")
@click.option("--count", is_flag=True, help="Give each sentence's number of parses.")
@click.option("--trees", is_flag=True, help="Score given trees, in brackets or JSON, and not sentences.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", *SEPARATORS]),
    help="A line a sentence, or a row a word.  [default: tsv for surprisal alone, or else jsonl]",
)
@feature_option
@threads_option
@memory_limit_option
@encoding_option
@model_encoding_option
@start_option
def command(
    inputs: tuple[str, ...],
    model: str | None,
    reading: Reading,
    surprisal: bool,
    parts: bool,
    words: bool,
    count: bool,
    trees: bool,
    format_name: str | None,
    features: dict[str, Any],
    threads: int,
    encoding: str | None,
    model_encoding: str | None,
    start: str | None,
    memory_limit: str | None,
) -> None:
    """Write the log probability of each sentence or tree.

    Files, folders and patterns, or else standard input, hold running text unless --tokenized or --trees
    is given. Logs are natural. A sentence without a tree gets null and an error, and does not change the
    exit code.

    \b
    Examples:
      echo "The horse raced past the barn fell." | fastpcfg score --surprisal
      fastpcfg score items.csv --text-column sentence --id-column item --surprisal --words
      fastpcfg score sentences.tok --tokenized -m toy.pcfg --count
      fastpcfg score gold.mrg --trees -m my.model
    """
    surprisal = surprisal or parts or words
    format_name = format_name or ("tsv" if surprisal and not count else "jsonl")
    is_table = format_name != "jsonl"
    if trees and (surprisal or count or is_table):
        raise click.UsageError("--trees gives only log probabilities, as jsonl")
    if trees and (reading.layout.lines or reading.layout.text_column):
        raise click.UsageError("--lines and --text-column are for text, and not for --trees")
    if count and is_table:
        raise click.UsageError("--count needs --format jsonl")
    parser = load(model, encoding=model_encoding, start=start, features=features, memory_limit=memory_limit)
    if trees:
        _score_trees(parser.model, inputs, encoding)
    else:
        asked = Asked(surprisal or is_table, words, parts or words, count)
        _score_text(parser.model, SentenceInput(inputs, reading, parser), asked, format_name, threads)


def _score_trees(model: Model, inputs: tuple[str, ...], encoding: str | None) -> None:
    done = 0
    with progress_bar(unless=sys.stdout.isatty()) as progress:
        for file in tree_files(inputs or "-", show_flaw):
            for number, score in enumerate(score_trees(model, file, encoding), 1):
                write_tree_line(score, file, number)
                sys.stdout.flush()
                progress("Scoring", done := done + 1, 0)


def _score_text(model: Model, source: SentenceInput, asked: Asked, format_name: str, threads: int) -> None:
    sys.set_int_max_str_digits(0)  # a count of parses can have any number of digits
    scores = partial(
        score_sentences,
        model,
        surprisal=asked.surprisal,
        count=asked.count,
        threads=threads,
        parts=asked.parts,
    )
    write = partial(write_line, asked) if format_name == "jsonl" else WordTable(asked, format_name).write
    tally, is_slow = Tally(), asked.surprisal or asked.count
    total = _sentence_count(source) if is_slow and sys.stderr.isatty() and not sys.stdout.isatty() else 0
    with progress_bar(unless=sys.stdout.isatty()) as progress:
        for run in source.runs():
            for score, passage in answered(run, scores):
                tally.add(score)
                write(score, passage)
                if is_slow:
                    sys.stdout.flush()
                if score.error and format_name != "jsonl":
                    source.show_error(passage, score.error)
                progress("Scoring", tally.sentences, total)
            sys.stdout.flush()
    if tally.values:
        click.echo(tally, err=True)


def _sentence_count(source: SentenceInput) -> int:
    """Or 0, for input that is large or cannot be read twice."""
    are_files = all(file != "-" and os.path.isfile(file) for file in source.files)
    if not are_files or sum(map(os.path.getsize, source.files)) > COUNTED_BYTES:
        return 0
    return sum(isinstance(each, Passage) for each in source.stream())
