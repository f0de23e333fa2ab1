"""Long sentences whose charts are full: RNA, and treebank grammars far past the usual length."""

import random

import numpy as np
import pytest
from workloads import dense_grammar

from fastpcfg import Grammar, Parser

# The shape of Knudsen and Hein's grammar (1999), with a rule for each base and each pair.
RNA = """
S -> L S [0.869] | L [0.131]
L -> 'a' [0.32] | 'c' [0.16] | 'g' [0.19] | 'u' [0.225]
L -> 'a' F 'u' [0.018] | 'u' F 'a' [0.018] | 'g' F 'c' [0.028] | 'c' F 'g' [0.028]
L -> 'g' F 'u' [0.0065] | 'u' F 'g' [0.0065]
F -> 'a' F 'u' [0.14] | 'u' F 'a' [0.14] | 'g' F 'c' [0.21] | 'c' F 'g' [0.21]
F -> 'g' F 'u' [0.044] | 'u' F 'g' [0.044] | L S [0.212]
"""


@pytest.mark.parametrize("length", [1_000, 3_000])
def test_rna(length, in_turns, report):
    parser = Parser(Grammar.from_string(RNA))
    bases = np.random.default_rng(1).choice(list("acgu"), length).tolist()
    best, total = in_turns(lambda: parser.parse(bases), lambda: parser.logprobs([bases]), rounds=2)
    report(f"RNA, {length:,} bases", 1000 * best, "ms for the best tree")
    report(f"RNA, {length:,} bases", 1000 * total, "ms for the sum")


def test_three_times_the_words(masc, in_turns, report):
    parser = Parser(Grammar.load(masc.rules("h0v1")))
    words = [word for sentence in masc.sentences for word in sentence]
    short, long = in_turns(lambda: parser.parse(words[:100]), lambda: parser.parse(words[:300]), rounds=3)
    report("parse on h0v1, 300 words", long / short, "times the time of 100")


def test_count(in_turns, report):
    # With every rule present, all symbols would have the same counts, and share one row of the chart.
    rules = str(dense_grammar()).splitlines()
    grammar = Grammar.from_string(
        "\n".join(random.Random(1).sample(rules, len(rules) * 9 // 10)), weighted=True
    )
    parser, words = Parser(grammar), list(grammar.terminals)[:40]
    count, total = in_turns(lambda: parser.chart(words).count(), lambda: parser.chart(words).logprob)
    report("chart.count on a dense chart of 40 words", count / total, "times the cost of logprob")
