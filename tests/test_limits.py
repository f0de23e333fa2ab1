import gzip
import json
import re
from pathlib import Path

import pytest
from examples import KITCHEN

from fastpcfg import Grammar, Parser, Tree, limits, train
from fastpcfg.errors import LimitError
from fastpcfg.text import chunks

PAGE = Path(__file__).parents[1] / "docs" / "limits.md"


def test_the_table_states_every_limit():
    rows = re.findall(r"^\|[^|]+\| ([\d,]+)( GiB)?[^|]*\| `(\w+)` \|", PAGE.read_text("utf-8"), re.MULTILINE)
    stated = {name: int(number.replace(",", "")) << (30 if unit else 0) for number, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


@pytest.mark.parametrize("end", ["", "\n", "\nc d\n"])
def test_a_line_past_the_limit_is_skipped_to_its_end(tmp_path, monkeypatch, end):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 20)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 8)
    (tmp_path / "lines").write_text("a b\n" + "x " * 50 + end)
    first, error, *rest = (line for lines in chunks.read_tokenized(tmp_path / "lines") for line in lines)
    assert (first, isinstance(error, LimitError), rest) == (["a", "b"], True, [["c", "d"]] * ("c" in end))
    with pytest.raises(LimitError):
        list(chunks.whole_lines("lines", chunks.arriving_chunks(tmp_path / "lines")))


@pytest.mark.parametrize("command", ["parse --kbest 2", "score --surprisal --count"])
def test_a_tokenized_line_past_the_limit_costs_only_itself(run, tmp_path, command):
    (tmp_path / "a.pcfg").write_text("S -> 'a' [0.5] | [0.5]")
    (tmp_path / "lines").write_text("a\n" + "x" * (limits.LINE_CHARACTERS + (1 << 20)) + "\na\n")
    output = run(*command.split(), "lines", "--tokenized", "-m", "a.pcfg").stdout
    before, long, after = map(json.loads, output.splitlines())
    assert before["logprob"] == after["logprob"] and not after["error"]
    assert (long.pop("document"), long.pop("sentence")) == ("lines", 2)
    assert "limit" in long.pop("error") and not any(long.values())


def test_a_line_of_running_text_past_the_limit_costs_only_itself():
    text = "cooks fry rice\n\n" + "cooks fry rice " + "in pans " * 3000 + "\ncooks fry rice"
    before, long, after = Parser(Grammar.from_string(KITCHEN)).parse_text(text)
    assert before.tree == after.tree is not None
    assert "6,003 tokens" in long.error


@pytest.mark.parametrize("name", ["big.pcfg", "big.pcfg.gz"])
def test_a_grammar_file_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "GRAMMAR_BYTES", 1000)
    content = b"S -> 'a'\n" * 200
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    with pytest.raises(LimitError, match="1,000 bytes"):
        Grammar.load(tmp_path / name)


def test_a_training_tree_too_long_for_a_chart_is_left_out_of_the_passes_over_spans():
    """Its 200 million spans would take hours, or all memory."""
    trees = [Tree.from_string(f"(ROOT (S {'(D a) ' * length}))") for length in (20_000, 2)]
    assert Parser(train(trees, "loglinear")).parse(["a", "a"]).tree == trees[1]
