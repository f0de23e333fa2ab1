"""The grammar that `generate` and `inspect` work on."""

from collections.abc import Callable
from typing import Any

import click

from fastpcfg import exact
from fastpcfg.cli.options import encoding_option, start_option
from fastpcfg.errors import UnsupportedError
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.models.kinds import load_model
from fastpcfg.parser import refuse_start
from fastpcfg.parsing.model_file import is_model_file


def grammar_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the parameters of `load_grammar`."""
    options: list[Callable[..., Any]] = [
        click.argument("file", required=False, metavar="[GRAMMAR]"),
        click.option("-m", "--model", metavar="FILE", help="Another way to name GRAMMAR."),
        click.option("--weighted", is_flag=True, help="Read the grammar's numbers as plain weights."),
        click.option("--normalize", is_flag=True, help="First rescale each symbol's weights to sum to 1."),
        start_option,
        encoding_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def load_grammar(
    file: str | None,
    model: str | None,
    weighted: bool,
    normalize: bool,
    encoding: str | None,
    start: str | None,
) -> tuple[Grammar, "exact.GrammarModel | None"]:
    """The grammar, and the trained model that it came from, if any."""
    path = file or model
    if not path or (file and model):
        raise click.UsageError("name one grammar file or trained model")
    trained = None
    if is_model_file(path):
        refuse_start(start)
        loaded = load_model(path)
        if not isinstance(loaded, exact.GrammarModel):
            raise UnsupportedError(f"a {loaded.kind} model is not one grammar; a plain or a markov model is")
        grammar, trained = loaded.grammar, loaded
    else:
        grammar = Grammar.load(path, encoding=encoding, weighted=weighted or normalize, start=start)
    return grammar.normalized() if normalize else grammar, trained
