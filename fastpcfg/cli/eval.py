"""`fastpcfg eval`."""

import json
from functools import partial

import click

from fastpcfg import evaluation
from fastpcfg.cli.options import encoding_option, heads_option, seed_option
from fastpcfg.evaluation.pairing import read_aligned
from fastpcfg.evaluation.parseval import Scores, evaluate
from fastpcfg.evaluation.reports import as_data, as_text
from fastpcfg.trees.heads import HeadRules

warn = partial(click.echo, err=True)


@click.command()
@click.argument("gold")
@click.argument("test")
@click.option("--against", metavar="OTHER", help="Another parser's trees, for a paired bootstrap test.")
@click.option(
    "--errors", type=click.IntRange(0), default=10, show_default=True, help="Commonest errors to list."
)
@click.option(
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@heads_option
@seed_option
@encoding_option
def command(
    gold: str,
    test: str,
    against: str | None,
    errors: int,
    format_name: str,
    heads: str,
    seed: int,
    encoding: str | None,
) -> None:
    """Score a parser's trees against gold trees.

    GOLD and TEST are files, folders, quoted patterns or - for standard input, in brackets or JSON.
    Treebanks may be as published. The root and punctuation are not counted, and a sentence without a
    parse costs recall.

    \b
    Examples:
      fastpcfg eval test.mrg parsed.mrg
      fastpcfg parse --tokenized test.tok | fastpcfg eval test.mrg - --format json
      fastpcfg eval test.mrg new.mrg --against old.mrg
    """
    paths = [test, against] if against else [test]
    if [gold, *paths].count("-") > 1:
        raise click.UsageError("only one file can be standard input")
    rules = HeadRules.load(heads, encoding)
    gold_trees, outputs = read_aligned(gold, paths, encoding, warn)
    scores = evaluate(gold_trees, outputs[0], rules)
    _warn_of_words(test, scores)
    data, text = as_data(scores, errors), as_text(scores, errors)
    if against:
        other = evaluate(gold_trees, outputs[1], heads=None)
        _warn_of_words(against, other)
        result = evaluation.paired_bootstrap(scores, other, seed=seed)
        data["bootstrap"] = {"other_f1": other.f1, **result._asdict()}
        text += (
            f"\n\nF1 {scores.f1:.2f} against {other.f1:.2f}: difference {result.difference:+.2f}, "
            f"95% interval {result.interval[0]:+.2f} to {result.interval[1]:+.2f}, "
            f"p = {result.p_value:.4f} (paired bootstrap)"
        )
    click.echo(json.dumps(data) if format_name == "json" else text)


def _warn_of_words(path: str, scores: Scores) -> None:
    for number, difference in scores.mismatched.items():
        warn(f"{path}, sentence {number}: {difference}; counted as failed")
    if scores.respelled_words:
        warn(f"{path}: {scores.respelled_words} words differ from the gold words; scored by position")
