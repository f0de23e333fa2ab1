"""fastpcfg rerank"""

import json
from collections.abc import Iterable
from typing import Any

import click
from click.core import ParameterSource

from fastpcfg import reranking
from fastpcfg.cli.cells import text_cell
from fastpcfg.cli.feature_functions import feature_option
from fastpcfg.cli.options import (
    encoding_option,
    heads_option,
    progress_bar,
    seed_option,
    threads_option,
)
from fastpcfg.cli.outputs import check_model_output, force_option, with_option_files
from fastpcfg.cli.parse import scored
from fastpcfg.cli.train import TrainingTrees, kind_options, read_options
from fastpcfg.cli.tree_input import show_flaw
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.limits import RERANKED_TREES
from fastpcfg.parsing.parse import Parse
from fastpcfg.reranking.features import BASE_SCORES, FeatureFunction
from fastpcfg.reranking.lists import read_lists
from fastpcfg.reranking.loading import load_reranker
from fastpcfg.reranking.oracle import oracle_trees
from fastpcfg.training.checkpoints import checkpoint_beside
from fastpcfg.trees.brackets import tree_files
from fastpcfg.trees.formats import FORMATS
from fastpcfg.trees.heads import HeadRules

Functions = dict[str, FeatureFunction]
reranker_option = click.option(
    "-m", "--model", metavar="FILE", required=True, help="A model with a reranker."
)


@click.group()
def command() -> None:
    """Train and use rerankers of k-best lists.

    A reranked model parses as any other does, with `fastpcfg parse -m MODEL`.

    \b
    Examples:
      fastpcfg rerank train treebank/ -o my.model --kind markov
      fastpcfg rerank features my.model
      fastpcfg parse dev.tok --tokenized --kbest 20 | fastpcfg rerank oracle dev.mrg
    """


@command.command()
@click.argument("treebank", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@force_option
@kind_options
@click.option(
    "--learner", type=click.Choice(["loglinear", "svm", "boosting"]), default="svm", show_default=True
)
@click.option(
    "-k", type=click.IntRange(1, RERANKED_TREES), default=20, show_default=True, help="Trees in a list."
)
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True, help="Parts of the treebank.")
@click.option("--lists", metavar="FILE", help="Another parser's list for each tree, in place of a model's.")
@click.option(
    "--regularization", type=float, default=1.0, show_default=True, help="More makes the weights smaller."
)
@feature_option
@heads_option
@threads_option
@seed_option
@encoding_option
def train(
    treebank: tuple[str, ...],
    output: str,
    force: bool,
    kind: str,
    settings: dict[str, str],
    learner: str,
    k: int,
    folds: int,
    lists: str | None,
    regularization: float,
    features: Functions,
    heads: str,
    threads: int,
    seed: int,
    encoding: str | None,
) -> None:
    """Train a model and a reranker of its best trees.

    Each fold of TREEBANK is parsed by a model trained on the others. MODEL.checkpoint keeps the folds
    that are done, and the same command resumes from it. With --lists, only a reranker is trained.

    \b
    Examples:
      fastpcfg rerank train treebank/ -o my.model --threads 4
      fastpcfg rerank train train.mrg -o my.model --kind markov --learner boosting --feature mine.py:depth
      fastpcfg rerank train train.mrg -o theirs.model --lists train.nbest
    """
    source = click.get_current_context().get_parameter_source
    if lists and {source(name) for name in ("kind", "settings", "k", "folds")} != {ParameterSource.DEFAULT}:
        raise click.UsageError("--lists takes the place of --kind, --option, -k and --folds")
    options, files = read_options(kind, settings), tree_files(treebank, show_flaw)
    inputs = [*files, *([lists] if lists else [])]
    check_model_output(output, inputs, force)
    shared: dict[str, Any] = {
        "features": features,
        "regularization": regularization,
        "heads": HeadRules.load(heads),
    }
    trees = list(TrainingTrees(files, encoding))
    with progress_bar() as progress:
        if lists:
            reranking.train_reranker(
                trees, read_lists(lists, encoding), learner, progress=progress, **shared
            ).save(output)
        else:
            beside = checkpoint_beside(output, with_option_files(inputs), options.get("checkpoint"))
            with beside as options["checkpoint"]:
                options.update(shared, k=k, folds=folds, threads=threads, seed=seed, progress=progress)
                reranking.train_reranked(trees, kind, learner, **options).save(output)
    click.echo(f"Trained a reranker on {len(trees):,} trees, and saved it as {output}", err=True)


@command.command()
@click.argument("lists", default="-")
@reranker_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", *FORMATS]),
    default="ptb",
    show_default=True,
    help="jsonl has each whole list; the others, its best tree.",
)
@feature_option
@encoding_option
def apply(lists: str, model: str, format_name: str, features: Functions, encoding: str | None) -> None:
    """Rerank lists from any parser.

    LISTS, or else standard input, has one tree a line, each after its log probability, and a blank line
    after each list. BLLIP's and Berkeley's lists and those of `fastpcfg parse --kbest` are read as they are.

    \b
    Examples:
      fastpcfg rerank apply test.nbest -m theirs.model > test.mrg
    """
    for parses in load_reranker(model, features).rerank(read_lists(lists, encoding)):
        best = parses[0] if parses else Parse([])
        if format_name == "jsonl":
            record = {"tokens": best.tokens, **scored(best), "kbest": list(map(scored, parses))}
            print(json.dumps(record, ensure_ascii=False))
        else:
            print(FORMATS[format_name].lines(best.tree), end="")


@command.command()
@click.argument("gold")
@click.argument("lists", default="-")
@encoding_option
def oracle(gold: str, lists: str, encoding: str | None) -> None:
    """Score the first and the best tree of each list.

    \b
    Examples:
      fastpcfg rerank oracle dev.mrg dev.nbest
      fastpcfg parse dev.tok --tokenized --kbest 20 | fastpcfg rerank oracle dev.mrg
    """
    trees, firsts = list(TrainingTrees(tree_files(gold, show_flaw), encoding)), []

    def noting_firsts() -> Iterable[list[Parse]]:
        for parses in read_lists(lists, encoding):
            firsts.append(parses[0].tree if parses else None)
            yield parses

    best = oracle_trees(trees, noting_firsts())
    for name, chosen in ("first", firsts), ("oracle", best):
        scores = evaluate(trees, chosen, heads=None)
        print(f"{name:<6}  F1 {scores.f1:6.2f}  exact match {scores.exact_match:6.2f}")


@command.command("features")
@click.argument("model")
@click.option(
    "-n", "--count", type=click.IntRange(0), default=20, show_default=True, help="Features to list."
)
def list_features(model: str, count: int) -> None:
    """List the heaviest features, after the weights of the parser's own scores.

    \b
    Examples:
      fastpcfg rerank features my.model -n 1000 | grep coordination
    """
    reranker = load_reranker(model)
    for name, weight in [*zip(BASE_SCORES, reranker.base_weights), *reranker.heaviest(count)]:
        print(f"{weight:+.4f}\t{text_cell(name)}")
