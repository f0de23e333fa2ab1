"""Any model, with a reranker that chooses among its best trees."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError, UnsupportedError
from fastpcfg.files import StrPath
from fastpcfg.forest.model import BEST, PrunedModel
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.model import Model, Search
from fastpcfg.parsing.model_file import load_model, model_from_archive, model_to_archive
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.reranking.reranker import BATCH_LISTS, Functions, Reranker
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.exact.language_model import LanguageModel
    from fastpcfg.parsing.chart import Chart


def best_lists(model: Model, sentences: Sequence[Sentence], k: int, **options: Any) -> Iterator[list[Parse]]:
    """From 1 to k parses of each sentence. One that has no chart gets what the model's search gives it."""
    if isinstance(model, PrunedModel):
        for first in range(0, len(sentences), BATCH_LISTS):
            yield from model.kbest(sentences[first : first + BATCH_LISTS], k, **{"breadth": BEST, **options})
        return
    search = model.search(model.searches[0])
    for sentence in sentences:
        try:
            parses = list(islice(model.chart(sentence).kbest(), k))
        except UnsupportedError:
            if sentence.is_plain():
                raise
            parses = []
        yield parses or search([sentence])


def check_list_size(k: object) -> None:
    if not (isinstance(k, int) and 1 <= k <= limits.RERANKED_TREES):
        raise FastpcfgError(f"k must be a whole number from 1 to {limits.RERANKED_TREES:,}, not {k!r}")


class RerankedModel(Model):
    """A parse's `logprob` is the reranker's, among the base model's k best. All sums are the base model's."""

    kind = "reranked"

    def __init__(self, base: Model, reranker: Reranker, k: int) -> None:
        self.base, self.reranker, self.k = base, reranker, k
        self.searches, self.max_tokens = base.searches[:1], base.max_tokens
        self.takes_lattices, self.derives_empty = base.takes_lattices, base.derives_empty

    def with_features(self, functions: Functions) -> Self:
        return type(self)(self.base, self.reranker.with_features(functions), self.k)

    def search(self, name: str, k: int | None = None, **options: Any) -> Search:
        """Options other than `k` are the base model's. With k=1, so are the parses."""
        k = self.k if k is None else k
        check_list_size(k)
        self.reranker.given_functions()
        if options and not isinstance(self.base, PrunedModel):
            raise FastpcfgError(f"this reranked model has no option {next(iter(options))}; it has k")
        search = self.base.search(name, **options)
        if k == 1:
            return search
        return lambda sentences: list(self.reranker.choose(best_lists(self.base, sentences, k, **options)))

    def kbest(self, sentences: Sequence[Sentence], k: int, **options: Any) -> list[list[Parse]]:
        """From 1 to k parses of each sentence. Where k is more than the model's own, all are reranked."""
        check_list_size(k)
        lists = best_lists(self.base, sentences, max(k, self.k), **options)
        return [parses[:k] for parses in self.reranker.rerank(lists)]

    @property
    def labels(self) -> list[Hashable]:
        return self.base.labels  # type: ignore[attr-defined]

    def _ranked(self, sentence: Sentence, chart: "Chart") -> Iterator[Parse]:
        """The reranked list, and then the rest of the base model's chart, as far behind as it is there."""
        given = next(best_lists(self.base, [sentence], self.k))
        ranked = next(self.reranker.rerank([given]))
        yield from ranked
        seen = {parse.tree for parse in ranked}
        for parse in chart.kbest():
            if parse.tree not in seen:
                yield replace(parse, logprob=ranked[-1].logprob + min(parse.logprob - given[-1].logprob, 0))

    def chart(self, sentence: Sentence) -> "Chart":
        from fastpcfg.reranking.chart import RerankedChart

        chart = self.base.chart(sentence)
        return RerankedChart(chart, lambda: self._ranked(sentence, chart))

    def recognize(self, sentence: Sentence) -> bool:
        return self.base.recognize(sentence)

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        return self.base.logprobs(sentences)

    def tree_logprob(self, tree: Tree) -> float:
        return self.base.tree_logprob(tree)

    @property
    def language_model(self) -> "LanguageModel":
        return self.base.language_model

    def to_archive(self) -> Archive:
        archive = Archive({"k": self.k})
        archive.put("base", model_to_archive(self.base))
        archive.put("reranker", self.reranker.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        check_list_size(archive.value("k", int))
        base = archive.part("base")
        require(base.value("kind", str) not in (cls.kind, Reranker.kind), "its base is a reranker")
        return cls(
            model_from_archive(base), Reranker.from_archive(archive.part("reranker")), archive.meta["k"]
        )


def load_reranker(path: StrPath, features: Functions = ()) -> Reranker:
    """The reranker in a model file, without the parser that the file may also hold."""
    model = load_model(path)
    if not isinstance(model, Reranker | RerankedModel):
        raise UnsupportedError(
            f"{path} is a {model.kind} model, with no reranker; `fastpcfg rerank train` makes one"
        )
    return (model.reranker if isinstance(model, RerankedModel) else model).with_features(features)
