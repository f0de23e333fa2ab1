"""Log-linear models and rerankers on MASC, in CPU time. Berkeley's times are converted through the yardstick.

The jackknifed rerankers take from five to ten minutes for each base, and training with rules alone
takes three. Those run only if FASTPCFG_LONG is set.
"""

import os
from functools import cache

import pytest
from peers import BERKELEY_SPEED, BERKELEY_TRAINING
from timing import timed

import fastpcfg
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.evaluation.significance import paired_bootstrap
from fastpcfg.models.combined.model import CombinedModel
from fastpcfg.reranking import oracle_trees, train_reranked, train_reranker
from fastpcfg.reranking.jackknife import lists_of
from fastpcfg.reranking.learners import LEARNERS
from fastpcfg.trees.cleaning import read_treebank

BASES = {"markov": ("markov", {}), "one grammar": ("latent", {"grammars": 1}), "latent": ("latent", {})}
long = pytest.mark.skipif(not os.environ.get("FASTPCFG_LONG"), reason="FASTPCFG_LONG is not set")


@pytest.fixture(scope="module")
def treebank(data):
    return cache(lambda name: read_treebank(data / "masc" / f"{name}.mrg"))


@pytest.fixture(scope="module")
def loglinear(treebank):
    return timed(fastpcfg.train, treebank("train"), "loglinear")


@pytest.fixture
def compare(treebank, benchmark, yardstick, report):
    """Reports a model's F1 and speed on the test set, and its gain over Berkeley and over a base model."""
    gold = treebank("test")

    def score(model):
        parses, seconds = timed(list, fastpcfg.Parser(model).parse_many([tree.leaves() for tree in gold]))
        return evaluate(gold, [parse.tree for parse in parses], None), len(gold) / seconds

    def compare(name, model, base=None):
        scores, rate = benchmark.pedantic(score, (model,))
        report(f"{name} on MASC test", scores.f1, "F1")
        report(f"{name}, parsing", rate, "sentences a second")
        report(f"{name}, parsing", rate / BERKELEY_SPEED / yardstick("h0v1"), "times Berkeley")
        rivals = {"Berkeley": evaluate(gold, treebank("test.berkeley"), None)}
        for rival, others in (rivals | ({"its base": score(base)[0]} if base else {})).items():
            gain, (low, high), *_ = paired_bootstrap(scores, others)
            report(f"{name}, over {rival}", gain, f"F1 ({low:+.2f} to {high:+.2f})")
        return scores.f1

    return compare


def test_loglinear(loglinear, compare, masc, yardstick, report):
    model, seconds = loglinear
    berkeley = BERKELEY_TRAINING * len(masc.sentences) / yardstick("h0v1")
    report("loglinear, training", seconds, "seconds")
    report("loglinear, training", berkeley / seconds, "times Berkeley")
    assert compare("loglinear", model) > 79


def test_combined(loglinear, treebank, compare):
    latent = fastpcfg.train(treebank("train"))
    assert compare("combined", CombinedModel(latent, loglinear[0]), latent) > 85.6


def test_feature_extraction(treebank, benchmark, report):
    gold = treebank("dev")
    lists, listing = timed(lists_of, fastpcfg.load().model.base, gold, 20)
    reranker = train_reranker(gold, lists)
    chosen, seconds = benchmark.pedantic(timed, (lambda: list(reranker.choose(lists)),), rounds=3)
    report("a reranker's features and scores", sum(map(len, lists)) / seconds, "trees a second")
    report("a reranker's features and scores", 100 * seconds / (seconds + listing), "% of parsing")
    assert len(chosen) == len(gold)


@long
def test_rules_alone(treebank, compare, report):
    model, seconds = timed(fastpcfg.train, treebank("train"), "loglinear", spans=False)
    report("loglinear with rules alone, training", seconds, "seconds")
    assert compare("loglinear with rules alone", model) > 65


@long
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("base", BASES)
def test_reranker(base, learner, treebank, compare, tmp_path_factory, report):
    """The first learner of each base also makes the lists, which the others take from its checkpoint."""
    (kind, options), gold, name = BASES[base], treebank("test"), f"{learner} reranker over {base}"
    checkpoint = tmp_path_factory.getbasetemp() / f"{base}.checkpoint"
    model, seconds = timed(train_reranked, treebank("train"), kind, learner, checkpoint=checkpoint, **options)
    report(f"{name}, training", seconds, "seconds")
    oracle = evaluate(gold, oracle_trees(gold, lists_of(model.base, gold, model.k)), None).f1
    report(f"{name}, oracle", oracle, "F1")
    assert compare(name, model, model.base) < oracle
