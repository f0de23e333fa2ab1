"""Each search against `exact`, the yardstick or `uniform-cost`."""

import math
from functools import cache

import pytest

from fastpcfg import Grammar, Parser, read_treebank, train

# The agenda takes a second for a long sentence, so it gets every so many.
AGENDA_STEP = 64


@pytest.fixture(scope="module")
def model(masc):
    return cache(lambda name: Parser(Grammar.load(masc.rules(name))).model)


def parse_all(parser, sentences):
    return list(parser.parse_many(sentences))


def share_exact(parses, expected):
    right = [math.isclose(parse.logprob, best, abs_tol=1e-6) for parse, best in zip(parses, expected)]
    return 100 * sum(right) / len(right)


def items(parses):
    return sum(parse.items for parse in parses)


def compare_with_exact(name, parser, sentences, seconds, peer_seconds, report):
    """Reports the speed and the items against those of `exact`, and gives the parses and the seconds."""
    exact = Parser(parser.model)
    best, parses = parse_all(exact, sentences), parse_all(parser, sentences)
    taken = seconds(lambda: parse_all(parser, sentences), rounds=2)
    title = f"{parser.search} on {name}"
    report(f"{title}", peer_seconds(lambda: parse_all(exact, sentences), 2) / taken, "times `exact`")
    report(f"{title}", 100 * items(parses) / items(best), "% of its items")
    return parses, best, taken


@pytest.mark.parametrize("name", ["h0v1", "h2v1", "h2v2", "CommandTalk"])
def test_two_pass(name, commandtalk, masc, model, seconds, peer_seconds, report):
    if name == "CommandTalk":
        grammar, sentences = Grammar.load(commandtalk[0]), commandtalk[1]
    else:
        grammar, sentences = model(name), masc.sentences
    parser = Parser(grammar, "two-pass")
    parses, best, _ = compare_with_exact(name, parser, sentences, seconds, peer_seconds, report)
    assert [parse.tree for parse in parses] == [parse.tree for parse in best]


@pytest.mark.parametrize("search", ["coarse-to-fine", "beam"])
def test_pruning(search, masc, model, yardstick, seconds, peer_seconds, report):
    parser = Parser(model("h2v2"), search)
    parses, _, taken = compare_with_exact("h2v2", parser, masc.sentences, seconds, peer_seconds, report)
    report(f"{search} on h2v2", share_exact(parses, masc.expected("h2v2")), "% best scores")
    speed = len(parses) / taken / yardstick("h2v2")
    report(f"{search} on h2v2", speed, "times the yardstick")


@pytest.mark.parametrize("threshold", [None, 10])
def test_pruning_long_sentences(threshold, data, seconds, peer_seconds, report):
    """Few sentences are so long, so these are clauses joined by "and"."""
    model = train(read_treebank([data / "masc" / "train.mrg"]), "markov")
    lines = (data / "masc" / "test.tok").read_text("utf-8").splitlines()
    sentences, joined = [], []
    for clause in (tokens[:-1] for tokens in map(str.split, lines) if len(tokens) > 10 and tokens[-1] == "."):
        joined += [",", "and", *clause] if joined else clause
        if len(joined) >= 74:
            sentences, joined = sentences + [[*joined, "."]] * (len(joined) < 85), []
    parser = Parser(model, "coarse-to-fine", **({"threshold": threshold} if threshold else {}))
    name = "a markov model, 80 words" + (f", threshold {threshold}" if threshold else "")
    parses, best, _ = compare_with_exact(name, parser, sentences, seconds, peer_seconds, report)
    report(f"coarse-to-fine on {name}", share_exact(parses, [each.logprob for each in best]), "% best scores")


def test_agendas(masc, model, seconds, report):
    sentences, expected = masc.sentences[::AGENDA_STEP], masc.expected("h2v1")[::AGENDA_STEP]
    parses = {name: parse_all(Parser(model("h2v1"), name), sentences) for name in ("uniform-cost", "astar")}
    assert share_exact(parses["uniform-cost"], expected) == share_exact(parses["astar"], expected) == 100
    best_first = Parser(model("h2v1"), "best-first")
    seconds(lambda: parses.update({"best-first": parse_all(best_first, sentences)}), rounds=1)
    for search, found in parses.items():
        report(f"{search} on h2v1", items(found) / len(found), "items a sentence")
        if search != "uniform-cost":
            ratio = items(parses["uniform-cost"]) / items(found)
            report(f"{search} on h2v1", ratio, "times fewer than uniform-cost")
    right = share_exact(parse_all(best_first, masc.sentences[::4]), masc.expected("h2v1")[::4])
    report("best-first on h2v1", right, "% best scores")
