import json

import pytest
from examples import KITCHEN

from fastpcfg import limits

TREES = """\
( (S (NP-SBJ (NNP IBM)) (VP (VBD bought) (NP (NNP Lotus)))))
( (S (NP-SBJ (NNP Lotus))
     (VP (VBD bought) (NP (NNP IBM)) (NP-TMP (-NONE- *)))))
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["IBM subject-of bought"], ["news.mrg:1: [IBM] bought Lotus"]),
        (["NP", "--format", "subtree"], ["(NP (NNP Lotus))", "(NP (NNP IBM))"]),
        (["NP", "--clean", "--format", "count"], ["4"]),
        (
            ["NNP >> (S <<, IBM)", "--clean", "--format", "tree"],
            ["(ROOT (S (NP (NNP IBM)) (VP (VBD bought) (NP (NNP Lotus)))))"],
        ),
        (
            ["@NP ># VP", "--heads", "right"],
            ["news.mrg:1: IBM bought [Lotus]", "news.mrg:2: Lotus bought IBM [*]"],
        ),
    ],
)
def test_a_treebank(run, tmp_path, arguments, expected):
    (tmp_path / "news.mrg").write_text(TREES)
    assert run("search", *arguments, "news.mrg").stdout.splitlines() == expected


def test_json_from_standard_input_past_a_malformed_tree(run):
    result = run("search", "bought has-object __=what", "--format", "jsonl", input=f"(S (A b)))\n{TREES}")
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["line"], first["start"], first["words"], second["names"]) == (
        2,
        1,
        ["bought"],
        {"what": "IBM"},
    )
    assert "standard input:1:" in result.stderr


def test_text_is_parsed_first(run, tmp_path):
    text = "Lotus bought a building. Last year, IBM bought Lotus."
    assert (
        run("search", "IBM subject-of bought", "--text", input=text).stdout
        == "-:2: Last year, [IBM] bought Lotus.\n"
    )
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    result = run("search", "NP > VP", "-m", "kitchen.pcfg", "--tokenized", input="tofu\n\ncooks fry rice\n")
    assert result.stdout == "-:3: cooks fry [rice]\n"
    assert "tofu" in result.stderr


def test_mistakes_get_a_message(run):
    assert "character 5" in run("search", "NP <", status=1).stderr
    assert "add --text" in run("search", "NP", input="Just some words.\n", status=1).stderr


@pytest.mark.parametrize(("sentences", "grammar"), [("latin-1", "utf-8"), ("utf-8", "latin-1")])
def test_the_grammar_has_an_encoding_of_its_own(run, tmp_path, sentences, grammar):
    (tmp_path / "cafe.pcfg").write_text("S -> N\nN -> 'café'", grammar)
    (tmp_path / "cafe.tok").write_text("café\n", sentences)
    options = "--encoding", sentences, "--model-encoding", grammar
    result = run("search", "N", "cafe.tok", "-m", "cafe.pcfg", "--tokenized", *options)
    assert result.stdout == "cafe.tok:1: [café]\n"


def test_a_line_that_is_too_long_is_reported(run, tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    (tmp_path / "long.tok").write_text("a" * 2 * limits.LINE_CHARACTERS + "\ncooks fry rice\n")
    result = run("search", "NP > VP", "long.tok", "-m", "kitchen.pcfg", "--tokenized")
    assert result.stdout == "long.tok:2: cooks fry [rice]\n"
    assert "long.tok:1: " in result.stderr
    assert f"{limits.LINE_CHARACTERS:,} characters" in result.stderr


PATTERNS = """\
# Comments and blank lines are ignored.

%macro NAME NNP
    |NNPS
names: NAME
noun phrases\t@NP
    !< -NONE-
"""


def test_a_table_of_counts_has_a_row_for_each_document(run, tmp_path):
    (tmp_path / "patterns.txt").write_bytes(PATTERNS.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "=a.mrg").write_text(TREES)
    (tmp_path / "b.mrg").write_text("(S (NP (PRP it)))\n(())\n")
    (tmp_path / "c.mrg").write_text("")
    (tmp_path / "d.mrg").write_text("Text that was never parsed.")
    arguments = "search", "--patterns", "patterns.txt", "=a.mrg", "b.mrg", "c.mrg", "d.mrg"
    assert run(*arguments).stdout.splitlines() == [
        "document,names,noun phrases,skipped",
        "'=a.mrg,4,4,0",
        "b.mrg,0,1,1",
        "c.mrg,0,0,0",
        "d.mrg,0,0,1",
    ]
    first = json.loads(run(*arguments, "--format", "jsonl").stdout.splitlines()[0])
    assert first == {"document": "=a.mrg", "names": 4, "noun phrases": 4, "skipped": 0}


def test_a_pattern_cannot_take_the_name_of_a_column(run, tmp_path):
    (tmp_path / "patterns.txt").write_text("document: NP")
    result = run("search", "--patterns", "patterns.txt", input=TREES, status=2)
    assert "its own column named document" in result.stderr and not result.stdout


def test_every_way(run):
    assert run("search", "S << NNP", "--format", "count", input=TREES).stdout == "2\n"
    assert run("search", "S << NNP", "--format", "count", "--every", input=TREES).stdout == "4\n"
