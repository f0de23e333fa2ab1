"""Distilling: a teacher labels raw text, and a latent model and a small encoder learn from that."""

import math
from collections.abc import Iterable, Sequence

from fastpcfg.arrays import Seed, seed_number
from fastpcfg.errors import FastpcfgError
from fastpcfg.files import StrPath
from fastpcfg.models.distilled.labelling import taught_by, usable
from fastpcfg.models.distilled.model import DistilledModel
from fastpcfg.models.distilled.student import EMBEDDING_BITS, new_student
from fastpcfg.models.encoders.lessons import Inventory
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.models.latent.training import product
from fastpcfg.models.transformer.learning import fit, torch_settings
from fastpcfg.models.transformer.quantizing import input_sizes, quantized
from fastpcfg.parallel import Progress, no_progress
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.options import check_number
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.stages import Stages, fingerprint
from fastpcfg.trees.cleaning import words_only
from fastpcfg.trees.tree import Tree

RATE = 5e-4  # for an encoder 384 wide
BATCH_PIECES = 800
GRAMMARS = 2
# By default the encoder makes enough passes to read this many words, but no more than these.
WORDS_READ = 8_000_000
MOST_PASSES = 4


def distill(
    teacher: Model,
    trees: Iterable[Tree],
    sentences: Iterable[Sequence[str]],
    *,
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    layers: int = 4,
    passes: int | None = None,
    threads: int = 1,
    seed: Seed = 0,
    progress: Progress = no_progress,
    checkpoint: StrPath | None = None,
) -> DistilledModel:
    """A fast model that learns from the trees, and from what the teacher makes of the tokenized sentences.

    It starts from the first `layers` of the pretrained `encoder`, a name on the Hugging Face hub or a folder.
    """
    check_number("layers", layers, 1, int)
    check_number("passes", 1 if passes is None else passes, 1, int)
    gold = [tree for tree in words_only(trees) if tree is not None]
    seed = seed_number(seed)
    text = usable(sentences, seed)
    if not (gold and text):
        raise FastpcfgError(f"there are no {'sentences in the text' if gold else 'trees'} to learn from")
    words = len(FlatTreebank.from_trees(gold).preterminals) + sum(map(len, text))
    passes = passes or min(math.ceil(WORDS_READ / words), MOST_PASSES)
    vocabulary = {word for each in (*text, *(tree.leaves() for tree in gold)) for word in each}
    run = [
        fingerprint(gold),
        fingerprint(text),
        fingerprint(teacher.packed()),
        str(encoder),
        layers,
        passes,
        seed,
    ]
    stages = Stages(checkpoint, run)

    with torch_settings(threads, seed):
        new_student(str(encoder), layers, Inventory.of(gold), ())  # a wrong name fails before the long work
        inventory, lessons, taught = taught_by(teacher, gold, text, threads, stages, progress)
        base = stages.once("base", lambda: _base(gold, taught, threads, seed, progress).to_archive())
        sure = inventory.lessons(gold)
        # The last pass, which the student remembers best, has the treebank twice.
        course = [*[lessons + sure] * (passes - 1), lessons + sure + sure]
        student = new_student(str(encoder), layers, inventory, vocabulary)
        rate = RATE * min(384 / student.encoder.config.hidden_size, 2) ** 2
        fit(student, course, rate, BATCH_PIECES, seed, stages, progress)
        rounded = quantized(student, input_sizes(student, lessons), EMBEDDING_BITS)
    return DistilledModel(LatentModel.from_archive(base), rounded)


def _base(gold: list[Tree], taught: list[Tree], threads: int, seed: int, progress: Progress) -> LatentModel:
    """The treebank counts twice. So a word is known if that has it twice, or the text three times."""
    trees = gold + gold + taught
    return product.train(trees, threads=threads, seed=seed, progress=progress, grammars=GRAMMARS, min_count=3)
