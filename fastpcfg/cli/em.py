"""fastpcfg em"""

import os
import warnings
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import click
import numpy as np

from fastpcfg.arrays import Floats
from fastpcfg.cli.options import (
    encoding_option,
    memory_limit_option,
    model_encoding_option,
    seed_option,
    start_option,
    threads_option,
)
from fastpcfg.cli.outputs import check_grammar_output, force_option
from fastpcfg.cli.scheduler import cluster_at, scheduler_option
from fastpcfg.errors import GrammarError, UnsupportedError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.grammar.formats.table import FORMATS, file_contents, files_of, format_of_name, naming, read_file
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.grammar.rules import Rule, Terminal
from fastpcfg.parsing.model_file import is_model_file
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.training.checkpoints import checkpoint_beside
from fastpcfg.training.em import ITERATIONS, TOLERANCE, Iteration, LimitWarning, em
from fastpcfg.training.random_grammar import random_grammar
from fastpcfg.training.raw_corpus import why_unparsed
from fastpcfg.training.raw_text import read_lexed, read_records, read_sentences, words_of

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
@option("--jsonl", is_flag=True, help="Read JSON lines, with weights, tags, spans or lattices.")
@option("--tokenized", is_flag=True, help="Spaces part the tokens, even for a grammar with its own.")
@option("--iterations", type=click.IntRange(0), default=ITERATIONS, help="The most updates in a run.")
@option("--tolerance", type=float, default=TOLERANCE, help="Stop at this relative change in log likelihood.")
@option("--pseudo-count", type=float, default=0.0, help="Added to each rule's expected count.")
@option("--pseudo-counts", metavar="RULES", help="A grammar file whose numbers are its rules' pseudo-counts.")
@option("--frozen", metavar="RULES", help="A grammar file of the rules that keep their weights.")
@option("--variational", is_flag=True, help="Variational Bayes, with the pseudo-counts as the prior.")
@option(
    "--restarts", type=click.IntRange(0), default=0, help="More runs, from random weights; the best is kept."
)
@seed_option
@threads_option
@memory_limit_option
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
    jsonl: bool,
    pseudo_counts: str | None,
    frozen: str | None,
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
      fastpcfg em corpus.tok -m toy.pcfg --variational --pseudo-count 0.1 -o sparse.pcfg
      echo "cooks fry (rice in pans)" | fastpcfg em - --brackets -m toy.pcfg -o learned.pcfg
    """
    if bool(model) == bool(nonterminals) or (model and tags):
        raise click.UsageError("give either -m GRAMMAR, or --nonterminals N for a random grammar")
    jsonl = jsonl or sentences.lower().removesuffix(".gz").endswith(".jsonl")
    if jsonl and brackets:
        raise click.UsageError('--brackets is for plain text; JSON lines have the key "brackets"')
    inputs = [sentences, *chain.from_iterable(map(files_of, filter(None, [model, pseudo_counts, frozen])))]
    check_grammar_output(output, inputs, force)
    if start and not model:
        raise click.UsageError("--start needs a grammar, with -m")
    if model and is_model_file(model):
        raise UnsupportedError(f"{model} is a trained model, and em takes a grammar file")

    grammar = Grammar.load(model, encoding=model_encoding, start=start) if model else None
    if jsonl:
        records = list(read_records(sentences, encoding))
        corpus = {line: sentence for line, sentence, _ in records}
        options["weights"] = [weight for _, _, weight in records]
    elif grammar and grammar.lexer and not (tokenized or brackets):
        corpus = dict(read_lexed(sentences, encoding, grammar.lexer))
    else:
        corpus = dict(read_sentences(sentences, encoding, brackets))
    if not grammar:
        words = chain.from_iterable(map(words_of, corpus.values()))
        grammar = random_grammar(words, nonterminals or 0, tags, options["seed"])
    if frozen:
        options["frozen"] = list(_listed_rules(grammar, frozen, model_encoding))
    if model and os.path.isfile(model):  # a pipe cannot be read again
        options["pseudo_count"] = _own_pseudo_counts(model, model_encoding, start, options["pseudo_count"])
    if pseudo_counts:
        listed = _listed_rules(grammar, pseudo_counts, model_encoding)
        options["pseudo_count"] = np.full(len(grammar.lhs), options["pseudo_count"])
        options["pseudo_count"][list(listed)] = list(listed.values())
    # A format that cannot hold the result is refused before the work.
    file_contents(grammar.normalized(), output)
    if options["variational"] and FORMATS[format_of_name(output) or "pcfg"].holds_counts:
        raise click.UsageError("--variational gives weights that sum to less than 1, which only .pcfg holds")

    warnings.simplefilter("ignore", LimitWarning)  # the reporter says it, with line numbers
    report = _reporter(grammar, corpus, options["restarts"] > 0)
    with checkpoint_beside(output, inputs) as checkpoint, cluster_at(scheduler) as executor:
        found = em(
            corpus.values(), grammar, executor=executor, checkpoint=checkpoint, report=report, **options
        )
        found.grammar.save(output)
    best = f" of restart {found.restart}" if options["restarts"] else ""
    click.echo(f"Saved the grammar{best} as {output}", err=True)


def _own_pseudo_counts(path: str, encoding: str | None, start: str | None, default: float) -> Floats | float:
    """Those that a file in Johnson's format has beside its weights."""
    draft = read_file(path, None, encoding, start)
    if not draft.pseudo_counts:
        return default
    draft.weights = [draft.pseudo_counts.get(rule, default) for rule in range(len(draft.lhs))]
    return Grammar.from_draft(draft, weighted=True).weights


def _listed_rules(grammar: Grammar, path: str, encoding: str | None) -> dict[int, float]:
    """The places in the grammar of a file's rules, each with its number in the file.

    Rules are matched by their names, since a part of a grammar without quotes cannot tell words from symbols.
    """
    places: dict[tuple[str, ...], list[int]] = {}
    for place, rule in enumerate(grammar.rules):
        places.setdefault(_names(rule), []).append(place)
    found = {}
    for rule in Grammar.load(path, encoding=encoding, weighted=True).rules:
        alike = places.get(_names(rule), [])
        same = [place for place in alike if len(alike) == 1 or grammar.rules[place][:2] == rule[:2]]
        if not same:
            with naming(path):
                raise GrammarError(f"the grammar has no rule {rule}")
        found[same[0]] = rule.weight or 0.0
    return found


def _names(rule: Rule) -> tuple[str, ...]:
    return tuple(str(item.word if isinstance(item, Terminal) else item) for item in (rule.lhs, *rule.rhs))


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
        figures = f"log likelihood {iteration.loglikelihood:.6f}"
        figures += "" if iteration.bound is None else f", bound {iteration.bound:.6f}"
        click.echo(
            f"{run}iteration {iteration.number}: {figures}",
            err=True,
        )

    return report
