"""What a `Parser` asks of a model, whatever its kind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError, UnsupportedError
from fastpcfg.files import StrPath
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.exact.language_model import LanguageModel
    from fastpcfg.parsing.archive import Archive
    from fastpcfg.parsing.chart import Chart

# Parses a batch of checked sentences, from any thread. A sentence that fails gets a
# Parse with an error; a FastpcfgError or MemoryError makes the parser retry one at a time.
Search = Callable[[Sequence[Sentence]], list[Parse]]

# A grammar has them all, and any other kind some of them.
SEARCHES = ("exact", "two-pass", "astar", "uniform-cost", "coarse-to-fine", "beam", "best-first")


class Model(ABC):
    """Immutable, thread-safe and picklable. A kind overrides the calls that it can answer."""

    kind: str
    searches: tuple[str, ...]  # the default first
    max_tokens = limits.SENTENCE_TOKENS
    takes_lattices = False
    derives_empty = False  # only then is it handed a sentence without tokens

    def __repr__(self) -> str:
        return f"<{self.kind} model: give it to fastpcfg.Parser, or save it>"

    @abstractmethod
    def search(self, name: str, **options: Any) -> Search:
        """One of `searches`, ready to run."""

    @abstractmethod
    def to_archive(self) -> "Archive": ...

    @classmethod
    @abstractmethod
    def from_archive(cls, archive: "Archive") -> Self:
        """Raises ModelError unless every index is fit for a kernel."""

    def token_limit(self, sentence: Sentence) -> int:
        """The most tokens that a sentence like this one may have."""
        return self.max_tokens

    def save(self, path: StrPath) -> None:
        from fastpcfg.parsing.model_file import save_model

        save_model(self, path)

    def with_features(self, functions: Any) -> "Model":
        """This model, with the user's feature functions that its reranker was trained with."""
        raise UnsupportedError(f"a {self.kind} model takes no feature functions; a reranked model does")

    def recognize(self, sentence: Sentence) -> bool:
        return self.search(self.searches[0])([sentence])[0].logprob > -math.inf

    def chart(self, sentence: Sentence) -> "Chart":
        raise self.unsupported("build a chart")

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        return [self.chart(sentence).logprob for sentence in sentences]

    def tree_logprob(self, tree: Tree) -> float:
        raise self.unsupported("score a given tree")

    @property
    def language_model(self) -> "LanguageModel":
        raise self.unsupported("give prefix probabilities")

    def unsupported(self, action: str) -> UnsupportedError:
        return UnsupportedError(f"a {self.kind} model cannot {action}; a markov model or a grammar can")


def check_search_options(search: str, given: Iterable[str], known: Sequence[str] = ()) -> None:
    for option in given:
        if option not in known:
            raise FastpcfgError(
                f"the {search} search has no option {option}; it has {', '.join(known) or 'none'}"
            )


def check_breadth(breadth: object) -> None:
    if not (isinstance(breadth, Real) and float(breadth) > 0):
        raise FastpcfgError(f"breadth must be a number above 0, not {breadth!r}")
