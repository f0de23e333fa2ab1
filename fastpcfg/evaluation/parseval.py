"""PARSEVAL: how many brackets, tags and attachments a parser got right."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate, compress
from operator import attrgetter
from typing import Any, NamedTuple

from fastpcfg.errors import TreeError
from fastpcfg.evaluation.comparison import Comparison, tagged_words
from fastpcfg.trees.cleaner import Cleaner, under_root
from fastpcfg.trees.cleaning import SAMPLE_TREES, clean, is_mixed
from fastpcfg.trees.dependencies import AttachmentScores
from fastpcfg.trees.heads import ENGLISH, HeadRules
from fastpcfg.trees.tree import Tree, escape

PUNCTUATION_TAGS = frozenset([",", ":", ".", "``", "''", '"'])
SAME_LABELS = {"PRT": "ADVP"}
LENGTHS = {
    "1-10": (1, 10),
    "11-20": (11, 20),
    "21-30": (21, 30),
    "31-40": (31, 40),
    "41+": (41, float("inf")),
    "1-40": (1, 40),
}


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


@dataclass(frozen=True)
class Counts:
    """Numbers of brackets, and the scores that follow from them."""

    matched: int
    gold: int
    test: int
    # The score without brackets on either side, when only a failure can be wrong.
    empty: float = field(default=100.0, repr=False, compare=False)

    @property
    def precision(self) -> float:
        return percent(self.matched, self.test) if self.gold or self.test else self.empty

    @property
    def recall(self) -> float:
        return percent(self.matched, self.gold) if self.gold or self.test else self.empty

    @property
    def f1(self) -> float:
        return percent(2 * self.matched, self.gold + self.test) if self.gold or self.test else self.empty


class SentenceScore(NamedTuple):
    length: int
    parsed: bool
    matched: int
    gold: int
    test: int
    unlabelled_matched: int
    crossing: int
    words: int  # without punctuation
    right_tags: int


class BracketError(NamedTuple):
    """One kind of mistake, with the first place where it was made."""

    kind: str  # missing, extra, crossing (extra, and across a gold bracket) or relabelled
    gold_label: Hashable
    test_label: Hashable
    times: int
    sentence: int  # counted from 1
    words: tuple[Any, ...]


@dataclass(repr=False)
class Scores:
    """Scores are percentages. A failed sentence has every bracket, tag and attachment wrong."""

    sentences: list[SentenceScore] = field(default_factory=list)
    by_label: dict[Hashable, Counts] = field(default_factory=dict)
    errors: list[BracketError] = field(default_factory=list)  # the commonest first
    attachment: AttachmentScores | None = None
    # Sentence number -> how its test words differ from the gold ones. These count as failed.
    mismatched: dict[int, str] = field(default_factory=dict)
    respelled_words: int = 0

    def __repr__(self) -> str:
        return (
            f"<Scores: precision {self.precision:.2f}, recall {self.recall:.2f}, F1 {self.f1:.2f}, "
            f"{self.failed} of {len(self.sentences)} sentences failed>"
        )

    def _total(self, name: str) -> int:
        return sum(map(attrgetter(name), self.sentences))

    def _counts(self, matched: str) -> Counts:
        parsed = percent(self._total("parsed"), len(self.sentences))
        return Counts(self._total(matched), self._total("gold"), self._total("test"), parsed)

    @property
    def labelled(self) -> Counts:
        return self._counts("matched")

    @property
    def unlabelled(self) -> Counts:
        return self._counts("unlabelled_matched")

    @property
    def precision(self) -> float:
        return self.labelled.precision

    @property
    def recall(self) -> float:
        return self.labelled.recall

    @property
    def f1(self) -> float:
        return self.labelled.f1

    @property
    def failed(self) -> int:
        return len(self.sentences) - self._total("parsed")

    @property
    def exact_match(self) -> float:
        exact = sum(row.parsed and row.matched == row.gold == row.test for row in self.sentences)
        return percent(exact, len(self.sentences))

    @property
    def average_crossing(self) -> float:
        """Test brackets that cross a gold one, per parsed sentence."""
        return self._total("crossing") / max(self._total("parsed"), 1)

    @property
    def no_crossing(self) -> float:
        return percent(sum(row.parsed and not row.crossing for row in self.sentences), self._total("parsed"))

    @property
    def tagging_accuracy(self) -> float:
        return percent(self._total("right_tags"), self._total("words"))

    @property
    def by_length(self) -> dict[str, "Scores"]:
        """The bracket and tag scores of each range of lengths that occurs, punctuation included."""
        return {
            name: Scores(rows)
            for name, (least, most) in LENGTHS.items()
            if (rows := [row for row in self.sentences if least <= row.length <= most])
        }


def evaluate(gold: Iterable[Tree], test: Iterable[Tree | None], heads: HeadRules | None = ENGLISH) -> Scores:
    """Scores test trees, None for a failure, against gold trees. `heads=None` skips attachment scores.

    Both are cleaned as for training. The root is not counted, PRT equals ADVP, and words whose gold tag
    is punctuation are left out. If the gold trees have words among their phrases, labels stay as they are,
    a node over one word is a bracket too, and there are no attachment scores.
    """
    gold_trees, test_trees = list(gold), list(test)
    if not gold_trees or len(gold_trees) != len(test_trees):
        raise TreeError(f"there are {len(gold_trees)} gold trees and {len(test_trees)} test trees")
    mixed = is_mixed(gold_trees[:SAMPLE_TREES])
    scores = Scores(attachment=AttachmentScores() if heads and not mixed else None)
    comparison, tidy = (Comparison({}, False), _as_written) if mixed else (Comparison(SAME_LABELS), clean)
    sentences = []
    for number, (raw_gold, raw_test) in enumerate(zip(gold_trees, test_trees), 1):
        gold_tree, test_tree = tidy(raw_gold), None if raw_test is None else tidy(raw_test)
        if gold_tree is None:
            raise TreeError(f"gold tree {number} has no words")
        words, tags = tagged_words(gold_tree)
        test_words, test_tags = tagged_words(test_tree) if test_tree else (words, [])
        if words != test_words and not _note_differences(scores, number, words, test_words):
            test_tree, test_tags = None, []
        counted = [tag not in PUNCTUATION_TAGS for tag in tags]
        right_tags = sum(compress([one == other for one, other in zip(tags, test_tags)], counted))
        brackets = comparison.add(gold_tree, test_tree, counted, number)
        scores.sentences.append(
            SentenceScore(len(words), bool(test_tree), *brackets, sum(counted), right_tags)
        )
        sentences.append((words, counted))
        if heads and scores.attachment:
            scores.attachment.add(gold_tree, test_tree, heads)
    if 2 * len(scores.mismatched) > len(gold_trees):
        number, difference = next(iter(scores.mismatched.items()))
        raise TreeError(f"the gold and test trees are not of the same sentences: in {number}, {difference}")
    tallies = sorted(comparison.by_label().items(), key=lambda item: -item[1][1])
    scores.by_label = {label: Counts(*tally) for label, tally in tallies if any(tally)}
    scores.errors = [
        BracketError(*error, times, number, _words_in(span, *sentences[number - 1]))
        for error, (times, number, span) in sorted(comparison.errors.items(), key=lambda item: -item[1][0])
    ]
    return scores


def _as_written(tree: Tree) -> Tree | None:
    kept = Cleaner().as_written(tree)
    return kept and under_root(kept)


def _note_differences(scores: Scores, number: int, gold: list[Any], test: list[Any]) -> bool:
    """Whether the words can be paired by position. Parsers may respell some, but not most."""
    different = [(one, other) for one, other in zip(gold, test) if escape(one) != escape(other)]
    if len(gold) != len(test):
        scores.mismatched[number] = f"gold has {len(gold)} words and test has {len(test)}"
    elif 2 * len(different) > len(gold):
        scores.mismatched[number] = "gold has {!r} where test has {!r}".format(*different[0])
    else:
        scores.respelled_words += len(different)
    return number not in scores.mismatched


def _words_in(span: tuple[int, int], words: list[Any], counted: list[bool]) -> tuple[Any, ...]:
    """The words of a span whose offsets skip punctuation."""
    so_far = list(accumulate(map(int, counted)))
    return tuple(words[so_far.index(span[0] + 1) : so_far.index(span[1]) + 1])
