import json
import math

import pytest

import fastpcfg

GRAMMAR = (
    "S -> W S [0.5] | W [0.5]\nW -> 'Ask' [0.2] | 'Cllr.' [0.2] | 'Vale' [0.2] | '猫' [0.2] | '。' [0.2]\n"
)
JAPANESE = "猫が寝ている。\n\n猫 。\n"


@pytest.fixture
def parser(tmp_path):
    (tmp_path / "g.pcfg").write_text(GRAMMAR, encoding="utf-8")
    return fastpcfg.load(tmp_path / "g.pcfg")


def test_parse_text_takes_abbreviations(parser):
    assert len(list(parser.parse_text("Ask Cllr. Vale"))) == 2
    (parse,) = parser.parse_text("Ask Cllr. Vale", abbreviations=["Cllr."])
    assert parse.tree.leaves() == ["Ask", "Cllr.", "Vale"]
    assert parse.offsets == [(0, 3), (4, 9), (10, 14)]


@pytest.mark.parametrize(
    "command",
    [
        ["parse", "--abbreviation", "Abb", "--abbreviation", "cllr"],
        ["score", "--abbreviations", "own.txt"],
        ["search", "W", "--text", "--abbreviations", "own.txt"],
    ],
)
def test_commands_take_abbreviations(command, parser, run, tmp_path):
    (tmp_path / "own.txt").write_bytes(b"\xef\xbb\xbfCllr.\r\n\r\nAbb.\r\n")
    result = run(*command, "-m", "g.pcfg", input="Ask Cllr. Vale")
    assert "Cllr." in result.stdout
    assert not result.stderr


def test_text_without_spaces_is_not_computed_and_ends_nothing(parser):
    unspaced, spaced = parser.parse_text(JAPANESE)
    assert "needs tokens" in unspaced.error
    assert unspaced.tree is None
    assert math.isnan(unspaced.logprob)
    assert spaced.tree.leaves() == ["猫", "。"]


def test_commands_say_that_text_without_spaces_needs_tokens(parser, run):
    for command in ["parse"], ["search", "W"], ["score", "--surprisal"]:
        assert "needs tokens" in run(*command, "-m", "g.pcfg", input=JAPANESE).stderr
    rows = map(json.loads, run("score", "-m", "g.pcfg", input=JAPANESE).stdout.splitlines())
    assert [row["logprob"] is None for row in rows] == [True, False]
