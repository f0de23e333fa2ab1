"""How `fastpcfg score` writes a sentence: as a line of JSON, or as a row for each token or word."""

import csv
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastpcfg.cli.cells import text_cell
from fastpcfg.cli.scores import Score
from fastpcfg.documents.passages import Passage
from fastpcfg.documents.words import WrittenWord, written_tokens, written_words

SEPARATORS = {"tsv": "\t", "csv": ","}
COLUMNS = ["sentence", "position", "word", "surprisal", "unknown", "end"]
PLACE_COLUMNS = ["document", "index", "start", "stop", "text"]
PARTS = ["lexical", "syntactic", "entropy"]
END = "</s>"


@dataclass(frozen=True)
class Asked:
    surprisal: bool
    words: bool
    parts: bool
    count: bool


def write_line(asked: Asked, score: Score, passage: Passage) -> None:
    record: dict[str, Any] = {"tokens": score.tokens, "logprob": _finite(score.logprob)}
    place = passage.place()
    if asked.words:
        words = written_words(passage)
        record["words"] = [word.text for word in words]
        place["offsets"] = [(word.start, word.end) for word in words]
        score = _summed(score, words)
    if asked.surprisal:
        record["surprisal"] = score.surprisal and list(map(_finite, score.surprisal))
        record["unknown"] = score.unknown
    for name in PARTS if asked.parts else ():
        record[name] = score.parts and list(map(_finite, getattr(score.parts, name)))
    if asked.count:
        record["parses"] = "inf" if score.parses == math.inf else score.parses
    record |= {"error": score.error, **place}
    sys.stdout.write(json.dumps(record, ensure_ascii=False) + "\n")


def write_tree_line(score: Score, file: str, number: int) -> None:
    record = {"tokens": score.tokens, "logprob": _finite(score.logprob), "error": score.error}
    sys.stdout.write(json.dumps({**record, "document": file, "sentence": number}, ensure_ascii=False) + "\n")


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _summed(score: Score, words: Sequence[WrittenWord]) -> Score:
    """With a value for each word, and not each token."""
    if score.surprisal is None or score.unknown is None:
        return score

    rest = words[-1].tokens.stop if words else 0

    def sums(values: Sequence[float]) -> list[float]:
        return [*(math.fsum(values[word.tokens]) for word in words), math.fsum(values[rest:])]

    unknown, parts = [any(score.unknown[word.tokens]) for word in words], score.parts
    if parts:
        entropy = [*(parts.entropy[max(word.tokens.stop - 1, 0)] for word in words), parts.entropy[-1]]
        parts = parts._replace(lexical=sums(parts.lexical), syntactic=sums(parts.syntactic), entropy=entropy)
    return Score(
        score.tokens, score.logprob, sums(score.surprisal), unknown, score.parses, score.error, parts
    )


class WordTable:
    """Spells infinity, NaN and truth values in the one way that both R and pandas read."""

    def __init__(self, asked: Asked, format_name: str) -> None:
        self.asked, self.index, self.reached = asked, 0, -1
        self.table = csv.writer(sys.stdout, delimiter=SEPARATORS[format_name], lineterminator="\n")
        self.table.writerow(COLUMNS + PLACE_COLUMNS + PARTS * asked.parts)

    def write(self, score: Score, passage: Passage) -> None:
        words = written_words(passage) if self.asked.words else written_tokens(passage)
        indices = self._indices(passage, words)
        if self.asked.words:
            score = _summed(score, words)
        if score.surprisal is None or score.unknown is None or (score.error and not score.tokens):
            return
        names = [word.text for word in words] if self.asked.words else score.tokens
        document, end = text_cell(str(passage.document)), passage.start + len(passage.text)
        rows = zip(
            [*names, END],
            [*score.unknown, False],
            [*words, WrittenWord(END, end, end, slice(0))],
            [*indices, 0],
        )
        for at, (name, unknown, word, index) in enumerate(rows):
            flags = [str(flag).upper() for flag in (unknown, at == len(words))]
            place = [document, index, word.start, word.end, text_cell(word.text)]
            parts = [_number(getattr(score.parts, part)[at]) for part in PARTS] if score.parts else []
            bits = _number(score.surprisal[at])
            self.table.writerow([passage.number, at + 1, text_cell(name), bits, *flags, *place, *parts])

    def _indices(self, passage: Passage, words: Sequence[WrittenWord]) -> range:
        """Each word's number in its document. Two sentences without a space between them share a word."""
        if passage.number == 1:
            self.index, self.reached = 0, -1
        first = self.index + (not self.asked.words or passage.start != self.reached)
        if words:
            self.index, self.reached = first + len(words) - 1, words[-1].end
        return range(first, first + len(words))


def _number(value: float) -> float | str:
    return "Inf" if value == math.inf else "NaN" if math.isnan(value) else value
