"""What a `Parser` asks of a model, whatever its kind."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence

from fastpcfg import earley, limits
from fastpcfg.errors import UnsupportedError
from fastpcfg.grammar.lexers import Lexer
from fastpcfg.parsing.answers import Abilities, Answer
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.language_model import LanguageModel
from fastpcfg.parsing.memory_limit import MemoryLimited
from fastpcfg.parsing.model_file import Stored
from fastpcfg.parsing.options import Options, check_option_names
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import Tree

FeatureFunctions = Iterable[Callable] | Mapping[str, Callable]


class Model(Stored, MemoryLimited):
    """A grammar or a trained model, ready for `Parser`. It is immutable, thread-safe and picklable.

    A kind declares its `answers`, and its `searches` with the options of each, the default first.
    """

    answers: frozenset[Answer]
    searches: Mapping[str, type[Options]]
    max_tokens = limits.SENTENCE_TOKENS
    lexer: Lexer | None = None  # or else a text is English, and its tokens are words

    def __repr__(self) -> str:
        return f"<{self.kind} model: give it to fastpcfg.Parser, or save it>"

    @property
    def abilities(self) -> Abilities:
        return Abilities(f"a {self.kind} model", self.answers, self.chart_bytes)

    @property
    def derives_empty(self) -> bool:
        """Only then is it handed a sentence without tokens."""
        return False

    def token_limit(self, sentence: Sentence) -> int:
        """The most tokens that a sentence like this one may have, if it has over `max_tokens`."""
        return self.max_tokens

    def search_named(self, search: str | None) -> str:
        """The search, checked, or else the default."""
        if search and search not in self.searches:
            raise UnsupportedError(
                f"a {self.kind} model has no search {search!r}; it has {', '.join(self.searches)}. "
                "A markov model or a grammar has every search"
            )
        return search or next(iter(self.searches))

    def option_types(self, search: str | None = None) -> dict[str, type]:
        """The search's options, and what each is read as from a command line."""
        return self.searches[self.search_named(search)].types()

    def decoder(self, search: str | None = None, **options: object) -> Decoder:
        """One of `searches`, ready to run."""
        search = self.search_named(search)
        if options:
            check_option_names(f"the {search} search", options, self.option_types(search))
        return self._decoder(self.searches[search](**options))

    @abstractmethod
    def _decoder(self, options: Options) -> Decoder: ...

    def kbest(self, sentences: Sequence[Sentence], k: int, **options: object) -> list[list[Parse]]:
        """From 1 to k parses of each sentence, the best first. A failure is one parse with an error."""
        return self.decoder(None, **options).kbest(sentences, k)

    def with_features(self, functions: FeatureFunctions) -> "Model":
        """This model, with the user's feature functions that its reranker was trained with."""
        raise UnsupportedError(f"a {self.kind} model takes no feature functions; a reranked model does")

    def tree_logprob(self, tree: Tree) -> float:
        """The log probability of a tree and its words."""
        self.abilities.check(Answer.TREE_PROBABILITY)
        return self._tree_logprob(tree)

    @property
    def language_model(self) -> LanguageModel:
        """Prefix probabilities, the next word's distribution and perplexity."""
        self.abilities.check(Answer.PREFIXES)
        return self._language_model

    def start(self) -> "earley.State":
        """The state before any token."""
        return earley.ReplayedState(self.language_model)

    def _tree_logprob(self, tree: Tree) -> float:
        raise NotImplementedError

    @property
    def _language_model(self) -> LanguageModel:
        raise NotImplementedError
