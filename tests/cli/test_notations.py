"""The commands, with grammars that have their own tokens."""

import json
import re

import pytest

SUMS = {
    "sums.pcfg": "sum -> number ('+' number)*\nnumber -> [0-9]+",
    "sums.gbnf": 'root ::= number ("+" number)*\nnumber ::= [0-9]+',
    "sums.lark": 'start: number ("+" number)*\nnumber: /[0-9]+/\n%ignore /\\s/',
}


@pytest.fixture(params=SUMS)
def grammar(request, tmp_path):
    if request.param.endswith(".lark"):
        pytest.importorskip("lark")
    (tmp_path / request.param).write_text(SUMS[request.param])
    return request.param


def test_parse_and_score(run, grammar, tmp_path):
    (tmp_path / "one.txt").write_text("1+2\n")
    assert run("parse", "one.txt", "-m", grammar).stdout.endswith(" (number 1) + (number 2))\n")
    (tmp_path / "many.txt").write_text("1+2\n3+\n")
    lines = run("score", "many.txt", "--lines", "--count", "-m", grammar).stdout.splitlines()
    assert [json.loads(line)["parses"] for line in lines] == [1, 0]


def test_em_writes_a_grammar_that_reads_the_same_tokens(run, grammar, tmp_path):
    (tmp_path / "sums.txt").write_text("1+2\n\n3\n")
    run("em", "sums.txt", "-m", grammar, "-o", "learned.pcfg")
    (tmp_path / "one.txt").write_text("4+5")
    assert run("parse", "one.txt", "-m", "learned.pcfg").stdout.endswith(" (number 4) + (number 5))\n")
    assert json.loads(run("inspect", "learned.pcfg", "--format", "json").stdout)["tight"]


def test_generate_writes_characters_together(run, tmp_path):
    (tmp_path / "sums.gbnf").write_text(SUMS["sums.gbnf"])
    lines = run("generate", "sums.gbnf", "--normalize", "-n", 20).stdout.splitlines()
    assert len(set(lines)) > 10 and all(re.fullmatch(r"\d+(\+\d+)*", line) for line in lines)
