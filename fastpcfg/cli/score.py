"""fastpcfg score"""

import csv
import json
import math
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click

from fastpcfg.cli.cells import text_cell
from fastpcfg.cli.feature_functions import feature_option
from fastpcfg.cli.options import (
    encoding_option,
    model_encoding_option,
    model_option,
    progress_bar,
    start_option,
    threads_option,
)
from fastpcfg.cli.scores import Score, Tally, score_sentences, score_trees
from fastpcfg.cli.sentence_input import abbreviations_options, arrivals, file_argument, tokenized_option
from fastpcfg.parser import load

SEPARATORS = {"tsv": "\t", "csv": ","}
COLUMNS = ["sentence", "position", "word", "surprisal", "unknown", "end"]


@click.command()
@file_argument
@model_option
@tokenized_option
@abbreviations_options
@click.option("--surprisal", is_flag=True, help="Give each word's surprisal, in bits.")
@click.option("--count", is_flag=True, help="Give each sentence's number of parses.")
@click.option("--trees", is_flag=True, help="Score given trees, in brackets or JSON, and not sentences.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", *SEPARATORS]),
    help="A line a sentence, or a row a word.  [default: tsv for --surprisal alone, or else jsonl]",
)
@feature_option
@threads_option
@encoding_option
@model_encoding_option
@start_option
def command(
    file: str,
    model: str | None,
    tokenized: bool,
    abbreviations: list[str],
    surprisal: bool,
    count: bool,
    trees: bool,
    format_name: str | None,
    features: dict[str, Any],
    threads: int,
    encoding: str | None,
    model_encoding: str | None,
    start: str | None,
) -> None:
    """Write the log probability of each sentence or tree.

    FILE, or else standard input, is running text unless --tokenized or --trees is given. Logs are
    natural. A sentence without a tree gets null and an error, and does not change the exit code.

    \b
    Examples:
      echo "The horse raced past the barn fell." | fastpcfg score --surprisal
      fastpcfg score sentences.tok --tokenized -m toy.pcfg --count
      fastpcfg score gold.mrg --trees -m my.model
    """
    format_name = format_name or ("tsv" if surprisal and not count else "jsonl")
    is_table = format_name != "jsonl"
    if trees and (surprisal or count or is_table):
        raise click.UsageError("--trees gives only log probabilities, as jsonl")
    if count and is_table:
        raise click.UsageError("--count needs --format jsonl")
    surprisal = surprisal or is_table
    loaded = load(model, encoding=model_encoding, start=start, features=features).model
    groups: Iterable[Iterable[Score]]
    if trees:
        groups = ([score] for score in score_trees(loaded, file, encoding))
    else:
        arrived = arrivals(file, tokenized, encoding, abbreviations)
        groups = (score_sentences(loaded, each.sentences, surprisal, count, threads) for each in arrived)

    sys.set_int_max_str_digits(0)  # a count of parses can have any number of digits
    write = _table_writer(SEPARATORS[format_name]) if is_table else partial(_write_line, surprisal, count)
    tally = Tally()
    with progress_bar(unless=sys.stdout.isatty()) as progress:
        for group in groups:
            for score in group:
                tally.add(score)
                write(tally.sentences, score)
                if score.error and is_table:
                    click.echo(
                        f"{'line' if tokenized else 'sentence'} {tally.sentences}: {score.error}", err=True
                    )
                progress("Scoring", tally.sentences, 0)
            sys.stdout.flush()
    if tally.values:
        click.echo(tally, err=True)


def _write_line(surprisal: bool, count: bool, number: int, score: Score) -> None:
    record: dict[str, Any] = {"tokens": score.tokens, "logprob": _finite(score.logprob)}
    if surprisal:
        record["surprisal"] = score.surprisal and list(map(_finite, score.surprisal))
        record["unknown"] = score.unknown
    if count:
        record["parses"] = "inf" if score.parses == math.inf else score.parses
    sys.stdout.write(json.dumps({**record, "error": score.error}, ensure_ascii=False) + "\n")


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _table_writer(separator: str) -> Callable[[int, Score], None]:
    """Spells infinity and truth values in the one way that both R and pandas read."""
    table = csv.writer(sys.stdout, delimiter=separator, lineterminator="\n")
    table.writerow(COLUMNS)

    def write(number: int, score: Score) -> None:
        rows = zip([*score.tokens, "</s>"], score.surprisal or (), [*(score.unknown or ()), False])
        for position, (word, bits, unknown) in enumerate(rows if score.tokens or not score.error else (), 1):
            flags = (str(flag).upper() for flag in (unknown, position > len(score.tokens)))
            table.writerow([number, position, text_cell(word), "Inf" if bits == math.inf else bits, *flags])

    return write
