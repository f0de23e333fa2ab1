"""A latent model's forest, scored again by an encoder that has read the sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, offsets_of, owners
from fastpcfg.forest.coarse import CoarsePass, Pruning
from fastpcfg.forest.forest import Forest
from fastpcfg.forest.hypergraph import WORD
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.models.encoders.lessons import Inventory
from fastpcfg.models.encoders.scorer import EncoderScorer, Texts, WordSpans
from fastpcfg.models.latent.decoder import LatentDecoder, LatentOptions
from fastpcfg.models.latent.grammar import StateBlocks
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.sentence import Label, Sentence, likeliest

# A tree's weight is the product of its brackets' odds, its tags' probabilities and its probability under
# the latent grammar to this power.
LATENT_POWER = 0.2
# Added to each bracket's log odds, since those that pruning leaves are likelier than the rest.
BRACKET_BONUS = 0.5
# The encoder says only whether a span has a label. These are the log odds that it has it once more.
REPEATED = -1.5


@dataclass(eq=False, repr=False)
class EncoderOptions(LatentOptions):
    """With `k=1`, the latent model's best tree is the answer, and the encoder is not run."""

    k: int | None = None


class Columns(NamedTuple):
    """What a skeleton's rules print, as columns of an encoder's scores. It is a `Labelling`.

    After the encoder's labels come one for a label that its span already has, and None for the rest.
    """

    labels: list[Label]
    chain_offsets: Ints
    chains: Ints
    tags: Ints

    @classmethod
    def of(cls, skeleton: Skeleton, inventory: Inventory) -> Self:
        repeated = len(inventory.labels)
        column = [inventory.label_ids.get(label, repeated + 1) for label in skeleton.labels]
        column[: skeleton.tags] = [repeated + 1] * skeleton.tags
        chains, offsets = ints(column)[skeleton.chains].tolist(), skeleton.chain_offsets.tolist()
        for rule, child in enumerate(skeleton.left[skeleton.right < 0].tolist()):
            for at in range(offsets[rule], offsets[rule + 1]):
                if chains[at] < repeated and chains[at] in (
                    *chains[at + 1 : offsets[rule + 1]],
                    column[child],
                ):
                    chains[at] = repeated
        tags = [inventory.tag_ids[tag] for tag in skeleton.labels[: skeleton.tags]]
        return cls([*inventory.labels, "repeated", None], skeleton.chain_offsets, ints(chains), ints(tags))


class EncoderDecoder(LatentDecoder):
    def __init__(
        self,
        coarse: CoarsePass,
        grammar: StateBlocks,
        scorer: EncoderScorer,
        abilities: Abilities,
        options: EncoderOptions,
        breadth: float,
    ) -> None:
        # More grammars would add nothing to the encoder, and their pruning would take trees from it.
        super().__init__(coarse, [grammar], abilities, options)
        self.breadth = options.breadth or breadth
        self.scorer, self.columns = scorer, Columns.of(coarse.skeleton, scorer.inventory)

    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning) -> Forest:
        forest = super().weigh(sentences, pruning)
        return replace(forest, scores=LATENT_POWER * forest.scores + self._scores(forest)).normalized()

    def _scores(self, forest: Forest) -> Floats:
        graph, texts = forest.graph, _texts(forest)
        offsets = offsets_of([len(text) for text in texts]).astype(np.int64)
        sentence, start, end, column, edge = graph.brackets(self.columns)
        first, last = offsets[sentence] + start, offsets[sentence] + end - 1
        spans, span = np.unique(first * offsets[-1] + last, return_inverse=True)
        labels, tags = self.scorer.scores(texts, WordSpans(*map(ints, np.divmod(spans, offsets[-1]))))

        odds = np.pad(labels, [(0, 0), (0, 1)], constant_values=REPEATED)[span, column]
        scores = np.bincount(edge, odds + BRACKET_BONUS, len(forest.scores)).astype(float)
        tagging = np.flatnonzero(graph.rule == WORD)
        node = graph.head[tagging]
        word = offsets[owners(graph.roots)[node]] + graph.start[node]
        scores[tagging] += tags[word, self.columns.tags[graph.symbol[node]]]
        return scores


def _texts(forest: Forest) -> Texts:
    """Of a token's alternatives, the encoder reads the one that the latent model prefers."""
    if forest.words is None:
        return [likeliest(sentence.tokens) for sentence in forest.sentences]
    return [
        parses[0].tokens if parses else likeliest(sentence.tokens)
        for sentence, parses in zip(forest.sentences, forest.kbest(1))
    ]
