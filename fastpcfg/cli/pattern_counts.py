"""The table of counts that `fastpcfg search --patterns` writes."""

import csv
import json
import sys
from collections.abc import Iterable

import click

from fastpcfg.cli.cells import text_cell
from fastpcfg.trees.search import PatternSet
from fastpcfg.trees.tree import Tree

TABLE_FORMATS = ("csv", "tsv", "jsonl")
FIRST_COLUMN, LAST_COLUMN = "document", "skipped"


def write_counts(
    patterns: PatternSet, documents: Iterable[tuple[object, Iterable[Tree | None]]], format_name: str
) -> None:
    """A row for each document, as soon as it ends. None is a sentence that could not be searched."""
    if taken := {FIRST_COLUMN, LAST_COLUMN} & set(patterns.names):
        raise click.UsageError(f"the table has its own column named {min(taken)}; rename that pattern")
    table = csv.writer(sys.stdout, delimiter="\t" if format_name == "tsv" else ",", lineterminator="\n")
    if format_name != "jsonl":
        table.writerow([FIRST_COLUMN, *map(text_cell, patterns.names), LAST_COLUMN])
    for name, trees in documents:
        counts, skipped = _count(patterns, trees)
        if format_name == "jsonl":
            print(json.dumps({FIRST_COLUMN: name, **counts, LAST_COLUMN: skipped}, ensure_ascii=False))
        else:
            table.writerow([text_cell(str(name)), *counts.values(), skipped])


def _count(patterns: PatternSet, trees: Iterable[Tree | None]) -> tuple[dict[str, int], int]:
    skipped = 0

    def is_searchable(tree: Tree | None) -> bool:
        nonlocal skipped
        skipped += tree is None
        return tree is not None

    return patterns.count(filter(is_searchable, trees)), skipped
