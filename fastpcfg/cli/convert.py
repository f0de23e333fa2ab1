"""`fastpcfg convert`."""

import os
import sys
import tempfile
from glob import glob

import click

from fastpcfg.cli.grammar_input import load_grammar
from fastpcfg.cli.options import encoding_option, heads_option, start_option
from fastpcfg.cli.outputs import check_grammar_output, check_trees_output, force_option
from fastpcfg.cli.tree_input import Flaws, keep_functions_option
from fastpcfg.errors import GrammarError
from fastpcfg.files import read_text
from fastpcfg.grammar.formats.table import FORMATS as GRAMMAR_FORMATS
from fastpcfg.grammar.formats.table import files_of, format_of_name
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.parsing.model_file import is_model_file
from fastpcfg.trees.brackets import TREE_SUFFIXES, tree_files
from fastpcfg.trees.conversion import WRITTEN_FORMATS, format_for, read_any, write_trees, writer
from fastpcfg.trees.heads import HeadRules


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("-o", "--output", metavar="FILE", help="Where to write.  [default: standard output]")
@force_option
@click.option(
    "--to",
    "--format",
    "target",
    type=click.Choice([*WRITTEN_FORMATS, *GRAMMAR_FORMATS]),
    help="Format to write.  [default: by the output's name, else ptb or pcfg]",
)
@click.option(
    "--from", "source", type=click.Choice(list(GRAMMAR_FORMATS)), help="Format of a grammar to read."
)
@click.option("--clean", is_flag=True, help="Trees: prepare them as for training.")
@keep_functions_option
@click.option("--weighted", is_flag=True, help="Grammars: read the numbers as plain weights.")
@click.option("--normalize", is_flag=True, help="Grammars: rescale each symbol's weights to sum to 1.")
@click.option(
    "--conditional", is_flag=True, help="Grammars: the PCFG that gives a sentence's trees the same shares."
)
@click.option("--cnf", is_flag=True, help="Grammars: convert to Chomsky normal form.")
@start_option
@heads_option
@encoding_option
def command(
    inputs: tuple[str, ...],
    output: str | None,
    force: bool,
    target: str | None,
    source: str | None,
    clean: bool,
    keep_functions: bool,
    weighted: bool,
    normalize: bool,
    conditional: bool,
    cnf: bool,
    start: str | None,
    heads: str,
    encoding: str | None,
) -> None:
    """Rewrite trees or a grammar in another format.

    Trees come from files, folders or standard input, in brackets or JSON. A grammar's format follows
    from its name: .pcfg or .cfg (NLTK), .rules (BitPar, disco-dop), .lt (Johnson) or .gr (Eisner).
    A trained model that is one grammar converts as that grammar.

    \b
    Examples:
      fastpcfg convert treebank/ --clean -o train.mrg
      fastpcfg convert parsed.mrg --to indented
      fastpcfg convert treebank/ --clean --to ud -o treebank.conllu
      echo "(S (NP I) (VP ran))" | fastpcfg convert -o tree.svg
      fastpcfg convert english.rules -o english.pcfg
    """
    inputs, output = inputs or ("-",), None if output == "-" else output
    if len(inputs) == 2 and not (output or inputs[1] == "-" or os.path.exists(inputs[1]) or glob(inputs[1])):
        raise click.UsageError(f"{inputs[1]} does not exist; to write to it, put -o before it")
    if keep_functions and not clean:
        raise click.UsageError("--keep-functions needs --clean; without it, every label is kept whole")
    is_model = is_model_file(inputs[0])
    reads_grammar = (
        is_model
        or source
        or weighted
        or normalize
        or conditional
        or cnf
        or start
        or format_of_name(inputs[0])
    )
    writes_grammar = target in GRAMMAR_FORMATS if target else output and format_of_name(output)
    if not (reads_grammar or writes_grammar):
        flaws = Flaws()
        files, rules = tree_files(inputs, flaws), HeadRules.load(heads, encoding)
        trees = flaws.checking(read_any(files, encoding, flaws, clean, keep_functions))
        if output:
            check_trees_output(output, files, force, format_for(output, target))
            write_trees(trees, output, target, rules)
        else:
            write = writer(target or "ptb", rules)
            sys.stdout.writelines(map(write.lines, trees))
    elif clean or target in WRITTEN_FORMATS or inputs[0].endswith(TREE_SUFFIXES):
        raise click.UsageError("trees convert to trees, and grammars to grammars; see also `fastpcfg train`")
    elif len(inputs) > 1 or inputs[0] == "-":
        raise click.UsageError("name one grammar file; a lexicon is found beside its rules")
    else:
        if output:
            check_grammar_output(output, inputs if is_model else files_of(inputs[0], source), force, target)
        if is_model:
            grammar = load_grammar(inputs[0], None, weighted, False, encoding, start)[0]
        else:
            grammar = Grammar.load(inputs[0], source, encoding, weighted or normalize or conditional, start)
        grammar = grammar.normalized() if normalize else grammar
        grammar = grammar.conditional_pcfg() if conditional else grammar
        _write_grammar(grammar.chomsky_normal_form() if cnf else grammar, output, target)


def _write_grammar(grammar: Grammar, output: str | None, target: str | None) -> None:
    if output:
        grammar.save(output, target)
    elif target and GRAMMAR_FORMATS[target].has_lexicon:
        raise click.UsageError(f"the {target} format is two files; name one with -o, as in -o out.rules")
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "grammar")
            try:
                grammar.save(path, target)
            except GrammarError as error:
                raise GrammarError(str(error).removeprefix(f"cannot write {path}: ")) from None
            sys.stdout.write(read_text(path))
