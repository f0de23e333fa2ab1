"""The component that parses a Doc's sentences."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from spacy.tokens import Doc
from spacy.util import minibatch, raise_error

from fastpcfg.files import StrPath
from fastpcfg.parser import Parser, load
from fastpcfg.spacy.annotation import annotate
from fastpcfg.spacy.attributes import store, words_of

MODEL_FILE = "model"

ErrorHandler = Callable[[str, Any, list[Doc], Exception], object]


class ConstituencyParser:
    """`model` is a model file or a grammar file, or None for the English model.

    With `ud`, tokens get their tags, heads and relations from the trees, as Universal Dependencies.
    """

    def __init__(
        self,
        model: str | None = None,
        search: str | None = None,
        threads: int = 1,
        name: str = "fastpcfg",
        ud: bool = False,
    ) -> None:
        self.model, self.search, self.threads, self.name, self.ud = model, search, threads, name, ud
        self.error_handler: ErrorHandler = raise_error

    def set_error_handler(self, error_handler: ErrorHandler) -> None:
        self.error_handler = error_handler

    @cached_property
    def parser(self) -> Parser:
        """Loaded on first use, since a saved pipeline has its own copy and `model` may be gone."""
        return load(self.model, self.search)

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            try:
                self._annotate(batch)
            except Exception:
                yield from self._one_by_one(batch)
            else:
                yield from batch

    def _one_by_one(self, docs: list[Doc]) -> Iterator[Doc]:
        """So that the error handler gets only the Docs that are at fault."""
        for doc in docs:
            try:
                self._annotate([doc])
            except Exception as error:
                self.error_handler(self.name, self, [doc], error)
            else:
                yield doc

    def _annotate(self, docs: list[Doc]) -> None:
        sentences = [[(sentence, words_of(sentence)) for sentence in doc.sents] for doc in docs]
        parses = self.parser.parse_many([words for own in sentences for _, words in own], self.threads)
        for doc, own in zip(docs, sentences):
            trees = []
            for (sentence, words), parse in zip(own, parses):
                store(sentence, words, parse)
                trees.append((sentence, parse.tree))
            if self.ud:
                annotate(doc, trees)

    def to_disk(self, path: StrPath, *, exclude: Any = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        self.parser.model.save(Path(path, MODEL_FILE))

    def from_disk(self, path: StrPath, *, exclude: Any = ()) -> Self:
        self.parser = load(Path(path, MODEL_FILE), self.search)
        return self

    def to_bytes(self, *, exclude: Any = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return Path(folder, MODEL_FILE).read_bytes()

    def from_bytes(self, content: bytes, *, exclude: Any = ()) -> Self:
        with TemporaryDirectory() as folder:
            Path(folder, MODEL_FILE).write_bytes(content)
            return self.from_disk(folder)
