import functools
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from latent_models import odd_model, split_model, tiny_model, toy_model
from toy_treebank import toy_trees
from written_out import written_out_language_model

import fastpcfg
from fastpcfg import limits
from fastpcfg.errors import DivergenceError, LimitError
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.trees.tree import Tree


def split(*trees, rounds, merged=0.0):
    return split_model([Tree.from_string(tree) for tree in trees], rounds, merged)


def with_scales(model, factor):
    grammar = model.grammars[0]
    scales = grammar.scales.copy()
    scales[model.skeleton.tags :] *= factor
    return LatentModel(model.skeleton, model.lexicon, model.network, [replace(grammar, scales=scales)])


BUSHY = "(ROOT (S (S (S (X a) (X b)) (S (X b))) (S (S (X a)) (S (S (X a)) (S (X b))))))"
MODELS = {
    "tiny": tiny_model,
    "toy": toy_model,
    "odd": odd_model,
    "uneven blocks": lambda: split(BUSHY, "(ROOT (S (X a) (S (X b)) (Y a)))", rounds=5, merged=0.6),
    "finite": lambda: split("(ROOT (S (X a) (T (Y b) (X b))))", "(ROOT (S (X b) (Y b)))", rounds=1),
    "one word": lambda: split("(ROOT (X a))", "(ROOT (X b))", rounds=1),
    "deficient": lambda: with_scales(tiny_model(), 0.7),
}


@functools.cache
def both(name):
    model = MODELS[name]()
    return model.language_model, written_out_language_model(model), [*model.lexicon.word_classes.words, "new"]


@pytest.mark.parametrize("name", MODELS)
def test_against_the_grammar_written_out(name):
    (model, expected, words), random = both(name), np.random.default_rng(0)
    assert model.log_partition == pytest.approx(expected.log_partition, abs=1e-6)
    for length in 0, 1, 2, 3, 4, 9, 18, 35:
        tokens = random.choice(words, length).tolist()
        np.testing.assert_allclose(model.surprisal(tokens), expected.surprisal(tokens), atol=2e-5)


@pytest.mark.parametrize("name", MODELS)
def test_next_words_and_entropy_against_the_grammar_written_out(name):
    model, expected, words = both(name)
    tokens = np.random.default_rng(1).choice(words, 18).tolist()
    parts = model.surprisal_parts(tokens)
    assert parts.surprisal == model.surprisal(tokens)
    np.testing.assert_allclose(parts.entropy, expected.surprisal_parts(tokens).entropy, atol=1e-4)
    for length in range(4):
        if parts.surprisal[max(length - 1, 0)] < math.inf:
            found, wanted = model.next_words(tokens[:length]), expected.next_words(tokens[:length])
            for word in found.keys() | wanted.keys():
                assert found.get(word, 0) == pytest.approx(wanted.get(word, 0), rel=1e-4, abs=1e-6)


def test_a_long_sentence_stays_in_range():
    model, expected, _ = both("toy")
    words = [word for tree in toy_trees(40) for word in tree.leaves()]
    for tokens in words[:150], words[:1] * 150:
        np.testing.assert_allclose(model.surprisal(tokens), expected.surprisal(tokens), atol=1e-4)


def test_later_words_change_no_bit():
    model, _, words = both("uneven blocks")
    tokens = np.random.default_rng(2).choice(words, 40).tolist()
    whole = model.surprisal(tokens)
    assert all(model.surprisal(tokens[:length])[:-1] == whole[:length] for length in range(40))


def test_threads_share_a_model():
    model, sentences = toy_model().language_model, [tree.leaves() for tree in toy_trees(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.surprisal, sentences)) == list(map(model.surprisal, sentences))


def test_weights_that_diverge():
    with pytest.raises(DivergenceError):
        with_scales(tiny_model(), 5).language_model.surprisal(["a"])


def test_too_many_states_to_solve(monkeypatch):
    monkeypatch.setattr(limits, "CHART_BYTES", 1000)
    with pytest.raises(LimitError, match="left recursion"):
        with_scales(tiny_model(), 1).language_model.surprisal(["a"])


def test_the_memory_limit():
    parser = fastpcfg.load(memory_limit="8M")
    assert math.isfinite(sum(parser.surprisal(["very"] * 10)))
    with pytest.raises(LimitError, match=r"100 tokens takes .* and the limit is 8 MB"):
        parser.surprisal(["very"] * 100)
