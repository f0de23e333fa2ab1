"""Scores as plain data for JSON, and as text."""

from collections.abc import Sequence
from typing import Any

from fastpcfg.evaluation.parseval import BracketError, Counts, Scores
from fastpcfg.trees.drawing.layout import visible, width_of

EXAMPLE_WORDS = 8


def _figures(counts: Counts) -> dict[str, Any]:
    return {name: getattr(counts, name) for name in ("precision", "recall", "f1", "matched", "gold", "test")}


def _totals(scores: Scores) -> dict[str, Any]:
    return {
        **_figures(scores.labelled),
        "exact_match": scores.exact_match,
        "sentences": len(scores.sentences),
        "failed": scores.failed,
    }


def as_data(scores: Scores, errors: int) -> dict[str, Any]:
    """Everything, with the `errors` commonest bracket errors."""
    attachment = scores.attachment
    return {
        **_totals(scores),
        "unlabelled": _figures(scores.unlabelled),
        "average_crossing": scores.average_crossing,
        "no_crossing": scores.no_crossing,
        "tagging_accuracy": scores.tagging_accuracy,
        "attachment": attachment and {"unlabelled": attachment.unlabelled, "labelled": attachment.labelled},
        "by_label": {str(label): _figures(counts) for label, counts in scores.by_label.items()},
        "by_length": {name: _totals(part) for name, part in scores.by_length.items()},
        "errors": [error._asdict() for error in scores.errors[:errors]],
    }


def as_text(scores: Scores, errors: int) -> str:
    def three(counts: Counts) -> list[float]:
        return [counts.precision, counts.recall, counts.f1]

    overall: list[list[Any]] = [
        ["Sentences", len(scores.sentences)],
        ["Failed", scores.failed],
        ["Exact match", scores.exact_match],
        ["Crossing brackets per sentence", scores.average_crossing],
        ["No crossing", scores.no_crossing],
        ["Tagging accuracy", scores.tagging_accuracy],
    ]
    if scores.attachment:
        overall.append(["Unlabelled attachment", scores.attachment.unlabelled])
        overall.append(["Labelled attachment", scores.attachment.labelled])
    heading = ["Precision", "Recall", "F1"]
    tables = [
        _table(
            ["Brackets", *heading],
            ["Labelled", *three(scores.labelled)],
            ["Unlabelled", *three(scores.unlabelled)],
        ),
        _table(*overall),
        _table(
            ["Length", *heading, "Sentences"],
            *([name, *three(part.labelled), len(part.sentences)] for name, part in scores.by_length.items()),
        ),
        _table(
            ["Label", *heading, "Gold", "Test"],
            *([visible(name), *three(row), row.gold, row.test] for name, row in scores.by_label.items()),
        ),
    ]
    if shown := scores.errors[:errors]:
        lines = _table(["Error", "Times"], *([_name(error), error.times] for error in shown))
        tables.append([f"{line}  {end}" for line, end in zip(lines, ["First in", *map(_example, shown)])])
    return "\n\n".join("\n".join(lines) for lines in tables)


def _name(error: BracketError) -> str:
    if error.kind == "relabelled":
        return f"{visible(error.gold_label)} labelled {visible(error.test_label)}"
    return f"{error.kind} {visible(error.gold_label if error.kind == 'missing' else error.test_label)}"


def _example(error: BracketError) -> str:
    words = error.words
    if len(words) > EXAMPLE_WORDS:
        words = (*words[: EXAMPLE_WORDS // 2], "...", *words[-EXAMPLE_WORDS // 2 :])
    return f"sentence {error.sentence}: {' '.join(map(visible, words))}"


def _table(*rows: Sequence[Any]) -> list[str]:
    """The first column is set to the left, and the others to the right."""
    texts = [[f"{value:.2f}" if isinstance(value, float) else str(value) for value in row] for row in rows]
    first, *widths = [max(map(width_of, column)) for column in zip(*texts)]
    return [
        "  ".join([name + " " * (first - width_of(name)), *map(str.rjust, values, widths)])
        for name, *values in texts
    ]
