"""Surprisal and EM, each as a multiple of the sum over trees that it builds on."""

import os

import numpy as np
import pytest
from timing import cpu_time, timed

import fastpcfg


@pytest.mark.parametrize(("name", "step"), [("h0v1", 2), ("h2v2", 16)])
def test_surprisal(masc, seconds, peer_seconds, report, name, step):
    parser, sentences = fastpcfg.load(masc.rules(name)), masc.sentences[::step]
    inside = peer_seconds(lambda: [parser.chart(tokens).logprob for tokens in sentences], rounds=3)
    surprisal = seconds(lambda: list(map(parser.surprisal, sentences)))
    report(f"surprisal on {name}", surprisal / inside, "times the cost of chart.logprob")


def test_surprisal_of_the_english_model(masc, seconds, report, request):
    parser, sentences = fastpcfg.load(), masc.sentences[::4]
    report("surprisal with the English model", timed(parser.surprisal, ["Hello"])[1], "seconds to prepare")
    rate = len(sentences) / seconds(lambda: list(map(parser.surprisal, sentences)), rounds=2)
    report("surprisal with the English model", rate, "sentences a second")
    if os.environ.get("FASTPCFG_YARDSTICK"):
        ratio = rate / request.getfixturevalue("yardstick")("h0v1")
        report("surprisal with the English model", ratio, "times the yardstick on h0v1")


@pytest.mark.parametrize(("name", "step"), [("h0v1", 1), ("h2v1", 6), ("h2v2", 8)])
def test_em(masc, seconds, peer_seconds, report, name, step):
    """All of `em` for three updates, the encoding of the corpus and the last likelihood included."""
    grammar, sentences = fastpcfg.Grammar.load(masc.rules(name)), masc.sentences[::step]
    parser = fastpcfg.Parser(grammar)
    inside = peer_seconds(lambda: parser.logprobs(sentences), rounds=3)
    # Pseudo-counts keep every rule in play, so later iterations are no cheaper than the first.
    spent = seconds(lambda: fastpcfg.em(sentences, grammar, iterations=3, pseudo_count=0.1), rounds=1)
    report(f"an EM iteration on {name}", spent / 3 / inside, "times the cost of logprobs")


@pytest.mark.parametrize(("name", "step"), [("h0v1", 2), ("h2v2", 32)])
def test_expected_counts(masc, seconds, report, name, step):
    """Beside the time between two reports of `em`, which leaves out the encoding of the corpus."""
    grammar, sentences, ends = fastpcfg.Grammar.load(masc.rules(name)), masc.sentences[::step], []
    fastpcfg.em(sentences, grammar, iterations=4, pseudo_count=0.1, report=lambda _: ends.append(cpu_time()))
    parser = fastpcfg.Parser(grammar)
    spent = seconds(lambda: parser.expected_counts(sentences), rounds=3)
    report(f"expected_counts on {name}", spent / min(np.diff(ends[:4])), "times the cost of an EM iteration")
