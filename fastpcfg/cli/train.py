"""fastpcfg train"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import click

from fastpcfg.cli.options import (
    encoding_option,
    progress_bar,
    seed_option,
    settings_option,
    threads_option,
    typed_setting,
)
from fastpcfg.cli.outputs import check_model_output, force_option, with_option_files
from fastpcfg.cli.scheduler import cluster_at, scheduler_option
from fastpcfg.cli.tree_input import Flaws, keep_functions_option, show_flaw
from fastpcfg.models import kinds
from fastpcfg.training.checkpoints import checkpoint_beside
from fastpcfg.trees.brackets import check_most_are_read, tree_files
from fastpcfg.trees.cleaning import training_trees
from fastpcfg.trees.tree import Tree


def kind_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the parameters of `read_options`."""
    kind = click.option(
        "--kind",
        type=click.Choice(kinds.TRAINED_KINDS),
        default=kinds.DEFAULT_KIND,
        show_default=True,
        help="The kind of model.",
    )
    return kind(settings_option("An option of that kind.")(command))


def read_options(kind: str, settings: dict[str, str]) -> dict[str, Any]:
    kinds.KINDS[kind].check_options(settings)
    return {
        name: typed_setting(name, value, kinds.KINDS[kind].options[name]) for name, value in settings.items()
    }


class TrainingTrees:
    """Streams a treebank, and counts its trees. After the last, it fails if most were malformed."""

    def __init__(self, files: list[str], encoding: str | None, keep_functions: bool = False) -> None:
        self.read, self.flaws = 0, Flaws()
        self._trees = training_trees(files, encoding, self.flaws, keep_functions)

    def __iter__(self) -> Iterator[Tree]:
        for tree in filter(None, self._trees):
            self.read += 1
            yield tree
        check_most_are_read(self.read, self.flaws.skipped)


@click.command()
@click.argument("treebank", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@force_option
@kind_options
@keep_functions_option
@threads_option
@scheduler_option
@seed_option
@encoding_option
def command(
    treebank: tuple[str, ...],
    output: str,
    force: bool,
    kind: str,
    settings: dict[str, str],
    keep_functions: bool,
    threads: int,
    scheduler: str | None,
    seed: int,
    encoding: str | None,
) -> None:
    """Train a model on bracketed trees.

    TREEBANK is a file, gzipped or not, a folder, a pattern, or - for standard input. Malformed trees
    are reported and skipped, and if most are, nothing is trained. A kind that trains slowly keeps
    MODEL.checkpoint, and the same command resumes from it.

    \b
    Examples:
      fastpcfg train treebank/ -o my.model --threads 4
      fastpcfg train 'corpus/*.psd' -o icelandic.model --kind markov
      fastpcfg train train.mrg -o small.model --kind markov --option max_rules=4000
    """
    options = read_options(kind, settings)
    files = tree_files(treebank, show_flaw)
    check_model_output(output, files, force)
    if scheduler:
        kinds.KINDS[kind].check_takes_executor()

    with ExitStack() as stack:
        if "checkpoint" in kinds.KINDS[kind].options:
            beside = checkpoint_beside(output, with_option_files(files), options.get("checkpoint"))
            options["checkpoint"] = stack.enter_context(beside)
        executor = stack.enter_context(cluster_at(scheduler))
        trees = TrainingTrees(files, encoding, keep_functions)
        with progress_bar() as progress:
            model = kinds.train(trees, kind, threads, seed, progress, executor, **options)
        model.save(output)
    flaws = f" ({trees.flaws.skipped:,} skipped)" if trees.flaws.skipped else ""
    click.echo(f"Trained a {kind} model on {trees.read:,} trees{flaws}, and saved it as {output}", err=True)
