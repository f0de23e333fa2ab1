"""The kinds of model: how each is trained and loaded. A kind's own modules load when it is used."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from itertools import chain, islice
from typing import NamedTuple

from fastpcfg import trees as treebanks
from fastpcfg.arrays import Seed, seed_number
from fastpcfg.errors import FastpcfgError, ModelError, UnsupportedError
from fastpcfg.files import StrPath
from fastpcfg.parallel import Executor, Progress, no_progress
from fastpcfg.parsing.answers import Answer
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.model_file import Stored, read_archive
from fastpcfg.parsing.options import Options, check_option_names, simple_type
from fastpcfg.trees.tree import Tree

ENGLISH_MODEL = os.path.join(os.path.dirname(__file__), "english.model")
DEFAULT_KIND = "latent"

_COMMON = ("trees", "threads", "seed", "progress", "executor")


class Kind(NamedTuple):
    """`model` is its class as `module:name`, and `trainer` the module with its `train`.

    That takes `(trees, *, threads, seed, progress)` and the kind's own options. One that can resume a
    killed run also takes `checkpoint`, a path, and one that can work on a cluster takes `executor`.
    A kind that `has_base` keeps another model in its archive's part "base", and `from_archive` gets it.
    """

    name: str
    model: str
    trainer: str | None = None
    has_base: bool = False
    streams: bool = False  # its `train` goes through the trees once, and so gets an iterator

    @property
    def model_class(self) -> type[Model]:
        module, _, name = self.model.partition(":")
        return getattr(import_module(module), name)

    @property
    def answers(self) -> frozenset[Answer]:
        return self.model_class.answers

    @property
    def searches(self) -> Mapping[str, type[Options]]:
        return self.model_class.searches

    @property
    def train(self) -> Callable[..., Model]:
        return import_module(str(self.trainer)).train

    @property
    def options(self) -> dict[str, type]:
        """Its own options for training, and what each is read as from a command line."""
        parameters = inspect.signature(self.train).parameters
        return {name: simple_type(parameters[name].annotation) for name in parameters if name not in _COMMON}

    def check_options(self, names: Iterable[str]) -> None:
        check_option_names(f"a {self.name} model", names, self.options)

    def check_takes_executor(self) -> None:
        if "executor" not in inspect.signature(self.train).parameters:
            raise UnsupportedError(
                f"a {self.name} model trains in one process; a latent model can use a cluster"
            )


_TABLE = [
    Kind("grammar", "fastpcfg.exact.model:GrammarModel"),
    Kind("plain", "fastpcfg.exact.model:GrammarModel", "fastpcfg.models.plain", streams=True),
    Kind("markov", "fastpcfg.exact.model:GrammarModel", "fastpcfg.models.markov.training", streams=True),
    Kind("latent", "fastpcfg.models.latent.model:LatentModel", "fastpcfg.models.latent.training.product"),
    Kind(
        "left-corner",
        "fastpcfg.models.left_corner.model:LeftCornerModel",
        "fastpcfg.models.left_corner.training",
    ),
    Kind(
        "lexicalized",
        "fastpcfg.models.lexicalized.model:LexicalizedModel",
        "fastpcfg.models.lexicalized.training.estimation",
    ),
    Kind(
        "loglinear",
        "fastpcfg.models.loglinear.model:LogLinearModel",
        "fastpcfg.models.loglinear.training.variants",
    ),
    Kind("loglinear-rules", "fastpcfg.exact.model:GrammarModel"),
    Kind("combined", "fastpcfg.models.combined.model:CombinedModel", "fastpcfg.models.combined.training"),
    Kind("tig", "fastpcfg.models.tig.model:TigModel", "fastpcfg.models.tig.training"),
    Kind(
        "transformer",
        "fastpcfg.models.transformer.model:TransformerModel",
        "fastpcfg.models.transformer.training",
    ),
    Kind("distilled", "fastpcfg.models.distilled.model:DistilledModel"),
    Kind("tag", "fastpcfg.models.adjoining.model:WrittenModel"),
    Kind("reranked", "fastpcfg.reranking.model:RerankedModel", has_base=True),
    Kind("reranker", "fastpcfg.reranking.reranker:Reranker"),
]
KINDS = {kind.name: kind for kind in _TABLE}
TRAINED_KINDS = [kind.name for kind in _TABLE if kind.trainer]


def trained_kind(name: str) -> Kind:
    if name not in TRAINED_KINDS:
        raise FastpcfgError(f"{name!r} is not a kind of model; choose from {', '.join(TRAINED_KINDS)}")
    return KINDS[name]


def train(
    trees: Iterable[Tree],
    kind: str = DEFAULT_KIND,
    threads: int = 1,
    seed: Seed = 0,
    progress: Progress = no_progress,
    executor: Executor | None = None,
    **options: object,
) -> Model:
    """A model of the given kind, without the trees' empty elements. Most kinds need a tag over every word."""
    chosen = trained_kind(kind)
    chosen.check_options(options)
    if executor is not None:
        chosen.check_takes_executor()
        options["executor"] = executor
    seed, rest = seed_number(seed), (tree for tree in treebanks.words_only(trees) if tree is not None)
    if not (first := list(islice(rest, 1))):
        raise FastpcfgError("there are no trees to train on")
    trees = chain(first, rest) if chosen.streams else [*first, *rest]
    return chosen.train(trees, threads=threads, seed=seed, progress=progress, **options)


def unpacked(archive: Archive) -> Stored:
    """The reverse of `Stored.packed`."""
    name = archive.value("kind", str)
    require(name in KINDS, f"its kind, {name[:40]!r}, is unknown to this release; upgrade fastpcfg")
    kind, own = KINDS[name], archive.part("model")
    if not kind.has_base:
        return kind.model_class.from_archive(own)
    base = own.part("base").value("kind", str)
    require(base not in (name, "reranker"), "its base is a reranker")
    return kind.model_class.from_archive(own, unpacked(own.part("base")))  # type: ignore[call-arg]


def load_stored(path: StrPath) -> Stored:
    archive = read_archive(path)
    try:
        return unpacked(archive)
    except (FastpcfgError, RecursionError) as error:
        raise ModelError(f"{path} is not a usable model: {error}") from None


def load_model(path: StrPath) -> Model:
    model = load_stored(path)
    if not isinstance(model, Model):
        raise UnsupportedError(
            "this reranker was trained on another parser's lists, and has no parser of its own; "
            "give it lists with `fastpcfg rerank apply`, or train a reranked model without --lists"
        )
    return model
