"""Training against NLTK and against `markov`, and the speed of the models that it gives."""

from functools import cache

import pytest
from timing import command, consume, timed
from workloads import training_and_held_out

import fastpcfg
from fastpcfg.trees.cleaning import read_treebank

splits = cache(training_and_held_out)


def test_markov_against_nltk(data, tmp_path, seconds, peer_seconds, report):
    nltk = pytest.importorskip("nltk")
    path = data / "masc" / "train.mrg"

    def with_nltk():
        productions = []
        for line in path.read_text(encoding="utf-8").splitlines():
            tree = nltk.Tree.fromstring(line.replace("\\)", "\\ )"))  # NLTK reads \) as an escape
            tree.chomsky_normal_form(horzMarkov=2, vertMarkov=1)
            productions += tree.productions()
        nltk.induce_pcfg(nltk.Nonterminal("ROOT"), productions)

    ours = seconds(lambda: fastpcfg.train(read_treebank([path]), "markov").save(tmp_path / "markov.model"))
    report("markov: reading, training and saving", ours, "seconds")
    report("markov: reading, training and saving", peer_seconds(with_nltk) / ours, "times NLTK")


def test_markov_memory(data, tmp_path, report):
    copies = [data / "masc" / "train.mrg"] * 10
    training = command("train", *copies, "--kind", "markov", "-o", tmp_path / "markov.model")
    report("markov: training on ten copies of MASC", training.megabytes, "MB")


@pytest.mark.parametrize("kind", ["left-corner", "lexicalized", "tig"])
def test_kind(kind, data, seconds, peer_seconds, yardstick, report):
    trees, gold = splits(data / "masc")
    markov = peer_seconds(lambda: fastpcfg.train(trees, "markov"), rounds=2)
    # Once only, since the head table remembers its answers.
    model, training = timed(fastpcfg.train, trees, kind)
    report(f"{kind}, training", training / markov, "times markov's time")
    parser, sentences = fastpcfg.Parser(model), [tree.leaves() for tree in gold]
    parser.parse(sentences[0])
    rate = len(gold) / seconds(lambda: consume(parser.parse_many(sentences)), rounds=1)
    report(f"{kind}, parsing MASC test", rate / yardstick("h0v1"), "times the yardstick on h0v1")
