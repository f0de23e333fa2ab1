"""The one object through which every kind of model parses."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from fastpcfg import earley, exact, training
from fastpcfg import grammar as grammars
from fastpcfg.arrays import Floats
from fastpcfg.documents.passages import Passage, answered, divider, passages, runs
from fastpcfg.documents.sources import Texts, given_documents
from fastpcfg.errors import DivergenceError, FastpcfgError, LimitError, UnsupportedError
from fastpcfg.files import StrPath
from fastpcfg.models import adjoining
from fastpcfg.models.kinds import ENGLISH_MODEL, load_model
from fastpcfg.parallel import Executor, Result, jobs_at_once, shared_map
from fastpcfg.parsing.answers import Answer
from fastpcfg.parsing.batches import EMPTY, Admitted, in_batches, refusal, run_batch
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.language_model import LanguageModel
from fastpcfg.parsing.memory_limit import Size
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.model_file import is_model_file
from fastpcfg.parsing.no_chart import EmptyChart, RefusedChart
from fastpcfg.parsing.options import check_number
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Given, Label, Sentence, Span, Tags, Word, checked

Sentences = Iterable[Given | FastpcfgError]

# A batch of k-best lists holds about this many trees at most.
LISTED_TREES = 4_096


class Parser:
    """Parses with a grammar or a trained model. It can be shared between threads, and pickled.

    Wherever a method takes tokens, it also takes a `Sentence` or a `Lattice`. `memory_limit` is for one
    chart, in bytes or as text such as "4G".
    """

    def __init__(
        self,
        grammar: "grammars.Grammar | grammars.TreeGrammar | Model",
        search: str | None = None,
        *,
        memory_limit: Size | None = None,
        **options: Any,
    ) -> None:
        self.model = grammar if isinstance(grammar, Model) else _model_of(grammar)
        if features := options.pop("features", None):
            self.model = self.model.with_features(features)
        self.model, self.memory_limit = self.model.with_memory_limit(memory_limit), memory_limit
        self.search, self.options = self.model.search_named(search), options
        self.decoder = self.model.decoder(self.search, **options)

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), memory_limit=self.memory_limit, **self.options), (self.model, self.search)

    def __repr__(self) -> str:
        return f"<Parser: {self.model.kind} model, {self.search} search>"

    def parse(
        self,
        tokens: Given,
        tags: Tags | None = None,
        require: Sequence[Span] = (),
        forbid: Sequence[Span] = (),
    ) -> Parse:
        """The best tree, or the reason why there is none. `Sentence` describes the arguments."""
        sentence = _sentence(tokens, tags, require, forbid)
        if fault := refusal(self.model, sentence):
            return Parse.failed(sentence.tokens, fault)
        return run_batch(self.decoder.best, [sentence])[0]

    def parse_many(
        self, sentences: Sentences, threads: int = 1, executor: Executor | None = None
    ) -> Iterator[Parse]:
        """One Parse a sentence, lazily and in order. A bad sentence gets an error and ends nothing."""
        return self._in_batches(_best, sentences, threads, executor)

    def kbest_many(
        self, sentences: Sentences, k: int, threads: int = 1, executor: Executor | None = None
    ) -> Iterator[list[Parse]]:
        """As `parse_many`, with from 1 to k parses a sentence. The first is the one that `parse` gives."""
        self.model.abilities.check(Answer.KBEST)
        check_number("k", k, 1, int)
        most = max(min(self.decoder.batch_sentences, LISTED_TREES // k), 1)
        return self._in_batches(partial(_kbest, k), sentences, threads, executor, most)

    def parse_text(self, text: str, threads: int = 1, abbreviations: Iterable[str] = ()) -> Iterator[Parse]:
        """Splits running text into sentences of Penn-style tokens, and parses those.

        `abbreviations` are added to the English ones. For a grammar over characters or with a lexer, the
        whole text is one sentence, of the grammar's own tokens.
        """
        if not isinstance(text, str):
            raise FastpcfgError(
                f"parse_text takes one string, not a {type(text).__name__}; parse takes a list of tokens"
            )
        return self.parse_documents([(None, text)], threads, abbreviations=abbreviations)

    def parse_documents(
        self,
        texts: Texts,
        threads: int = 1,
        executor: Executor | None = None,
        abbreviations: Iterable[str] = (),
    ) -> Iterator[Parse]:
        """As `parse_text`, for a dict of texts or pairs of an id and a text. Batches span documents."""
        own = abbreviations if isinstance(abbreviations, str) else list(abbreviations)
        stream = passages(given_documents(texts), divider(self.model.lexer, own))
        answer = partial(self.parse_many, threads=threads, executor=executor)
        return (_placed(*pair) for run in runs(stream) for pair in answered(run, answer))

    def recognize(self, tokens: Given) -> bool:
        """Whether the grammar derives the sentence."""
        sentence = checked(tokens)
        fault = refusal(self.model, sentence)
        if isinstance(fault, LimitError | UnsupportedError):
            raise fault
        return not fault and self.decoder.recognize(sentence)

    def chart(
        self,
        tokens: Given,
        tags: Tags | None = None,
        require: Sequence[Span] = (),
        forbid: Sequence[Span] = (),
    ) -> Chart:
        """All of a sentence's trees. Without any, the chart is empty and has an `error`."""
        sentence = _sentence(tokens, tags, require, forbid)
        fault = refusal(self.model, sentence)
        if isinstance(fault, UnsupportedError):
            raise fault
        try:
            if isinstance(fault, LimitError):
                raise fault
            if fault:
                return EmptyChart(sentence.tokens, self.model.abilities, str(fault))
            return self.decoder.chart(sentence)
        except LimitError as limit:
            return RefusedChart(sentence.tokens, self.model.abilities, limit)

    @property
    def language_model(self) -> LanguageModel:
        """Prefix probabilities, the next word's distribution and perplexity."""
        return self.model.language_model

    def start(self) -> "earley.State":
        """The state before any token, from which the parser can be stepped."""
        return self.model.start()

    def surprisal(self, tokens: Iterable[Word]) -> list[float]:
        """Bits for each token, and then for the end. From an impossible token on, they are inf."""
        return self.language_model.surprisal(tokens)

    def logprobs(
        self, sentences: Sentences, threads: int = 1, executor: Executor | None = None
    ) -> list[float]:
        """The log of the sum over each sentence's trees: -inf without any, and NaN if not computed."""
        self.model.abilities.check(Answer.SENTENCE_PROBABILITY)
        totals = []
        for place, total in enumerate(self._in_batches(_logprobs, sentences, threads, executor)):
            if isinstance(total, Parse) and total.error != EMPTY:
                # A number has no room for an error.
                warnings.warn(f"the sentence at index {place} gets NaN: {total.error}", stacklevel=2)
                total = math.nan
            totals.append(total.logprob if isinstance(total, Parse) else total)
        return totals

    def expected_counts(
        self,
        sentences: Iterable[Given],
        threads: int = 1,
        executor: Executor | None = None,
        weights: Iterable[float] | None = None,
    ) -> Floats:
        """How often the sentences' trees use each of `grammar.rules`, on average over each one's trees."""
        self.model.abilities.check(Answer.RULE_COUNTS)
        model: Any = getattr(self.model, "base", self.model)
        return training.expected_counts(model, sentences, weights, threads, executor)

    def _in_batches(
        self,
        function: Callable[["Parser", Admitted], Sequence[Result]],
        sentences: Sentences,
        threads: int,
        executor: Executor | None,
        most: int | None = None,
    ) -> Iterator[Result]:
        answer = partial(shared_map, function, self, threads=threads, executor=executor)
        workers = jobs_at_once(threads, executor)
        return in_batches(answer, self.model, sentences, workers, most or self.decoder.batch_sentences)


def _placed(parse: Parse, passage: Passage) -> Parse:
    parse.document, parse.sentence, parse.text = passage.document, passage.number, passage.text
    parse.offsets = passage.offsets if parse.tokens or passage.tokens == [] else None
    return parse


def _best(parser: Parser, batch: Admitted) -> Sequence[Parse]:
    return run_batch(parser.decoder.best, batch)


def _kbest(k: int, parser: Parser, batch: Admitted) -> list[list[Parse]]:
    lists = run_batch(lambda sentences: parser.decoder.filled_lists(sentences, k), batch)
    return [[parses] if isinstance(parses, Parse) else parses for parses in lists]


def _logprobs(parser: Parser, batch: Admitted) -> Sequence[float | Parse]:
    return run_batch(parser.decoder.logprobs, batch, fatal=(DivergenceError,))


def _sentence(tokens: Given, tags: Tags | None, require: Sequence[Span], forbid: Sequence[Span]) -> Sentence:
    if tags is not None or require or forbid:
        tokens = Sentence(tokens, tags, require, forbid)  # type: ignore[arg-type]
    return checked(tokens)


def _model_of(grammar: "grammars.Grammar | grammars.TreeGrammar") -> Model:
    if isinstance(grammar, grammars.Grammar):
        return exact.GrammarModel(grammar)
    if isinstance(grammar, grammars.TreeGrammar):
        return adjoining.written_model(grammar)
    raise FastpcfgError(
        f"Parser takes a fastpcfg.Grammar, not a {type(grammar).__name__}; see also fastpcfg.load"
    )


def refuse_start(start: Label) -> None:
    if start is not None:
        raise UnsupportedError("a trained model has its own start symbol; only a grammar file takes another")


def open_model(path: StrPath | None = None, encoding: str | None = None, start: Label = None) -> Model:
    """The model in a model file or a grammar file; by default, the bundled English one."""
    if path is None or is_model_file(path):
        refuse_start(start)
        return load_model(ENGLISH_MODEL if path is None else path)
    if os.fspath(path).lower().removesuffix(".gz").endswith((".tag", ".tig")):
        return _model_of(grammars.TreeGrammar.load(path, encoding, start))
    return _model_of(grammars.Grammar.load(path, encoding=encoding, start=start))


def load(
    path: StrPath | None = None,
    search: str | None = None,
    encoding: str | None = None,
    start: Label = None,
    **options: Any,
) -> Parser:
    """A parser for a model file or a grammar file; by default, for the bundled English model."""
    return Parser(open_model(path, encoding, start), search, **options)
