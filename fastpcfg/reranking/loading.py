"""Taking the reranker out of a model file."""

from fastpcfg.errors import UnsupportedError
from fastpcfg.files import StrPath
from fastpcfg.models.kinds import load_stored
from fastpcfg.reranking.model import RerankedModel
from fastpcfg.reranking.reranker import Functions, Reranker


def load_reranker(path: StrPath, features: Functions = ()) -> Reranker:
    """The reranker in a model file, without the parser that the file may also hold."""
    model = load_stored(path)
    if not isinstance(model, Reranker | RerankedModel):
        raise UnsupportedError(
            f"{path} is a {model.kind} model, with no reranker; `fastpcfg rerank train` makes one"
        )
    return (model.reranker if isinstance(model, RerankedModel) else model).with_features(features)
