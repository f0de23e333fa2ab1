"""`fastpcfg inspect`."""

from typing import Any

import click

from fastpcfg.cli.grammar_input import grammar_options, load_grammar
from fastpcfg.cli.outputs import check_grammar_output, force_option
from fastpcfg.grammar.formats.table import files_of


@click.command()
@grammar_options
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--renormalize", metavar="FILE", help="Write the PCFG with the same distribution over trees.")
@force_option
def command(format: str, renormalize: str | None, force: bool, **source: Any) -> None:
    """Report whether a grammar is proper and tight, its expected length and entropy, and its faults.

    GRAMMAR is a grammar file, or a trained model that is one grammar, such as a markov model.

    \b
    Examples:
      fastpcfg inspect english.pcfg
      fastpcfg inspect my.model --format json
      fastpcfg inspect scores.pcfg --weighted --renormalize probabilities.pcfg
    """
    grammar, _ = load_grammar(**source)
    if renormalize:
        check_grammar_output(renormalize, files_of(source["file"] or source["model"]), force)
    report = grammar.inspect()
    click.echo(report.to_json() if format == "json" else report)
    if renormalize:
        grammar.renormalized().save(renormalize)
