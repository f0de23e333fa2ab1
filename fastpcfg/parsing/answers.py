"""What a kind of model declares that it can answer, and how it refuses the rest."""

from enum import Enum
from typing import NamedTuple

from fastpcfg.errors import UnsupportedError


class Answer(Enum):
    """Beyond the best tree, which every model gives. Each value completes "it cannot ..."."""

    TAGS = "take tags"
    ALTERNATIVES = "take alternative words"
    SPANS = "take constraints on spans"
    LATTICES = "parse a lattice"
    KBEST = "list the k best trees"
    MARGINALS = "give the marginals of spans"
    TAG_POSTERIORS = "give the posteriors of tags"
    SENTENCE_PROBABILITY = "give the probability of a sentence"
    COUNT = "count trees"
    SAMPLE = "sample trees"
    ENTROPY = "give the entropy over trees"
    RULE_COUNTS = "give expected rule counts"
    RULE_MARGINALS = "give the marginals of rules"
    WORD_POSTERIORS = "give the posteriors of alternative words"
    TREE_PROBABILITY = "score a given tree"
    PREFIXES = "give prefix probabilities"


EVERYTHING = frozenset(Answer)


class Abilities(NamedTuple):
    """A model's answers, what a message calls it, and the memory that one of its charts may take."""

    name: str
    answers: frozenset[Answer]
    chart_bytes: int

    def refusal(self, answer: Answer) -> UnsupportedError:
        others = "a markov model or a grammar can"
        if answer is Answer.SENTENCE_PROBABILITY:
            others = "a latent or a markov model does"
        return UnsupportedError(f"{self.name} cannot {answer.value}; {others}")

    def check(self, answer: Answer) -> None:
        if answer not in self.answers:
            raise self.refusal(answer)
