"""The one object through which every kind of model parses."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from fastpcfg.errors import FastpcfgError, LimitError, UnsupportedError
from fastpcfg.files import StrPath
from fastpcfg.parallel import Executor, Result, jobs_at_once, shared_map
from fastpcfg.parsing.batches import EMPTY, batches, refusal, run_batch
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence, Span, checked

if TYPE_CHECKING:
    from fastpcfg.exact.language_model import LanguageModel
    from fastpcfg.grammar.adjoining.grammar import TreeGrammar
    from fastpcfg.grammar.grammar import Grammar
    from fastpcfg.parsing.chart import Chart

ENGLISH_MODEL = os.path.join(os.path.dirname(os.path.dirname(__file__)), "models", "english.model")

Tags = Sequence[Hashable | Mapping[Hashable, float] | None]


class Parser:
    """Parses with a grammar or a trained model. It can be shared between threads, and pickled.

    Wherever a method takes tokens, it also takes a `Sentence` or a `Lattice`.
    """

    def __init__(
        self, grammar: "Grammar | TreeGrammar | Model", search: str | None = None, **options: Any
    ) -> None:
        self.model = grammar if isinstance(grammar, Model) else _grammar_model(grammar)
        if features := options.pop("features", None):
            self.model = self.model.with_features(features)
        self.search, self.options = search or self.model.searches[0], options
        if self.search not in self.model.searches:
            raise UnsupportedError(
                f"a {self.model.kind} model has no search {self.search!r}; it has "
                f"{', '.join(self.model.searches)}. A markov model or a grammar has every search"
            )
        self._search = self.model.search(self.search, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.options), (self.model, self.search)

    def __repr__(self) -> str:
        return f"<Parser: {self.model.kind} model, {self.search} search>"

    def parse(
        self,
        tokens: Iterable[Any] | Sentence,
        tags: Tags | None = None,
        require: Sequence[Span] = (),
        forbid: Sequence[Span] = (),
    ) -> Parse:
        """The best tree, or the reason why there is none. `Sentence` describes the arguments."""
        if tags is not None or require or forbid:
            tokens = Sentence(tokens, tags, require, forbid)  # type: ignore[arg-type]
        sentence = checked(tokens)
        if error := refusal(self.model, sentence):
            return Parse(sentence.tokens, error=error)
        return run_batch(self._search, [sentence])[0]

    def parse_many(
        self, sentences: Iterable[Any], threads: int = 1, executor: Executor | None = None
    ) -> Iterator[Parse]:
        """One Parse a sentence, lazily and in order. A bad sentence gets an error and ends nothing."""
        return self._in_batches(Parser._parse_batch, sentences, threads, executor)

    def _in_batches(
        self,
        function: Callable[["Parser", list[Sentence | Parse]], list[Result]],
        sentences: Iterable[Any],
        threads: int,
        executor: Executor | None,
    ) -> Iterator[Result]:
        jobs = batches(self.model, sentences, jobs_at_once(threads, executor))
        results = shared_map(function, self, jobs, threads, executor)
        return (result for batch in results for result in batch)

    def _parse_batch(self, batch: list[Sentence | Parse]) -> list[Parse]:
        return run_batch(self._search, batch)

    def parse_text(self, text: str, threads: int = 1) -> Iterator[Parse]:
        """Splits running text into sentences of Penn-style tokens, and parses those."""
        from fastpcfg.text.sentences import split

        if not isinstance(text, str):
            raise FastpcfgError(
                f"parse_text takes one string, not a {type(text).__name__}; parse takes a list of tokens"
            )
        sentences = split(text)
        words = [[token.text for token in sentence] for sentence in sentences]
        for parse, sentence in zip(self.parse_many(words, threads), sentences):
            parse.offsets = [(token.start, token.end) for token in sentence]
            yield parse

    def recognize(self, tokens: Iterable[Any] | Sentence) -> bool:
        """Whether the grammar derives the sentence."""
        sentence = checked(tokens)
        if len(sentence.tokens) > self.model.token_limit(sentence):
            raise LimitError(refusal(self.model, sentence))
        return not refusal(self.model, sentence) and self.model.recognize(sentence)

    def chart(self, tokens: Iterable[Any] | Sentence, tags: Tags | None = None) -> "Chart":
        """All of a sentence's trees. Without any, the chart is empty and has an `error`."""
        from fastpcfg.parsing.chart import EmptyChart

        sentence = checked(tokens if tags is None else Sentence(tokens, tags))  # type: ignore[arg-type]
        error = refusal(self.model, sentence)
        return EmptyChart(sentence.tokens, error) if error else self.model.chart(sentence)

    @property
    def language_model(self) -> "LanguageModel":
        """Prefix probabilities, the next word's distribution and perplexity."""
        return self.model.language_model

    def surprisal(self, tokens: Iterable[Any]) -> list[float]:
        """Bits for each token, and then for the end. From an impossible token on, they are inf."""
        return self.language_model.surprisal(tokens)

    def logprobs(
        self, sentences: Iterable[Any], threads: int = 1, executor: Executor | None = None
    ) -> list[float]:
        """Each sentence's log probability: the sum over its trees, or -inf without any."""
        totals = []
        for place, total in enumerate(self._in_batches(Parser._score_batch, sentences, threads, executor)):
            # A number has no room for an error, and -inf alone would pass for the model's answer.
            if isinstance(total, Parse) and total.error != EMPTY:
                warnings.warn(f"the sentence at index {place} gets -inf: {total.error}", stacklevel=2)
            totals.append(total.logprob if isinstance(total, Parse) else total)
        return totals

    def _score_batch(self, batch: list[Sentence | Parse]) -> list[float | Parse]:
        totals = iter(self.model.logprobs([item for item in batch if isinstance(item, Sentence)]))
        return [next(totals) if isinstance(item, Sentence) else item for item in batch]


def _grammar_model(grammar: "Grammar | TreeGrammar") -> Model:
    from fastpcfg.exact.model import GrammarModel
    from fastpcfg.grammar.grammar import Grammar

    if isinstance(grammar, Grammar):
        return GrammarModel(grammar)
    from fastpcfg.grammar.adjoining.grammar import TreeGrammar
    from fastpcfg.models.adjoining.written import written_model

    if not isinstance(grammar, TreeGrammar):
        raise FastpcfgError(
            f"Parser takes a fastpcfg.Grammar, not a {type(grammar).__name__}; see also fastpcfg.load"
        )
    return written_model(grammar)


def refuse_start(start: Hashable) -> None:
    if start is not None:
        raise UnsupportedError("a trained model has its own start symbol; only a grammar file takes another")


def load(
    path: StrPath | None = None,
    search: str | None = None,
    encoding: str | None = None,
    start: Hashable = None,
    **options: Any,
) -> Parser:
    """A parser for a model file or a grammar file; by default, for the bundled English model."""
    from fastpcfg.parsing.model_file import is_model_file, load_model

    if path is None or is_model_file(path):
        refuse_start(start)
        return Parser(load_model(ENGLISH_MODEL if path is None else path), search, **options)
    if os.fspath(path).lower().removesuffix(".gz").endswith((".tag", ".tig")):
        from fastpcfg.grammar.adjoining.grammar import TreeGrammar

        return Parser(TreeGrammar.load(path, encoding, start), search, **options)
    from fastpcfg.grammar.grammar import Grammar

    return Parser(Grammar.load(path, encoding=encoding, start=start), search, **options)
