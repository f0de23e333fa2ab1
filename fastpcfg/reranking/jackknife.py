"""Lists for the training trees, each from a model that has not seen it."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from fastpcfg.arrays import ints
from fastpcfg.files import StrPath
from fastpcfg.parallel import Progress, ordered_map
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.batches import refusal, run_batch
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.reranking.reranker import BATCH_LISTS
from fastpcfg.training.checkpoints import Checkpoint
from fastpcfg.trees.scanner import Scanner
from fastpcfg.trees.tree import Builder, Tree


def jackknifed_lists(
    trees: list[Tree],
    train: Callable[[list[Tree]], Model],
    folds: int,
    k: int,
    threads: int,
    progress: Progress,
    path: StrPath | None,
    settings: Any,
) -> Iterator[list[Parse]]:
    """Folds are runs of trees, since a model that has seen part of a document is too good at the rest.

    The lists wait as compressed text, a hundredth of their size as trees. The file at `path` keeps the
    folds that are done, for a run on the same trees with the same `settings`.
    """
    digest = hashlib.sha256("\n".join(map(str, trees)).encode(errors="surrogatepass")).hexdigest()
    checkpoint = Checkpoint(path, ["jackknife", digest, folds, k, settings])
    state = checkpoint.load() or Archive()
    bounds = [len(trees) * fold // folds for fold in range(folds + 1)]
    for fold, (first, stop) in enumerate(pairwise(bounds)):
        progress("parsing the folds", first, len(trees))
        if str(fold) not in state.meta:
            model = train(trees[:first] + trees[stop:])
            state.put(str(fold), _packed_lists(model, trees[first:stop], k, threads))
            checkpoint.save(state)
    return (parses for fold in range(folds) for parses in _unpacked(state.part(str(fold))))


def lists_of(model: Model, trees: Sequence[Tree], k: int) -> list[list[Parse]]:
    """The model's k best for the words of each tree. A sentence that is past a limit has none."""
    sentences = [Sentence(tree.leaves()) for tree in trees]
    allowed = [Parse([]) if refusal(model, sentence) else sentence for sentence in sentences]
    found = run_batch(partial(model.decoder().kbest, k=k), allowed)
    return [[] if isinstance(parses, Parse) else [one for one in parses if one.tree] for parses in found]


def _packed_lists(model: Model, trees: list[Tree], k: int, threads: int) -> Archive:
    def pack(first: int) -> Archive:
        lists = lists_of(model, trees[first : first + BATCH_LISTS], k)
        text = "\n".join([str(parse.tree) for parses in lists for parse in parses])
        arrays = {
            "text": np.frombuffer(zlib.compress(text.encode(errors="surrogatepass"), 1), np.uint8),
            "scores": np.array([parse.logprob for parses in lists for parse in parses], float),
            "sizes": ints(list(map(len, lists))),
        }
        return Archive({}, arrays)

    archive = Archive()
    for number, part in enumerate(ordered_map(pack, range(0, len(trees), BATCH_LISTS), threads)):
        archive.put(str(number), part)
    return archive


def _unpacked(archive: Archive) -> Iterator[list[Parse]]:
    for number in range(len(archive.meta)):
        part = archive.part(str(number))
        text = zlib.decompress(part.array("text", np.uint8).data).decode(errors="surrogatepass")
        found: list[Any] = Scanner(Builder()).scan(text, True)
        parses = [Parse((), tree, score) for (_, tree), score in zip(found, part.arrays["scores"].tolist())]
        for first, stop in pairwise([0, *part.array("sizes", np.int32).cumsum().tolist()]):
            yield parses[first:stop]
