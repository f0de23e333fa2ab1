"""Cutting a stream of sentences into batches, and keeping one sentence's fault from the others."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar

from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.parsing.answers import EVERYTHING, Answer
from fastpcfg.parsing.decoder import Decoder
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Given, Lattice, Sentence, checked
from fastpcfg.parsing.spans import crossing_pair
from fastpcfg.parsing.token_lists import are_simple

Result = TypeVar("Result")
Admitted = list[Sentence | Parse]

# A batch ends at this many tokens a worker, or more where it may have many sentences.
BATCH_TOKENS = 16_384
TOKENS_A_SENTENCE = 16
READ_AHEAD = 1_024  # the most sentences a worker in a stream's batch
JOBS_A_WORKER = 4

EMPTY = "the sentence is empty"


def too_many_tokens(length: int, limit: int) -> LimitError:
    return LimitError(f"the sentence has {length:,} tokens, and the limit is {limit:,}")


def refusal(model: Model, sentence: Sentence) -> FastpcfgError | None:
    """Why a well-formed sentence is not for the model's decoder."""
    tokens, length = sentence.tokens, len(sentence.tokens)
    if length > model.max_tokens and length > (limit := model.token_limit(sentence)):
        return too_many_tokens(length, limit)
    if not length and not model.derives_empty:
        return FastpcfgError(EMPTY)
    if model.answers is not EVERYTHING and not sentence.is_plain():
        if type(tokens) is Lattice:
            model.abilities.check(Answer.LATTICES)
        given = {
            Answer.SPANS: sentence.has_spans(),
            Answer.TAGS: sentence.tags is not None,
            Answer.ALTERNATIVES: dict in map(type, tokens),
        }
        if lacking := [answer for answer in given if given[answer] and answer not in model.answers]:
            return model.abilities.refusal(lacking[0])
    if sentence.require and (pair := crossing_pair(sentence.require)):
        return FastpcfgError(f"the required spans {pair[0]} and {pair[1]} cross")
    # A grammar's words may be any values, but a trained model would take these for unknown words.
    if length and type(first := tokens[0]) in (tuple, bytes) and model.kind != "grammar":
        return FastpcfgError(
            f"the token {first!r} is not a string; give words as strings, and their tags as tags="
        )
    return None


def admitted(model: Model, given: Given | FastpcfgError) -> Sentence | Parse:
    """The sentence, checked, or else a failed Parse. A reader gives an error for a bad line."""
    if type(given) is list and 0 < len(given) <= model.max_tokens and are_simple(given):
        return Sentence(given.copy())
    if isinstance(given, FastpcfgError):
        return Parse.failed([], given)
    try:
        sentence = checked(given)
        fault = refusal(model, sentence)
    except FastpcfgError as malformed:
        return Parse.failed([], malformed)
    return Parse.failed(sentence.tokens, fault) if fault else sentence


def batches(
    model: Model,
    sentences: Iterable[Given | FastpcfgError],
    workers: int = 1,
    most: int = Decoder.batch_sentences,
) -> Iterator[Admitted]:
    """Checked sentences, and a failed Parse in the place of each that is refused: up to `most` a worker."""
    if isinstance(sentences, str | bytes):
        raise FastpcfgError("expected sentences, not a string: use parse_text for running text")
    is_stream = not isinstance(sentences, Sequence)
    most = workers * (min(most, READ_AHEAD) if is_stream else most)
    most_tokens = max(BATCH_TOKENS * workers, TOKENS_A_SENTENCE * most)
    # A stream's batches grow, so that its first answer needs only its first sentence.
    tokens, size = 0, 1 if is_stream else most
    batch: Admitted = []
    for given in sentences:
        batch.append(sentence := admitted(model, given))
        tokens += len(sentence.tokens)
        if len(batch) >= size or tokens >= most_tokens:
            yield batch
            batch, tokens, size = [], 0, min(size + len(batch), most)
    if batch:
        yield batch


def in_batches(
    answer: Callable[[Iterator[Admitted]], Iterator[Sequence[Result]]],
    model: Model,
    sentences: Iterable[Given | FastpcfgError],
    workers: int,
    most: int,
) -> Iterator[Result]:
    """Each sentence's result, in order. `answer` maps jobs to their results, on that many workers.

    Workers divide a batch by length, since kernels parse sentences of like length side by side.
    """
    whole = batches(model, sentences, workers, most)
    divisions: deque[list[list[int]]] = deque()

    def jobs() -> Iterator[Admitted]:
        for batch in whole:
            divisions.append(division := _by_length(batch, JOBS_A_WORKER * workers))
            yield from [[batch[at] for at in places] for places in division]

    def in_order(results: Iterator[Sequence[Result]]) -> Iterator[Result]:
        for first in results:
            division = divisions.popleft()
            ordered: list[Any] = [None] * sum(map(len, division))
            for places, found in zip(division, chain([first], results)):
                for at, result in zip(places, found):
                    ordered[at] = result
            yield from ordered

    return in_order(answer(jobs())) if workers > 1 else (result for job in answer(whole) for result in job)


def _by_length(batch: Admitted, parts: int) -> list[list[int]]:
    """The sentences' places, in at most so many parts with about as much work each, the longest first."""
    # Time grows with the length for some kinds, and faster than its square for others.
    work = [int(len(sentence.tokens) ** 1.5) + 1 for sentence in batch]
    order = sorted(range(len(batch)), key=work.__getitem__, reverse=True)
    ends = list(accumulate(map(work.__getitem__, order)))
    cuts = {1 + bisect_left(ends, ends[-1] * part // parts) for part in range(1, parts + 1)}
    return [order[first:stop] for first, stop in pairwise([0, *sorted(cuts)])]


def run_batch(
    function: Callable[[Sequence[Sentence]], list[Result]],
    batch: Sequence[Sentence | Parse],
    fatal: tuple[type[Exception], ...] = (),
) -> Sequence[Result | Parse]:
    """The function's results, and a failed Parse for each sentence that is refused or makes it raise."""
    sentences = [item for item in batch if isinstance(item, Sentence)]
    results: Sequence[Result | Parse]
    try:
        results = function(sentences) if sentences else []
    except fatal:
        raise
    except (FastpcfgError, MemoryError) as fault:
        if len(sentences) == 1:
            results = [Parse.failed(sentences[0].tokens, fault)]
        else:
            half = len(sentences) // 2
            results = [
                *run_batch(function, sentences[:half], fatal),
                *run_batch(function, sentences[half:], fatal),
            ]
    if len(sentences) == len(batch):
        return results
    answers = iter(results)
    return [next(answers) if isinstance(item, Sentence) else item for item in batch]
