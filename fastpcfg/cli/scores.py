"""What `fastpcfg score` says of each sentence or tree. A fault in one is its error, and ends nothing."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastpcfg.errors import FastpcfgError, UnsupportedError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.files import StrPath
from fastpcfg.parallel import ordered_map
from fastpcfg.parsing.answers import Answer
from fastpcfg.parsing.batches import EMPTY, in_batches, run_batch
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.language_model import LanguageModel, perplexity, why_impossible
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.parsing.surprisal_parts import SurprisalParts
from fastpcfg.trees.brackets import check_most_are_read, costs_a_tree
from fastpcfg.trees.cleaner import Cleaner
from fastpcfg.trees.formats import scan_any
from fastpcfg.trees.tree import Tree, escape, fold

# Surprisal and counts take a sentence at a time, so small batches cost nothing, and rows come sooner.
SLOW_BATCH = 4


@dataclass(slots=True)
class Score:
    """None stands for what was not asked, or could not be worked out."""

    tokens: Sequence[Any]
    logprob: float = -math.inf
    surprisal: list[float] | None = None
    unknown: list[bool] | None = None
    parses: int | float | None = None
    error: str | None = None
    parts: SurprisalParts | None = None


@contextmanager
def _noting_faults(score: Score) -> Iterator[None]:
    try:
        yield
    except UnsupportedError:
        raise
    except (FastpcfgError, MemoryError) as fault:
        score.error = score.error or str(fault) or "out of memory"


def score_sentences(
    model: Model,
    sentences: Iterable[Any],
    surprisal: bool,
    count: bool,
    threads: int = 1,
    parts: bool = False,
) -> Iterator[Score]:
    if not surprisal:
        # A kind that cannot answer says so once, and not for each sentence.
        model.abilities.check(Answer.SENTENCE_PROBABILITY)
    if count:
        model.abilities.check(Answer.COUNT)
    if parts and threads > 1:
        model.language_model.surprisal_parts([])  # or each thread might build its tables
    job = partial(_score_batch, model.decoder(), model.language_model if surprisal else None, count, parts)
    most = SLOW_BATCH if surprisal or count else Decoder.batch_sentences
    return in_batches(partial(ordered_map, job, threads=threads), model, sentences, threads, most)


def _score_batch(
    decoder: Decoder,
    language_model: LanguageModel | None,
    count: bool,
    parts: bool,
    batch: list[Sentence | Parse],
) -> list[Score]:
    scores = [Score(item.tokens, error=item.error if isinstance(item, Parse) else None) for item in batch]
    if language_model:
        for score in scores:
            if score.tokens or score.error in (None, EMPTY):
                with _noting_faults(score):
                    _add_surprisal(score, language_model, parts)
    else:
        for score, item, total in zip(scores, batch, run_batch(decoder.logprobs, batch)):
            if isinstance(total, Parse):
                score.error = total.error
            elif total > -math.inf:
                score.logprob = total
            elif isinstance(item, Sentence):
                with _noting_faults(score):
                    score.error = decoder.chart(item).error or "the sentence has no tree"
    for score, item in zip(scores, batch if count else ()):
        if isinstance(item, Sentence):
            with _noting_faults(score):
                score.parses = decoder.chart(item).count()
        elif item.error == EMPTY:
            score.parses = 0
    return scores


def _add_surprisal(score: Score, language_model: LanguageModel, parts: bool) -> None:
    score.parts = language_model.surprisal_parts(score.tokens) if parts else None
    score.surprisal = score.parts.surprisal if score.parts else language_model.surprisal(score.tokens)
    score.unknown = language_model.unknown_words(score.tokens)
    score.logprob = language_model.log_partition - math.fsum(score.surprisal) * math.log(2)
    if score.logprob == -math.inf:
        score.error = why_impossible(score.tokens, score.surprisal)


def score_trees(model: Model, path: StrPath, encoding: str | None) -> Iterator[Score]:
    """A tree that the model does not derive as written gets a second try, as the model would read it."""
    readings, read, skipped = _readings(model), 0, 0
    for line, tree in scan_any(path, encoding):
        read += not isinstance(tree, str)
        skipped += isinstance(tree, str) and costs_a_tree(tree)
        if not isinstance(tree, Tree):
            yield Score([], error=f"line {line}: {tree or 'there is no tree'}")
            continue
        score = Score(tree.leaves())
        with _noting_faults(score):
            score.logprob = model.tree_logprob(tree)
            for as_read in readings:
                if score.logprob == -math.inf and (other := as_read(tree)) and other != tree:
                    score.tokens, score.logprob = other.leaves(), model.tree_logprob(other)
            if score.logprob == -math.inf:
                score.error = "the model does not derive this tree"
        yield score
    check_most_are_read(read, skipped)


def _readings(model: Model) -> list[Callable[[Tree], Tree | None]]:
    """Training cleans trees, and a bracketed line spells a grammar's own brackets and spaces otherwise."""
    if not isinstance(model, GrammarModel) or model.word_classes:
        return [Cleaner(keep_functions=True).clean, Cleaner().clean]
    words = {escape(word): word for word in model.grammar.terminals}
    return [
        lambda tree: fold(
            tree,
            lambda node, children: Tree(
                node.label,
                [child if isinstance(child, Tree) else words.get(child, child) for child in children],
            ),
        )
    ]


@dataclass
class Tally:
    """The perplexity of the sentences that are possible, and the number of the others."""

    sentences: int = 0
    left_out: int = 0
    values: int = 0
    bits: float = 0.0

    def add(self, score: Score) -> None:
        self.sentences += 1
        if score.surprisal and score.logprob > -math.inf:
            self.values += len(score.surprisal)
            self.bits += sum(score.surprisal)
        else:
            self.left_out += bool(score.tokens) or score.error not in (None, EMPTY)

    def __str__(self) -> str:
        text = f"Perplexity {perplexity(self.bits, self.values):.6g} over {self.values:,} words and ends"
        return text + (f"; sentences left out for an error: {self.left_out:,}" if self.left_out else "")
