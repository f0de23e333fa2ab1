"""Any model, with a reranker that chooses among its best trees."""

from typing import Self

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.language_model import LanguageModel
from fastpcfg.parsing.model import FeatureFunctions, Model
from fastpcfg.parsing.options import Options, check_option_names
from fastpcfg.parsing.sentence import Label
from fastpcfg.reranking.decoder import RerankingDecoder
from fastpcfg.reranking.reranker import Reranker
from fastpcfg.trees.tree import Tree


def check_list_size(k: object) -> int:
    if not (isinstance(k, int) and 1 <= k <= limits.RERANKED_TREES):
        raise FastpcfgError(f"k must be a whole number from 1 to {limits.RERANKED_TREES:,}, not {k!r}")
    return k


class RerankedModel(Model):
    """A `base` model and its `reranker`. It has the base's answers and first search, and the option `k`."""

    kind = "reranked"

    def __init__(self, base: Model, reranker: Reranker, k: int) -> None:
        self.base, self.reranker, self.k = base, reranker, k
        search = base.search_named(None)
        self.answers, self.searches, self.max_tokens = (
            base.answers,
            {search: base.searches[search]},
            base.max_tokens,
        )

    @property
    def labels(self) -> list[Label]:
        return self.base.labels  # type: ignore[attr-defined]

    @property
    def derives_empty(self) -> bool:
        return self.base.derives_empty

    def with_features(self, functions: FeatureFunctions) -> Self:
        return type(self)(self.base, self.reranker.with_features(functions), self.k)

    def option_types(self, search: str | None = None) -> dict[str, type]:
        return {"k": int, **super().option_types(search)}

    def decoder(self, search: str | None = None, **options: object) -> Decoder:
        """With k=1, the base model's own."""
        check_option_names("this reranked model", options, self.option_types(search))
        k = check_list_size(self.k if (given := options.pop("k", None)) is None else given)
        self.reranker.given_functions()
        base = super().decoder(search, **options)
        return base if k == 1 else RerankingDecoder(base, self.reranker, k)

    def _decoder(self, options: Options) -> Decoder:
        return self.base._decoder(options)

    def _tree_logprob(self, tree: Tree) -> float:
        return self.base.tree_logprob(tree)

    @property
    def _language_model(self) -> LanguageModel:
        return self.base.language_model

    def to_archive(self) -> Archive:
        archive = Archive({"k": self.k})
        archive.put("base", self.base.packed())
        archive.put("reranker", self.reranker.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive, base: Model | None = None) -> Self:
        require(base is not None, "it has no base model")
        assert base is not None
        return cls(
            base, Reranker.from_archive(archive.part("reranker")), check_list_size(archive.value("k", int))
        )
