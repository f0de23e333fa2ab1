"""Training a transformer model: a latent model to prune, and then the encoder."""

import math

from fastpcfg.files import StrPath
from fastpcfg.models.encoders.lessons import Inventory
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.models.latent.training import product
from fastpcfg.models.transformer.learning import fit, torch_settings
from fastpcfg.models.transformer.model import TransformerModel
from fastpcfg.models.transformer.network import EncoderNetwork
from fastpcfg.models.transformer.quantizing import input_sizes
from fastpcfg.parallel import Progress
from fastpcfg.parsing.options import check_number
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.stages import Stages, fingerprint
from fastpcfg.trees.tree import Tree

BATCH_PIECES = 440
# A treebank of this many words gets one pass by default, and one of a quarter as many gets two.
ONE_PASS_WORDS = 700_000
# A small one gets enough passes to read this many, up to a limit.
LEAST_WORDS_READ = 150_000
MOST_PASSES = 50


def train(
    trees: list[Tree],
    *,
    threads: int,
    seed: int,
    progress: Progress,
    encoder: str = "FacebookAI/roberta-base",
    passes: int | None = None,
    rate: float | None = None,
    checkpoint: StrPath | None = None,
) -> TransformerModel:
    """`encoder` is a name on the Hugging Face hub, or a folder. `rate` is its highest learning rate."""
    words = len(FlatTreebank.from_trees(trees).preterminals)
    if passes is None:
        passes = max(round(math.sqrt(ONE_PASS_WORDS / words)), math.ceil(LEAST_WORDS_READ / words))
        passes = min(passes, MOST_PASSES)
    check_number("passes", passes, 1, int)
    check_number("rate", rate or 0, 0)
    stages = Stages(checkpoint, [fingerprint(trees), str(encoder), passes, rate, seed])
    inventory = Inventory.of(trees)
    lessons = inventory.lessons(trees)

    with torch_settings(threads, seed):
        network = EncoderNetwork.pretrained(str(encoder), inventory)
        base = stages.once(
            "base", lambda: product.train(trees, threads=threads, seed=seed, progress=progress).to_archive()
        )
        rate = rate or 8e-5 * min(768 / network.encoder.config.hidden_size, 3) ** 2  # narrow ones bear more
        fit(network, [lessons] * passes, rate, BATCH_PIECES, seed, stages, progress)
        return TransformerModel(
            LatentModel.from_archive(base), network.to_archive(), input_sizes(network, lessons)
        )
