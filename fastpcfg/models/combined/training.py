"""The `combined` kind of model: a latent and a log-linear one, trained apart."""

from fastpcfg.files import StrPath
from fastpcfg.models.combined.model import CombinedModel
from fastpcfg.models.latent.training import product
from fastpcfg.models.loglinear.training import spans
from fastpcfg.parallel import Progress
from fastpcfg.trees.tree import Tree


def train(
    trees: list[Tree],
    *,
    threads: int,
    seed: int,
    progress: Progress,
    grammars: int = 3,
    passes: int | None = None,
    checkpoint: StrPath | None = None,
) -> CombinedModel:
    """The options are the latent model's."""
    latent = product.train(
        trees,
        threads=threads,
        seed=seed,
        progress=progress,
        grammars=grammars,
        passes=passes,
        checkpoint=checkpoint,
    )
    return CombinedModel(latent, spans.train(trees, spans.PASSES, spans.VARIANCE, threads, seed, progress))
