import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from brute_force import all_sentences, all_trees, random_grammar, total_weight
from examples import KITCHEN
from examples import KITCHEN_SENTENCE as SENTENCE

from fastpcfg import FastpcfgError, Grammar, Parser, Sentence, em
from fastpcfg.errors import LimitError, ModelError
from fastpcfg.exact.semirings import Sums
from fastpcfg.training import random_grammar as unknown
from fastpcfg.training import raw_corpus

BALANCED = [list(text) for text in ("ab", "aabb", "abab", "aaabbb", "aababb", "abaabb", "ab")]


@pytest.fixture
def kitchen():
    return Grammar.from_string(KITCHEN)


def test_one_step(kitchen):
    found = em([SENTENCE], kitchen, iterations=1)
    assert found.grammar.weights == pytest.approx([1, 0.6, 0.4, 0.1, 0.3, 0.3, 0.3, 1, 1])
    assert np.exp(found.loglikelihoods) == pytest.approx([0.00432, 0.0081])


def test_johnsons_trace(data):
    folder = data / "grammars" / "johnson"
    sentences = [line.split() for line in (folder / "testeng.yld").read_text().splitlines()]
    found = em(sentences, Grammar.load(folder / "testengger.lt"))
    assert -np.array(found.loglikelihoods[:5]) == pytest.approx(
        [61.0128, 42.6594, 30.227, 27.8137, 27.8111], abs=1e-4
    )
    assert len(found.loglikelihoods) < 10


@pytest.mark.parametrize("seed", range(30))
def test_the_likelihood_is_right_and_never_falls(seed):
    grammar, sentences = random_grammar(seed).normalized(), list(all_sentences(3, 0))
    lost = [at for at, tokens in enumerate(sentences) if not total_weight(grammar, tokens)]
    if len(lost) == len(sentences):
        with pytest.raises(FastpcfgError, match="no sentence has a parse"):
            em(sentences, grammar)
        return
    found = em(sentences, grammar, iterations=5)
    assert found.unparsed == lost
    assert all(later > earlier - 1e-9 for earlier, later in pairwise(found.loglikelihoods))
    totals = [total_weight(found.grammar, tokens) for tokens in sentences]
    assert found.loglikelihoods[-1] == pytest.approx(sum(map(math.log, filter(None, totals))), abs=1e-6)


def test_brackets_keep_the_trees_that_do_not_cross_them():
    grammar = unknown.random_grammar("ab", 1, 2)
    sentences, counts = [Sentence(list("abab"), brackets=[(1, 3)]), Sentence(list("bba"))], Counter()
    for sentence in sentences:
        trees = [
            (weight, tree)
            for weight, tree in all_trees(grammar, sentence.tokens)
            if set(sentence.brackets) <= {span[1:] for span in tree.spans()}
        ]
        total = sum(weight for weight, _ in trees)
        for weight, tree in trees:
            for step in tree.derivation():
                counts[step] += weight / total
    expected = [
        counts[rule.lhs, tuple(getattr(item, "word", item) for item in rule.rhs)] for rule in grammar.rules
    ]
    found = em(sentences, grammar, iterations=1).grammar
    assert found.weights == pytest.approx(grammar.with_weights(expected).normalized().weights)


def test_pseudo_counts_and_unused_symbols():
    grammar = Grammar.from_string("S -> 'a' [.5] | B [.5] | 'z' [0]\nB -> 'b' [.9] | 'c' [.1]")
    assert em([["a"]] * 3, grammar).grammar.weights.tolist() == [1, 0, 0, 0.9, 0.1]
    assert em([["a"]] * 3, grammar, pseudo_count=1).grammar.weights == pytest.approx([0.8, 0.2, 0, 0.5, 0.5])


def test_restarts_are_seeded_and_the_best_is_kept():
    grammar, seen = unknown.random_grammar("ab", 2, 2), []
    found = em(BALANCED, grammar, iterations=15, restarts=3, seed=1, report=seen.append)
    last = {each.restart: each.loglikelihood for each in seen}
    assert len(set(last.values())) == 4
    assert found.loglikelihoods[-1] == last[found.restart] == max(last.values())
    assert sum(Parser(found.grammar).logprobs(BALANCED)) == pytest.approx(max(last.values()))
    assert em(BALANCED, grammar, iterations=15, restarts=3, seed=1) == found


def test_any_number_of_threads_gives_the_same_bits(monkeypatch):
    monkeypatch.setattr(raw_corpus, "SHARD_SPANS", 30)
    grammar = unknown.random_grammar("ab", 3)
    assert em(BALANCED * 5, grammar, iterations=4, threads=3) == em(BALANCED * 5, grammar, iterations=4)


def killed(sentences, grammar, after, **options):
    seen = []

    def report(iteration):
        seen.append(iteration)
        if len(seen) == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        em(sentences, grammar, report=report, **options)


@pytest.mark.parametrize("after", [1, 4, 6, 8])
def test_a_killed_run_resumes(tmp_path, after):
    grammar, options, seen = unknown.random_grammar("ab", 2), {"iterations": 3, "restarts": 1}, []
    killed(BALANCED, grammar, after, checkpoint=tmp_path / "state", **options)
    resumed = em(BALANCED, grammar, checkpoint=tmp_path / "state", report=seen.append, **options)
    assert resumed == em(BALANCED, grammar, **options)
    assert len(seen) == 8 - after


@pytest.mark.parametrize(
    "change",
    [
        {"sentences": [*BALANCED[:-1], list("ba")]},
        {"sentences": [Sentence(tokens, brackets=[(0, 2)]) for tokens in BALANCED]},
        {"grammar": unknown.random_grammar("ab", 2, seed=1)},
        {"pseudo_count": 1},
        {"iterations": 1},
    ],
)
def test_another_runs_checkpoint_is_not_used(tmp_path, change):
    run = {"sentences": BALANCED, "grammar": unknown.random_grammar("ab", 2), "iterations": 3}
    killed(**run, after=3, checkpoint=tmp_path / "state")
    assert em(**run | change, checkpoint=tmp_path / "state") == em(**run | change)


def test_a_file_in_the_checkpoints_place_is_kept(tmp_path, kitchen):
    (tmp_path / "state").write_text("notes")
    with pytest.raises(ModelError):
        em([SENTENCE], kitchen, checkpoint=tmp_path / "state")
    assert (tmp_path / "state").read_text() == "notes"


def test_sentences_past_the_limits_are_left_out(monkeypatch, kitchen):
    def limited(method):
        def run(self, batch, *more):
            if batch.length(batch.size - 1) > 100:
                raise MemoryError
            return method(self, batch, *more)

        return run

    for name in "totals", "expectations":
        monkeypatch.setattr(Sums, name, limited(getattr(Sums, name)))
    long = SENTENCE + ["in", "pans"] * 60
    with pytest.warns(UserWarning, match="past a limit: 2 of 5 sentences.*sentence 0: .*too large") as said:
        found = em([long, SENTENCE, [], SENTENCE + ["in", "pans"] * 3000, ["tofu"]], kitchen, iterations=1)
    assert len(said) == 1
    assert found.unparsed == [0, 2, 3, 4]
    assert math.exp(found.loglikelihoods[1]) == pytest.approx(0.0081)


def test_a_counter_weighs_its_sentences():
    grammar = Grammar.from_string("S -> 'a' [.5] | 'b' [.5]")
    found = em(Counter({("a",): 99, ("b",): 1}), grammar)
    assert found.grammar.weights == pytest.approx([0.99, 0.01])
    assert found.loglikelihoods[0] == pytest.approx(100 * math.log(0.5))
    found = em([["a"], ["b"], ["c"]], grammar, weights=[0.3, 0.1, 0])
    assert found.grammar.weights == pytest.approx([0.75, 0.25]) and not found.unparsed


def test_weights_are_as_good_as_copies(kitchen, tmp_path):
    sentences = [SENTENCE, Sentence(SENTENCE, brackets=[(2, 5)]), SENTENCE[:3], ["tofu"]]
    for weights in [2, 3, 5, 2], [1, 4, 1, 1]:
        copies = em([each for each, count in zip(sentences, weights) for _ in range(count)], kitchen)
        weighed = em(sentences, kitchen, weights=weights, checkpoint=tmp_path / "state")
        assert weighed.grammar.weights == pytest.approx(copies.grammar.weights)
        assert weighed.loglikelihoods == pytest.approx(copies.loglikelihoods)


def test_bad_input(kitchen):
    for sentences, options, message in [
        ([], {}, "no sentences"),
        ([SENTENCE], {"weights": [1, 2]}, "2 weights"),
        ([SENTENCE], {"weights": [-1]}, "at least 0"),
        ([SENTENCE], {"weights": [math.nan]}, "finite"),
        ([SENTENCE], {"weights": ["many"]}, "numbers"),
        ([SENTENCE], {"weights": [0]}, "every weight is 0"),
        (Counter([tuple(SENTENCE)]), {"weights": [1]}, "not both"),
        ("cooks fry rice", {}, "not a string"),
        ([SENTENCE, "cooks fry rice"], {}, "sentence 1"),
        ([Sentence(SENTENCE, require=[(0, 2)])], {}, "no sentence has a parse"),
        ([SENTENCE], {"pseudo_count": [1, 2]}, "9 rules"),
        ([SENTENCE], {"pseudo_count": {"S -> NP VP": -1}}, "at least 0"),
        ([SENTENCE], {"frozen": ["S -> VP NP"]}, "no rule S -> VP NP"),
        ([SENTENCE], {"frozen": [9]}, "no rule 9"),
        ([SENTENCE], {"seed": "one"}, "seed must be"),
        ([["tofu"]], {}, "tofu"),
        ([SENTENCE], {"pseudo_count": math.nan}, "pseudo_count"),
        ([SENTENCE], {"iterations": -1}, "iterations"),
    ]:
        with pytest.raises(FastpcfgError, match=message):
            em(sentences, kitchen, **options)
    with pytest.raises(LimitError):
        unknown.random_grammar("ab", 10_000)
