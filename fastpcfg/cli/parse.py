"""fastpcfg parse"""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click

from fastpcfg.cli.feature_functions import feature_option
from fastpcfg.cli.options import (
    encoding_option,
    heads_option,
    memory_limit_option,
    model_encoding_option,
    model_option,
    progress_bar,
    settings_option,
    start_option,
    threads_option,
    typed_setting,
)
from fastpcfg.cli.scheduler import cluster_at, scheduler_option
from fastpcfg.cli.sentence_input import Reading, SentenceInput, inputs_argument, reading_options
from fastpcfg.documents.origins import origin_of
from fastpcfg.documents.passages import Passage, Tokens, answered
from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.searches.table import SEARCHES
from fastpcfg.parser import Parser, open_model
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.options import check_option_names
from fastpcfg.parsing.parse import Parse
from fastpcfg.trees import ud
from fastpcfg.trees.conllu import Origin
from fastpcfg.trees.dependencies import to_conllu
from fastpcfg.trees.formats import FORMATS
from fastpcfg.trees.heads import HeadRules

Writer = Callable[[list[Parse], Passage], str]
OPENING_SPANS = 1_000


@click.command()
@inputs_argument
@model_option
@reading_options
@click.option(
    "--search", type=click.Choice(list(SEARCHES)), help="How to search.  [default: the model's own]"
)
@settings_option("An option of that search, such as threshold=6.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", *FORMATS, "ud"]),
    help="How to write trees.  [default: text on a terminal, or else ptb]",
)
@click.option("--kbest", type=click.IntRange(1), metavar="N", help="Add the N best trees to jsonl output.")
@feature_option
@heads_option
@threads_option
@memory_limit_option
@scheduler_option
@encoding_option
@model_encoding_option
@start_option
def command(
    inputs: tuple[str, ...],
    model: str | None,
    reading: Reading,
    search: str | None,
    settings: dict[str, str],
    format_name: str | None,
    kbest: int | None,
    features: dict[str, Any],
    heads: str,
    threads: int,
    memory_limit: str | None,
    scheduler: str | None,
    encoding: str | None,
    model_encoding: str | None,
    start: str | None,
) -> None:
    """Write the best tree of each sentence.

    Files, folders and patterns, or else standard input, hold running text unless --tokenized is given. A
    sentence without a tree is written as (()), with the reason on standard error, and does not change the
    exit code.

    \b
    Examples:
      echo "The cat sat on the mat." | fastpcfg parse
      fastpcfg parse essays/ --format jsonl > essays.jsonl
      fastpcfg parse posts.csv --text-column body --id-column id --format ud
      fastpcfg parse sentences.tok --tokenized -m toy.pcfg
      fastpcfg parse book.txt -m markov.model --search beam --option width=20
    """
    format_name = format_name or ("jsonl" if kbest else "text" if sys.stdout.isatty() else "ptb")
    if kbest and format_name != "jsonl":
        raise click.UsageError("--kbest needs --format jsonl")
    opened = open_model(model, model_encoding, start)
    parser = Parser(
        opened,
        search,
        features=features,
        memory_limit=memory_limit,
        **_search_options(opened, search, settings),
    )
    write = _writer(format_name, kbest, heads, reading.layout.numbers_documents)
    source = SentenceInput(inputs, reading, parser)
    done, advise = 0, source.is_prose and parser.model.kind == "grammar"
    with cluster_at(scheduler) as executor, progress_bar(unless=sys.stdout.isatty()) as progress:

        def lists(sentences: Iterable[Tokens], threads: int) -> Iterable[list[Parse]]:
            if kbest:
                return parser.kbest_many(sentences, kbest, threads, executor)
            return ([parse] for parse in parser.parse_many(sentences, threads, executor))

        def answers(sentences: Iterator[Tokens]) -> Iterator[list[Parse]]:
            yield from lists(_opening(sentences), 1)
            yield from lists(sentences, threads)

        for run in source.runs():
            for parses, passage in answered(run, answers):
                done, parse = done + 1, parses[0]
                sys.stdout.write(write(parses, passage))
                if parse.error and format_name != "jsonl":
                    source.show_error(passage, parse.error)
                    if advise and parse.tokens:
                        click.echo(
                            "The input is read as English text; for one sentence a line, add --tokenized",
                            err=True,
                        )
                        advise = False
                progress("Parsing", done, 0)
            sys.stdout.flush()


def _opening(sentences: Iterator[Tokens]) -> list[Tokens]:
    """The first few, for one thread.

    A grammar's first batch chooses its kernel and so its `items`, which must not depend on the threads.
    """
    opening, spans = [], 0
    for tokens in sentences:
        opening.append(tokens)
        spans += 1 + (len(tokens) ** 2 // 2 if isinstance(tokens, list) else 0)
        if spans > OPENING_SPANS:
            break
    return opening


def _search_options(model: Model, search: str | None, settings: dict[str, str]) -> dict[str, object]:
    types = model.option_types(search)
    try:
        check_option_names(f"the {model.search_named(search)} search", settings, types)
    except FastpcfgError as error:
        raise click.BadParameter(str(error), param_hint="--option") from None
    return {name: typed_setting(name, value, types[name]) for name, value in settings.items()}


def _writer(format_name: str, kbest: int | None, heads: str, has_distinct_ids: bool) -> Writer:
    if format_name == "jsonl":
        return lambda parses, passage: json.dumps(_record(parses, passage, kbest), ensure_ascii=False) + "\n"
    if format_name == "ud":
        return _conllu_writer(
            lambda parse, origin: ud.to_ud(parse.tree, tokens=parse.tokens, error=parse.error, origin=origin),
            has_distinct_ids,
        )
    if format_name == "conllu":
        rules = HeadRules.load(heads)
        return _conllu_writer(
            lambda parse, origin: to_conllu(parse.tree, rules, parse.tokens, origin), has_distinct_ids
        )
    return lambda parses, passage: FORMATS[format_name](parses[0].tree) + "\n"


def _conllu_writer(sentence: Callable[[Parse, Origin], str], has_distinct_ids: bool) -> Writer:
    """A sentence without words gives no text, so the next may have to open the document."""
    is_open = False
    last_numbers: dict[str, int] | None = None if has_distinct_ids else {}

    def write(parses: list[Parse], passage: Passage) -> str:
        nonlocal is_open
        is_open = is_open and passage.number > 1
        text = sentence(parses[0], origin_of(passage, not is_open, last_numbers))
        is_open = is_open or bool(text)
        return text

    return write


def _record(parses: list[Parse], passage: Passage, kbest: int | None) -> dict[str, Any]:
    parse = parses[0]
    record = {"tokens": parse.tokens, **scored(parse), "error": parse.error, "items": parse.items}
    record |= passage.place()
    if parse.derivation:
        record["derivation"] = str(parse.derivation)
    if kbest:
        record["kbest"] = [] if parse.error else list(map(scored, parses))
    return record


def scored(parse: Parse) -> dict[str, Any]:
    tree = None if parse.tree is None else str(parse.tree)
    return {"tree": tree, "logprob": parse.logprob if math.isfinite(parse.logprob) else None}
