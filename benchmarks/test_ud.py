"""Universal Dependencies from the English model: accuracy on the English Web Treebank, and speed.

Rules are tuned on `dev`. `test` is scored only when FASTPCFG_HELD_OUT is set.
"""

import os
import subprocess
import sys

import pytest
from workloads import read_ewt

import fastpcfg
from fastpcfg.trees.ud import universal_dependencies


@pytest.mark.parametrize("split", ["dev", "test"])
def test_accuracy(data, split, benchmark):
    if split == "test" and not os.environ.get("FASTPCFG_HELD_OUT"):
        pytest.skip("FASTPCFG_HELD_OUT is not set")
    gold = read_ewt(data / "ewt" / f"{split}.conllu.gz")
    parses = list(fastpcfg.load().parse_many([row[1] for row in rows] for rows in gold))
    found = benchmark.pedantic(
        lambda: [universal_dependencies(parse.tree) if parse.tree else [] for parse in parses], rounds=1
    )
    right = {"UPOS": 0, "UAS": 0, "LAS": 0}
    for rows, words in zip(gold, found, strict=True):
        for row, word in zip(rows, words):
            attached = int(row[6]) == (0 if word.head is None else word.head + 1)
            right["UPOS"] += row[3] == word.upos
            right["UAS"] += attached
            right["LAS"] += attached and row[7].split(":")[0] == word.relation.split(":")[0]
    scores = {name: round(100 * count / sum(map(len, gold)), 1) for name, count in right.items()}
    print(f"\nEWT {split}: {scores}")
    assert scores["LAS"] >= 76 and scores["UPOS"] >= 92


def test_speed(data, tmp_path, in_turns, report):
    path = tmp_path / "sentences.tok"
    path.write_text((data / "masc" / "dev.tok").read_text("utf-8") * 3, "utf-8")

    def parsing(format_name):
        command = [sys.executable, "-m", "fastpcfg", "parse", path, "--tokenized", "--format", format_name]
        return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    plain, ud = in_turns(parsing("ptb"), parsing("ud"), rounds=3)
    report("parse --format ud, whole command", 100 * plain / ud, "% of the speed with ptb")
