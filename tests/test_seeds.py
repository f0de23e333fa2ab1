import numpy as np
import pytest
from every_kind import TREES

import fastpcfg
from fastpcfg.evaluation import paired_bootstrap
from fastpcfg.training.random_grammar import random_grammar

GRAMMAR = random_grammar("ab", 2)
SCORES = [fastpcfg.evaluate(TREES[:20], [None] * n + TREES[n:20]) for n in (3, 9)]
CALLS = {
    "sample_trees": lambda seed: list(GRAMMAR.sample_trees(20, seed=seed, max_length=9)),
    "sample_sentences": lambda seed: list(GRAMMAR.sample_sentences(20, seed=seed, length=5)),
    "sample": lambda seed: [p.tree for p in fastpcfg.Parser(GRAMMAR).chart(list("abab")).sample(9, seed)],
    "random_grammar": lambda seed: random_grammar("ab", 2, seed=seed),
    "em": lambda seed: reports(seed),
    "bootstrap": lambda seed: paired_bootstrap(*SCORES, samples=20, seed=seed),
    "train": lambda seed: fastpcfg.train(TREES[:12], "loglinear", seed=seed, passes=1).weights.tobytes(),
}


def reports(seed):
    seen = []
    fastpcfg.em([list("aab")], GRAMMAR, iterations=0, restarts=1, seed=seed, report=seen.append)
    return seen


@pytest.mark.parametrize("name", CALLS)
def test_a_seed_is_an_integer_or_none_or_a_generator(name):
    call, generator = CALLS[name], np.random.default_rng(5)
    assert call(3) == call(np.int64(3)) != call(None)
    assert call(np.random.default_rng(5)) == call(generator) != call(generator)
    with pytest.raises(fastpcfg.FastpcfgError, match="seed must be"):
        call(0.5)
