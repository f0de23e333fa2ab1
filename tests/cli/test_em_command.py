import math
import os
import subprocess
import sys

import pytest
from examples import KITCHEN

from fastpcfg import FastpcfgError, Grammar
from fastpcfg.training.raw_text import read_records


@pytest.fixture
def kitchen(tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    return "-m", "kitchen.pcfg"


def test_a_line_for_each_iteration(run, tmp_path, kitchen):
    text = "cooks fry rice in pans\r\n\r\ncooks fry tofu\r\n"
    messages = run("em", "-", *kitchen, "-o", "out.pcfg", "--iterations", 1, input=text).stderr
    assert "iteration 0: log likelihood -5.444500\niteration 1: log likelihood -4.815891" in messages
    assert "line 3: " in messages and "tofu" in messages and "1 of 2 sentences" in messages
    assert Grammar.load(tmp_path / "out.pcfg").weights[3] == pytest.approx(0.1)
    assert sorted(os.listdir(tmp_path)) == ["kitchen.pcfg", "out.pcfg"]


def test_a_sentence_past_a_limit_is_not_called_ungrammatical(run, kitchen):
    messages = run(
        "em", "-", *kitchen, "-o", "out.pcfg", input="cooks fry rice\n" + "cooks fry rice" + " in pans" * 3000
    ).stderr
    assert "line 2: the sentence has 6,003 tokens" in messages and "past a limit: 1 of 2" in messages
    assert "no parse" not in messages and "Warning" not in messages


def test_brackets(run, tmp_path, kitchen):
    command = "em", "-", *kitchen, "-o", "out.pcfg", "--brackets"
    run(*command, input="cooks fry (rice ( in pans ))")
    assert Grammar.load(tmp_path / "out.pcfg").weights[1:4] == pytest.approx([1, 0, 0.25])
    for line in "cooks (fry rice", "cooks fry) rice":
        assert "line 2" in run(*command, input=f"\n{line}", status=1).stderr


def test_a_killed_run_resumes(run, tmp_path):
    (tmp_path / "in.tok").write_text("a b\na a b b\na b a b a a b b a b\n" * 100)
    command = ["em", "in.tok", "--nonterminals", "4", "--iterations", "40", "--tolerance", "0", "-o"]
    with subprocess.Popen(
        [sys.executable, "-m", "fastpcfg", *command, "resumed.pcfg"], cwd=tmp_path, stderr=subprocess.PIPE
    ) as process:
        process.stderr.readline()
        process.kill()
    assert "iteration 0:" not in run(*command, "resumed.pcfg").stderr
    run(*command, "whole.pcfg")
    assert (tmp_path / "resumed.pcfg").read_bytes() == (tmp_path / "whole.pcfg").read_bytes()


def test_refusals_come_before_the_work(run, tmp_path, kitchen):
    (tmp_path / "empty.pcfg").write_text("S -> 'a b' [.5] | 'c' [.5]")
    for arguments, message in [
        ((*kitchen, "-o", "kitchen.pcfg"), "also an input"),
        ((*kitchen, "-o", "nowhere/out.pcfg"), "does not exist"),
        (("-m", "empty.pcfg", "-o", "out.lt"), "cannot hold"),
    ]:
        messages = run("em", "-", *arguments, input="c", status=1).stderr
        assert message in messages and "iteration" not in messages
    assert "--nonterminals" in run("em", "-", "-o", "out.pcfg", status=2).stderr


def test_json_lines_priors_and_frozen_rules(run, tmp_path):
    (tmp_path / "coin.lt").write_text("2 S --> a\n3 S --> b\n5 S --> c\n")
    (tmp_path / "prior.pcfg").write_text("S -> 'b' [3]\n")
    (tmp_path / "fixed.cfg").write_text("S -> 'c'\n")
    lines = ['{"tokens": [{"a": 0.5, "z": 1}], "weight": 2}', "", '{"lattice": [[0, 1, "a"]]}']
    lines += ['{"tokens": ["b"], "tags": ["S"], "require": [["S", 0, 1]]}']
    (tmp_path / "tosses.jsonl").write_text("\ufeff" + "\r\n".join(lines), "utf-8")
    common = "em", "tosses.jsonl", "-m", "coin.lt", "-o", "out.pcfg", "--pseudo-count", 1
    run(*common, "--pseudo-counts", "prior.pcfg", "--frozen", "fixed.cfg")
    assert Grammar.load(tmp_path / "out.pcfg").weights == pytest.approx([0.25, 0.25, 0.5])
    assert ", bound -" in run(*common, "--variational").stderr
    assert Grammar.load(tmp_path / "out.pcfg").weights[2] == pytest.approx(math.exp(-2.45))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cooks fry rice", "line 1: this is not JSON"),
        ('{"tokens": "cooks fry"}', "must be a list"),
        ('{"tokens": ["rice"], "wieght": 2}', "'wieght' is none of"),
        ('{"tokens": ["rice"], "weight": -1}', "at least 0"),
        ('{"lattice": [[0]]}', "an arc is"),
    ],
)
def test_a_malformed_json_line(tmp_path, line, message):
    (tmp_path / "lines").write_text(line)
    with pytest.raises(FastpcfgError, match=message):
        list(read_records(tmp_path / "lines", None))


def test_johnsons_pseudo_counts_are_used(run, tmp_path):
    (tmp_path / "coin.lt").write_text("1 0 S --> a\n1 2 S --> b\n1 S --> c\n")
    run("em", "-", "-m", "coin.lt", "-o", "out.pcfg", "--pseudo-count", 1, input="a\n")
    assert Grammar.load(tmp_path / "out.pcfg").weights.tolist() == [0.25, 0.5, 0.25]
