"""A model's search, with its options."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from fastpcfg.errors import LimitError
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence


class Decoder(ABC):
    """Answers for checked sentences, from any thread. The best parse is the first of every list.

    A sentence without a tree gets a Parse with an error. If a call raises FastpcfgError or MemoryError,
    the parser tries again with fewer sentences, until it has found the one at fault.
    """

    # Larger batches hold more sentences of like length, which kernels parse side by side.
    batch_sentences = 512
    has_wider_charts = False  # with trees that `kbest` does not reach

    @abstractmethod
    def best(self, sentences: Sequence[Sentence]) -> list[Parse]: ...

    @abstractmethod
    def chart(self, sentence: Sentence) -> Chart: ...

    def kbest(self, sentences: Sequence[Sentence], k: int) -> list[list[Parse]]:
        """From 1 to k parses of each sentence. With an empty chart, the one is that of `best`."""
        return [list(islice(self.chart(each).kbest(), k)) or self.best([each]) for each in sentences]

    def filled_lists(self, sentences: Sequence[Sentence], k: int) -> list[list[Parse]]:
        """As `kbest`, but a list that pruning has cut short is taken from the sentence's chart."""
        lists = self.kbest(sentences, k)
        for sentence, parses in zip(sentences, lists if self.has_wider_charts else ()):
            if len(parses) < k and not (parses[0].error or parses[0].in_pieces):
                with suppress(LimitError):
                    parses[:] = list(islice(self.chart(sentence).kbest(), k)) or parses
        return lists

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        """The sum over each sentence's trees. Past a limit, this raises LimitError."""
        return [self.chart(sentence).total() for sentence in sentences]

    def recognize(self, sentence: Sentence) -> bool:
        parse = self.best([sentence])[0]
        if math.isnan(parse.logprob) or (parse.in_pieces and parse.logprob > -math.inf):
            raise LimitError(parse.error or "the sentence is too long to be parsed whole")
        return parse.logprob > -math.inf
