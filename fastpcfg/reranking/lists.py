"""Reading k-best lists, as this parser and others write them."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

from fastpcfg.errors import TreeError
from fastpcfg.files import StrPath, name_of, open_text
from fastpcfg.parsing.parse import Parse
from fastpcfg.trees.cleaning import clean
from fastpcfg.trees.tree import Tree

Lines = Iterable[tuple[int, str]]

_HEADER = re.compile(r"(\d{1,9})\s+\S+")
# Berkeley's parser pads each tree's outermost brackets, and BLLIP's does not.
_BERKELEY = re.compile(r"[^(]*(\( \(.* \)|\(\(\)\))")
_FORMS = (
    "a list is one tree a line, each perhaps after its score, and ends at a blank line; "
    "or it is a line of `fastpcfg parse --kbest N`"
)


def read_lists(path: StrPath, encoding: str | None = None) -> Iterator[list[Parse]]:
    """Each sentence's parses, cleaned as for training. docs/reranking.md gives the formats.

    A flaw is an error, since to skip a list would pair all later ones with the wrong sentences.
    """
    with open_text(path, encoding) as stream:
        stripped = ((number, line.strip()) for number, line in enumerate(stream, 1))
        lines = (item for item in stripped if item[1][:2].strip() != "#")
        try:
            for blanks, first in enumerate(lines):
                if first[1].startswith("{"):
                    yield from _json_lists(chain([first], lines))
                elif first[1]:
                    blocks = _blocks(chain(repeat((0, ""), blanks), [first], lines))
                    # Where Berkeley's parser has no tree to give, it writes only the line that ends a list.
                    yield from map(
                        _text_list, blocks if _BERKELEY.fullmatch(first[1]) else filter(None, blocks)
                    )
        except TreeError as error:
            raise TreeError(f"{name_of(path)}, {error}") from None


def _json_lists(lines: Lines) -> Iterator[list[Parse]]:
    for number, line in lines:
        if not line:
            continue
        try:
            record = json.loads(line)
            entries = [(entry["tree"], entry.get("logprob")) for entry in record["kbest"] or [record]]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise TreeError(f'line {number}: expected JSON with the key "kbest"; {_FORMS}') from None
        yield [parse for text, score in entries if text is not None for parse in _parses(number, text, score)]


def _text_list(block: list[tuple[int, str]]) -> list[Parse]:
    promised = None
    if block and (header := _HEADER.fullmatch(block[0][1])) and "(" not in block[0][1]:
        promised, first, block = int(header[1]), block[0][0], block[1:]
    parses, trees, scores = [], 0, list[float]()
    for number, line in block:
        before, bracket, text = line.partition("(")
        if before and scores:
            raise TreeError(f"line {number}: a second score stands before one tree; {_FORMS}")
        scores = _scores(number, before) if before else scores
        if bracket:
            # BLLIP's parser gives logs in base 2. Its reranker's own score, which comes first, is not one.
            if promised is not None and len(scores) == 1 and not text.endswith(" )"):
                scores[0] *= math.log(2)
            parses += _parses(number, bracket + text, scores[0] if scores else None)
            trees, scores = trees + 1, []
    if scores:
        raise TreeError(f"line {number}: a score has no tree; {_FORMS}")
    if promised not in (None, trees):
        raise TreeError(f"line {first}: it promises {promised} trees, and {trees} follow")
    if len({len(parse.tokens) for parse in parses}) > 1:
        raise TreeError(f"line {block[0][0]}: the trees from here on are of different sentences; {_FORMS}")
    return parses


def _blocks(lines: Lines) -> Iterator[list[tuple[int, str]]]:
    """The lines before each blank one, if only none, and those after the last."""
    block: list[tuple[int, str]] = []
    for item in lines:
        if item[1]:
            block.append(item)
        else:
            yield block
            block = []
    if block:
        yield block


def _scores(number: int, text: str) -> list[float]:
    try:
        return [float(field) for field in text.split()]
    except ValueError:
        raise TreeError(f"line {number}: {text.strip()!r:.40} is not a score; {_FORMS}") from None


def _parses(number: int, text: Any, score: Any) -> list[Parse]:
    """Nothing for the mark of a failure."""
    if not isinstance(text, str) or not (
        score is None or (type(score) in (int, float) and abs(score) < 1e300) or score == -math.inf
    ):
        raise TreeError(f"line {number}: expected a bracketed tree and a log probability")
    try:
        tree = Tree.from_string(text)
    except TreeError as error:
        raise TreeError(f"line {number}: {str(error).removeprefix('line 1: ')}; {_FORMS}") from None
    cleaned = clean(tree)
    return [Parse(cleaned.leaves(), cleaned, -math.inf if score is None else float(score))] if cleaned else []
