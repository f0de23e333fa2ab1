"""`fastpcfg generate`."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any

import click

from fastpcfg.cli.grammar_input import grammar_options, load_grammar
from fastpcfg.cli.options import seed_option
from fastpcfg.grammar.analysis.generation import best_trees, sample_sentences, sample_trees
from fastpcfg.parsing.parse import Parse
from fastpcfg.trees.formats import FORMATS
from fastpcfg.trees.tree import Tree, escape


@click.command()
@grammar_options
@click.option(
    "-n",
    "--count",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="How many to write.",
)
@click.option("--length", type=click.IntRange(0), help="Sample only sentences of this many words.")
@click.option(
    "--max-length", type=click.IntRange(0), help="Sample only sentences of at most this many words."
)
@click.option("--best", is_flag=True, help="List the most probable trees, each after its log probability.")
@click.option("--format", type=click.Choice(list(FORMATS)), default="tokens", show_default=True)
@seed_option
def command(
    count: int, length: int | None, max_length: int | None, best: bool, format: str, seed: int, **source: Any
) -> None:
    """Write random sentences or trees of a grammar, or its most probable ones.

    GRAMMAR is a grammar file, or a trained model that is one grammar, such as a markov model.

    \b
    Examples:
      fastpcfg generate english.pcfg -n 100 --seed 7
      fastpcfg generate my.model --length 12 --format ptb
      fastpcfg generate english.pcfg --best -n 5
      fastpcfg generate unweighted.cfg --normalize
    """
    if best and (length is not None or max_length is not None):
        raise click.UsageError("--length and --max-length apply to sampling, not to --best")
    grammar, model = load_grammar(**source)
    labels, count = model.labels if model else None, min(count, sys.maxsize)

    def spell(words: Sequence[Hashable]) -> str:
        return "".join(map(str, words)) if grammar.reads_characters else " ".join(map(escape, words))

    def show(tree: Tree) -> str:
        if format == "tokens" and grammar.reads_characters:
            return spell(tree.leaves())
        return FORMATS[format](model.readout.restore(Parse(tree.leaves(), tree)).tree if model else tree)

    lines: Iterable[str]
    if best:
        gap = "\n" if FORMATS[format].ending else "\t"
        lines = (
            f"{logprob:.6f}{gap}{show(tree)}" for tree, logprob in islice(best_trees(grammar, labels), count)
        )
    elif format == "tokens":
        lines = map(spell, sample_sentences(grammar, count, seed, length, max_length))
    else:
        lines = (show(tree) for tree in sample_trees(grammar, count, seed, length, max_length, labels))
    sys.stdout.writelines(line + "\n" for line in lines if line or not FORMATS[format].needs_words)
