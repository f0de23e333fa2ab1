"""fastpcfg em"""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import click

from fastpcfg.cli.options import (
    encoding_option,
    model_encoding_option,
    seed_option,
    start_option,
    threads_option,
)
from fastpcfg.cli.outputs import check_grammar_output, force_option
from fastpcfg.cli.scheduler import cluster_at, scheduler_option
from fastpcfg.errors import UnsupportedError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.formats.table import file_contents, files_of
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.parsing.model_file import is_model_file
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.training.checkpoints import checkpoint_beside
from fastpcfg.training.em import ITERATIONS, TOLERANCE, Iteration, LimitWarning, em
from fastpcfg.training.random_grammar import random_grammar
from fastpcfg.training.raw_corpus import why_unparsed
from fastpcfg.training.raw_text import read_lexed, read_sentences

FAILURES_SHOWN = 5

option = partial(click.option, show_default=True)


@click.command()
@click.argument("sentences")
@option("-m", "--model", metavar="GRAMMAR", help="The grammar file to start from.")
@option("--nonterminals", type=click.IntRange(1), metavar="N", help="Start from a random grammar instead.")
@option("--tags", type=click.IntRange(1), metavar="N", help="The random grammar's tags.  [default: twice N]")
@option("-o", "--output", metavar="OUT", required=True, help="The grammar file to write.")
@force_option
@option("--brackets", is_flag=True, help="Read ( and ) as brackets that no constituent may cross.")
@option("--tokenized", is_flag=True, help="Spaces part the tokens, even for a grammar with its own.")
@option("--iterations", type=click.IntRange(0), default=ITERATIONS, help="The most updates in a run.")
@option("--tolerance", type=float, default=TOLERANCE, help="Stop at this relative change in log likelihood.")
@option("--pseudo-count", type=float, default=0.0, help="Added to each rule's expected count.")
@option(
    "--restarts", type=click.IntRange(0), default=0, help="More runs, from random weights; the best is kept."
)
@seed_option
@threads_option
@scheduler_option
@encoding_option
@model_encoding_option
@start_option
def command(
    sentences: str,
    model: str | None,
    nonterminals: int | None,
    tags: int | None,
    output: str,
    force: bool,
    brackets: bool,
    tokenized: bool,
    scheduler: str | None,
    encoding: str | None,
    model_encoding: str | None,
    start: str | None,
    **options: Any,
) -> None:
    """Re-estimate a grammar's probabilities from sentences.

    SENTENCES is a file, or - for standard input, of one sentence a line with spaces between its
    tokens. Each iteration's log likelihood goes to standard error. A killed run leaves
    OUT.checkpoint, and the same command resumes from it.

    \b
    Examples:
      fastpcfg em corpus.tok -m toy.pcfg -o learned.pcfg --iterations 20
      fastpcfg em corpus.tok --nonterminals 10 --restarts 4 --threads 4 -o induced.pcfg
      echo "cooks fry (rice in pans)" | fastpcfg em - --brackets -m toy.pcfg -o learned.pcfg
    """
    if bool(model) == bool(nonterminals) or (model and tags):
        raise click.UsageError("give either -m GRAMMAR, or --nonterminals N for a random grammar")
    inputs = [sentences, *(files_of(model) if model else [])]
    check_grammar_output(output, inputs, force)
    if start and not model:
        raise click.UsageError("--start needs a grammar, with -m")
    if model and is_model_file(model):
        raise UnsupportedError(f"{model} is a trained model, and em takes a grammar file")

    grammar = Grammar.load(model, encoding=model_encoding, start=start) if model else None
    if grammar and grammar.lexer and not (tokenized or brackets):
        corpus = dict(read_lexed(sentences, encoding, grammar.lexer))
    else:
        corpus = dict(read_sentences(sentences, encoding, brackets))
    if not grammar:
        words = chain.from_iterable(sentence.tokens for sentence in corpus.values())
        grammar = random_grammar(words, nonterminals or 0, tags, options["seed"])
    file_contents(grammar.normalized(), output)  # a format that cannot hold it is refused before the work

    warnings.simplefilter("ignore", LimitWarning)  # the reporter says it, with line numbers
    report = _reporter(grammar, corpus, options["restarts"] > 0)
    with checkpoint_beside(output, inputs) as checkpoint, cluster_at(scheduler) as executor:
        found = em(
            corpus.values(), grammar, executor=executor, checkpoint=checkpoint, report=report, **options
        )
        found.grammar.save(output)
    best = f" of restart {found.restart}" if options["restarts"] else ""
    click.echo(f"Saved the grammar{best} as {output}", err=True)


def _reporter(grammar: Grammar, corpus: dict[int, Sentence], restarts: bool) -> Callable[[Iteration], None]:
    lines, known = list(corpus), 0

    def report(iteration: Iteration) -> None:
        nonlocal known
        if len(iteration.unparsed) != known:
            model, known = GrammarModel(grammar), len(iteration.unparsed)
            too_large = iteration.past_limit
            impossible = [place for place in iteration.unparsed if place not in too_large]
            for places, cause in (impossible, "with no parse"), (list(too_large), "past a limit"):
                for place in places[:FAILURES_SHOWN]:
                    reason = too_large.get(place) or why_unparsed(model, corpus[lines[place]])
                    click.echo(f"line {lines[place]}: {reason}", err=True)
                if places:
                    click.echo(f"Left out, {cause}: {len(places):,} of {len(lines):,} sentences", err=True)
        run = f"restart {iteration.restart}, " if restarts else ""
        click.echo(
            f"{run}iteration {iteration.number}: log likelihood {iteration.loglikelihood:.6f}", err=True
        )

    return report
