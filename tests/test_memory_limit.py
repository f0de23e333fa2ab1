import json
import math
import pickle

import pytest
from every_kind import TREES, model_of

from fastpcfg import FastpcfgError, Grammar, Parser, em, limits
from fastpcfg.errors import LimitError
from fastpcfg.parsing.memory_limit import bytes_of

RULES = "S -> S S [.5] | 'a' [.5]"
LONG = ["a"] * 700


def test_sizes():
    assert [bytes_of(size) for size in ("4G", "1.5 GiB", "512mb", 2e6)] == [
        4 << 30,
        3 << 29,
        1 << 29,
        2_000_000,
    ]
    for size in "lots", 4096, "4096", math.nan, "1T", -1, [1]:
        with pytest.raises(FastpcfgError, match="memory limit"):
            bytes_of(size)


def test_a_parser_has_its_own_limit(monkeypatch):
    monkeypatch.setattr(limits, "CHART_BYTES", 1 << 20)
    small = Parser(Grammar.from_string(RULES))
    assert "1 MB" in small.chart(LONG).error
    large = pickle.loads(pickle.dumps(Parser(small.model, memory_limit="100M")))
    assert large.chart(LONG).marginal("S", 0, 700) == pytest.approx(1)
    assert large.parse(LONG[:400], require=[(0, 2)]).tree and large.surprisal(LONG[:400])[-1] < math.inf
    assert math.isnan(small.chart(LONG).logprob)


@pytest.mark.parametrize("kind", ["markov", "latent", "combined", "reranked"])
def test_every_road_keeps_to_it(kind):
    words = [word for tree in TREES for word in tree.leaves()][:450]
    with pytest.raises(LimitError, match=r"1 MB|too large"):
        Parser(model_of(kind), memory_limit="1M").chart(words).marginals()
    assert model_of(kind).chart_bytes == limits.CHART_BYTES


def test_em_keeps_to_it():
    assert Parser(Grammar.from_string(RULES)).expected_counts([LONG])[1] == pytest.approx(700)
    with pytest.warns(UserWarning, match="1 MB"):
        assert em([LONG, ["a"] * 3], Grammar.from_string(RULES), memory_limit="1M").unparsed == [0]


@pytest.mark.parametrize("command", ["parse", "score"])
def test_the_commands_take_it(command, run, tmp_path):
    (tmp_path / "g.pcfg").write_text(RULES)
    arguments = "-m", "g.pcfg", "--tokenized", "--format", "jsonl", "--memory-limit", "1M"
    assert "1 MB" in json.loads(run(command, *arguments, input="a " * 2000).stdout)["error"]
