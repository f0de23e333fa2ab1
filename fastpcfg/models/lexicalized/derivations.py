"""The headed trees of one sentence that the search has kept."""

from collections.abc import Iterator

import numpy as np

from fastpcfg.arrays import Ints, ints
from fastpcfg.forest.forest import Forest
from fastpcfg.forest.hypergraph import WORD, Hypergraph
from fastpcfg.models.lexicalized.lexicon import Readings
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.heads import HeadRules

# For each tree in a list, this many derivations with other heads than the table's may be passed over.
PATIENCE = 50


class HeadedDerivations:
    """The result of `HeadSearch.run` as a forest. `spelled` is what the spelling adds to each tree."""

    def __init__(
        self,
        skeleton: HeadSkeleton,
        sentence: Sentence,
        readings: Readings,
        found: tuple[np.ndarray, np.ndarray],
        spelled: float,
    ) -> None:
        # Turned round, so that parents come before their children.
        items, ways = found[0][::-1], found[1][::-1]
        last, is_word = len(items) - 1, ways["chain"] == WORD
        left = np.where(is_word, ways["left"], last - ways["left"])
        right = np.where(is_word, left, np.where(ways["right"] < 0, -1, last - ways["right"]))
        graph = Hypergraph(
            ints([0, len(items)]),
            ints(items["label"]),
            ints(items["start"]),
            ints(items["end"]),
            ints(np.append(0, len(ways) - items["first_way"])),
            ints(np.column_stack((ways["chain"], left, right))),
            np.ones(len(ways), np.float32),
        )
        self.head_word = readings.position[items["state"]["head"]]
        self.forest = Forest([sentence], graph, skeleton, ways["score"].copy(), readings.words, [spelled])

    def parses(self, heads: HeadRules) -> Iterator[Parse]:
        """Only the derivations whose heads are the table's, and so each tree once."""
        patience = PATIENCE
        for parse, edges in self.forest.ranked():
            assert parse.tree is not None
            if heads.link(parse.tree)[1] == self._governors(edges, len(parse.tokens)):
                patience += PATIENCE
                yield parse
            elif (patience := patience - 1) < 0:
                return

    def _governors(self, edges: Ints, length: int) -> list[int | None]:
        graph, governors = self.forest.graph, dict[int, int]()
        joining = edges[(graph.right[edges] >= 0) & (graph.rule[edges] != WORD)]
        words = (self.head_word[nodes[joining]].tolist() for nodes in (graph.head, graph.left, graph.right))
        for head, left, right in zip(*words):
            governors[left + right - head] = head
        return list(map(governors.get, range(length)))
