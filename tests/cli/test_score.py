import csv
import io
import json
import math

import pytest
from examples import KITCHEN

from fastpcfg import Grammar
from fastpcfg.grammar.rules import Rule, Terminal


def records(result):
    return [json.loads(line, parse_constant=pytest.fail) for line in result.stdout.split("\n")[:-1]]


@pytest.fixture
def kitchen(tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    return "-m", "kitchen.pcfg"


@pytest.mark.parametrize("more", [[], ["--surprisal", "--threads", "2"]])
def test_one_line_for_each_line(run, kitchen, more):
    text = (
        "cooks fry rice in pans\n\ncooks fry tofu\n"
        + "cooks fry rice"
        + " in pans" * 3000
        + "\ncooks fry rice"
    )
    found = records(run("score", *kitchen, "--tokenized", "--count", *more, input=text))
    assert [each["parses"] for each in found] == [2, 0, 0, None, 1]
    assert found[0]["logprob"] == pytest.approx(math.log(0.00432))
    assert [each["logprob"] for each in found[1:4]] == [None] * 3
    for each, cause in zip(found[1:], ["empty", "tofu", "limit"]):
        assert cause in each["error"]
    if more:
        assert found[2]["surprisal"] == [1, pytest.approx(-math.log2(0.8)), None, None]


def test_counts_without_bound(run, tmp_path):
    (tmp_path / "g.cfg").write_text("S -> S S | 'a' | B\nB -> B | 'b'")
    huge, cyclic = records(run("score", "-m", "g.cfg", "--tokenized", "--count", input="a " * 40 + "\nb\n"))
    assert huge["parses"] == 680425371729975800390
    assert (cyclic["parses"], cyclic["logprob"]) == ("inf", None)
    assert "diverges" in cyclic["error"]


@pytest.mark.parametrize(("options", "separator"), [(["--surprisal"], "\t"), (["--format", "csv"], ",")])
def test_the_table_keeps_any_word(run, tmp_path, options, separator):
    words = ['"', "'", ",", "#", "\\", 'a"b', "é\u00a0x", "</s>"]
    rules = [Rule("S", (Terminal(word), "S"), 1 / 16) for word in words]
    Grammar([*rules, Rule("S", (Terminal("."),), 0.5)]).save(tmp_path / "g.pcfg")
    result = run("score", "-m", "g.pcfg", "--tokenized", *options, input=" ".join(words) + " .\n\nno\n")
    rows = list(csv.DictReader(io.StringIO(result.stdout), delimiter=separator))
    assert [row["word"] for row in rows] == [*words, ".", "</s>", "no", "</s>"]
    assert "Perplexity 9.84916" in result.stderr
    assert "line 3: no sentence has 'no'" in result.stderr
    table = pytest.importorskip("pandas").read_csv(io.StringIO(result.stdout), sep=separator)
    assert table.word.tolist() == [row["word"] for row in rows]
    assert table.surprisal.tolist() == pytest.approx([4] * 8 + [1, 0, math.inf, math.inf])
    assert table.sentence[table.end].tolist() == [1, 3]


def test_given_trees(run, tmp_path):
    (tmp_path / "g.pcfg").write_text("S -> '(' S ')' [.25] | 'a' [.75]")
    parsed = run("parse", "-m", "g.pcfg", "--tokenized", input="( a )\n( a\n").stdout
    found = records(run("score", "-m", "g.pcfg", "--trees", input=parsed + "(S b)\n(S a\n"))
    assert [each["logprob"] for each in found] == [pytest.approx(math.log(3 / 16)), None, None, None]
    assert found[0]["tokens"] == ["(", "a", ")"]
    assert all(each["error"] for each in found[1:])


def test_the_english_model(run):
    text = "The flurbish cat sat."
    (exact,) = records(run("score", "--surprisal", "--format", "jsonl", input=text))
    assert exact["unknown"] == [False, True, False, False, False]
    assert sum(exact["surprisal"]) * math.log(2) == pytest.approx(-exact["logprob"], abs=1e-3)
    (pruned,) = records(run("score", input=text))
    assert exact["logprob"] - 1 < pruned["logprob"] < exact["logprob"] + 1e-3
    raw = "( (S (NP-SBJ (DT The) (JJ flurbish) (NN cat)) (VP (VBD sat)) (. .)))"
    (tree,) = records(run("score", "--trees", input=raw))
    assert exact["logprob"] - 5 < tree["logprob"] < exact["logprob"]


def test_options_that_clash(run, kitchen):
    assert "--trees" in run("score", *kitchen, "--trees", "--count", status=2).stderr
    assert "jsonl" in run("score", *kitchen, "--count", "--format", "csv", status=2).stderr
