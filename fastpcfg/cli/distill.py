"""fastpcfg distill"""

from typing import Any

import click

from fastpcfg.cli.options import encoding_option, progress_bar, seed_option, threads_option
from fastpcfg.cli.outputs import check_model_output, force_option
from fastpcfg.cli.sentence_input import Reading, SentenceInput, reading_options
from fastpcfg.cli.train import TrainingTrees
from fastpcfg.cli.tree_input import keep_functions_option, show_flaw
from fastpcfg.models import distilled
from fastpcfg.parser import load
from fastpcfg.text.chunks import Lull
from fastpcfg.training.checkpoints import checkpoint_beside
from fastpcfg.trees.brackets import tree_files


class TakesManyTexts(click.Command):
    """Reads `--text a b` as `--text a --text b`, so that a shell's pattern can follow the option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for argument in args:
            follows_text = spelled[-2:-1] == ["--text"] and not argument.startswith("-")
            spelled += ["--text", argument] if follows_text else [argument]
        return super().parse_args(ctx, spelled)


@click.command(cls=TakesManyTexts)
@click.argument("teacher")
@click.argument("treebank", nargs=-1, required=True)
@click.option("--text", metavar="FILE...", multiple=True, required=True, help="Text without trees.")
@reading_options
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@force_option
@click.option(
    "--encoder", metavar="NAME", help="The pretrained encoder to start from.  [default: all-MiniLM-L6-v2]"
)
@click.option("--layers", type=click.IntRange(1), help="How many of its layers to keep.  [default: 4]")
@click.option("--passes", type=click.IntRange(1), help="Passes over the text.  [default: by its size]")
@keep_functions_option
@threads_option
@seed_option
@encoding_option
def command(
    teacher: str,
    treebank: tuple[str, ...],
    text: tuple[str, ...],
    reading: Reading,
    output: str,
    force: bool,
    keep_functions: bool,
    encoding: str | None,
    **options: Any,
) -> None:
    """Teach a fast model with any other.

    TEACHER is a model file. It parses the text, and the new model learns from that and from TREEBANK,
    read as `parse` and `train` read them. Teaching needs fastpcfg[transformer]; parsing with the result does
    not. The same command resumes from MODEL.checkpoint.

    \b
    Example:
      fastpcfg distill teacher.model treebank/ --text corpus/*.txt -o fast.model
    """
    distill = distilled.distill  # without PyTorch, this is where it says so
    parser = load(teacher)
    files, texts = tree_files(treebank, show_flaw), SentenceInput(text, reading, parser)
    inputs = [teacher, *files, *texts.files]
    check_model_output(output, inputs, force)
    given = {name: value for name, value in options.items() if value is not None}
    with checkpoint_beside(output, inputs) as checkpoint:
        trees = list(TrainingTrees(files, encoding, keep_functions))
        found = (each.tokens for each in texts.stream() if not isinstance(each, Lull))
        sentences = [tokens for tokens in found if isinstance(tokens, list)]
        with progress_bar() as progress:
            model = distill(parser.model, trees, sentences, progress=progress, checkpoint=checkpoint, **given)
        model.save(output)
    click.echo(
        f"Taught a model on {len(trees):,} trees and {len(sentences):,} sentences, and saved it as {output}",
        err=True,
    )
