"""Every kind of model on every treebank. Each test rewrites its own row of the table in docs/models.md.

Choose among them with -k, as in: pytest benchmarks/test_kinds.py -k "masc and (plain or markov)"
"""

from functools import cache
from pathlib import Path

import pytest
from timing import timed
from workloads import training_and_held_out

import fastpcfg
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.models import kinds

PAGE = Path(__file__).parents[1] / "docs" / "models.md"
HEADER = (
    "| Treebank | Kind | F1 | Attachment | Sentences a second | Training, seconds | Size, MB |\n"
    "|---|---|--:|--:|--:|--:|--:|\n"
)
TREEBANKS = {"masc": "MASC", "craft": "CRAFT", "icepahc": "IcePaHC"}
TRAINED_KINDS = [kind for kind in kinds.TRAINED_KINDS if kind != "transformer"]  # see test_encoders.py
splits = cache(training_and_held_out)


def write_row(*cells):
    before, rest = PAGE.read_text("utf-8").split(HEADER)
    table, _, after = f"\n{rest}".partition("\n\n")
    rows = {tuple(row[:2]): row for line in table.splitlines() if (row := line.strip("| ").split(" | "))}
    rows[cells[:2]] = cells
    order = [(name, f"`{kind}`") for name in TREEBANKS.values() for kind in TRAINED_KINDS]
    lines = [f"| {' | '.join(rows[key])} |\n" for key in order if key in rows]
    PAGE.write_text(f"{before}{HEADER}{''.join(lines)}\n{after}", "utf-8")


@pytest.mark.parametrize("kind", TRAINED_KINDS)
@pytest.mark.parametrize("treebank", TREEBANKS)
def test_row(data, treebank, kind, tmp_path, benchmark, report):
    (trees, gold), path = splits(data / treebank), tmp_path / "model"
    _, training = timed(lambda: fastpcfg.train(trees, kind).save(path))

    parser, sentences = fastpcfg.load(path), [tree.leaves() for tree in gold]
    parses, parsing = benchmark.pedantic(timed, (lambda: list(parser.parse_many(sentences)),))
    rate = len(gold) / parsing

    scores = evaluate(gold, [parse.tree for parse in parses])
    figures = scores.f1, scores.attachment.unlabelled, rate, training, path.stat().st_size / 1e6
    write_row(TREEBANKS[treebank], f"`{kind}`", *map(format, figures, [".1f", ".1f", ",.0f", ",.1f", ".1f"]))
    report(f"{kind} on {TREEBANKS[treebank]}", scores.f1, "F1")
