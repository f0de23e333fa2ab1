import gzip
import json
import math
import subprocess
import sys

import pytest
from examples import KITCHEN

TREE = "(S (NP cooks) (VP (V fry) (NP rice)))"


@pytest.fixture(autouse=True)
def kitchen(tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)


def start(folder, *arguments):
    command = [sys.executable, "-m", "fastpcfg", "parse", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def test_english_text(run):
    lines = run("parse", input="The cat sat\non the mat. It didn't (really) mind.\n").stdout.splitlines()
    assert (
        lines[0]
        == "(ROOT (S (NP (DT The) (NN cat)) (VP (VBD sat) (PP (IN on) (NP (DT the) (NN mat)))) (. .)))"
    )
    assert len(lines) == 2
    assert "(RB n't)" in lines[1]
    assert "(-LRB- -LRB-)" in lines[1]


def test_one_output_line_for_each_input_line(run):
    lines = [
        "cooks fry rice",
        "",
        "cooks fry tofu",
        "cooks fry rice" + " in pans" * 25_000,
        "cooks\tfry  rice ",
    ]
    result = run("parse", "-m", "kitchen.pcfg", "--tokenized", "--threads", 2, input="\n".join(lines))
    assert result.stdout.splitlines() == [TREE, "(())", "(())", "(())", TREE]
    for message, line in zip(
        ["line 2: the sentence is empty", "'tofu'", "the limit is"], result.stderr.splitlines()
    ):
        assert message in line


def test_json_lines(run):
    text = "cooks fry rice in pans\n<b> (\n"
    output = run("parse", "-m", "kitchen.pcfg", "--tokenized", "--kbest", 5, input=text).stdout
    good, bad = (json.loads(line, parse_constant=pytest.fail) for line in output.splitlines())
    assert [math.exp(best["logprob"]) for best in [good, *good["kbest"]]] == pytest.approx(
        [0.00288, 0.00288, 0.00144]
    )
    assert (bad["tokens"], bad["tree"], bad["logprob"], bad["kbest"]) == (["<b>", "("], None, None, [])


def test_conllu(run):
    conllu = pytest.importorskip("conllu")
    [sentence] = conllu.parse(run("parse", "--format", "conllu", input="Dogs chase cats.").stdout)
    assert [(word["form"], word["head"]) for word in sentence] == [
        ("Dogs", 2),
        ("chase", 0),
        ("cats", 2),
        (".", 2),
    ]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("windows.txt", b"\xef\xbb\xbfcooks fry rice\r\ncooks fry rice\r\n", []),
        ("mac.txt", b"cooks fry rice\rcooks fry rice\r", []),
        ("wide.txt", "cooks fry rice\ncooks fry rice".encode("utf-16"), ["--encoding", "utf-16"]),
        ("packed.txt.gz", gzip.compress(b"cooks fry rice\ncooks fry rice\n", mtime=0), []),
    ],
    ids=["windows", "mac", "utf-16", "gzip"],
)
def test_files_as_they_are_saved(run, tmp_path, name, content, options):
    (tmp_path / name).write_bytes(content)
    assert run("parse", name, "-m", "kitchen.pcfg", "--tokenized", *options).stdout == f"{TREE}\n" * 2


def test_bad_input_is_named(run, tmp_path):
    (tmp_path / "wide.txt").write_text("cooks", "utf-16")
    assert "--encoding" in run("parse", "wide.txt", "-m", "kitchen.pcfg", status=1).stderr
    assert "missing.txt" in run("parse", "missing.txt", "-m", "kitchen.pcfg", status=1).stderr
    assert "missing.model" in run("parse", "-m", "missing.model", status=1).stderr
    assert "jsonl" in run("parse", "--kbest", 2, "--format", "ptb", status=2).stderr


@pytest.mark.parametrize("options", [[], ["--tokenized"], ["--tokenized", "--threads", "2"]])
def test_each_line_of_a_pipe_is_answered_before_the_next(tmp_path, options):
    with start(tmp_path, "-m", "kitchen.pcfg", *options) as process:
        for _ in range(3):
            process.stdin.write("cooks fry rice\n")
            process.stdin.flush()
            assert process.stdout.readline() == f"{TREE}\n"


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "many.txt").write_text("cooks fry rice\n" * 50_000)
    with start(tmp_path, "many.txt", "-m", "kitchen.pcfg", "--tokenized") as process:
        assert process.stdout.readline() == f"{TREE}\n"
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_label_that_is_not_unicode_is_escaped(run, tmp_path):
    (tmp_path / "odd.pcfg").write_text(r"{'S\ud800'} -> 'a'")
    assert run("parse", "-m", "odd.pcfg", "--tokenized", input="a\n").stdout == "(S\\ud800 a)\n"
