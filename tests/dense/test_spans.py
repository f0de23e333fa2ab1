import math

import numpy as np
import pytest
from scipy.special import logsumexp

from fastpcfg.dense import SpanScores
from fastpcfg.errors import FastpcfgError


def every_tree(start, end, labels):
    below = [[]] if end - start == 1 else []
    for split in range(start + 1, end):
        below += [a + b for a in every_tree(start, split, labels) for b in every_tree(split, end, labels)]
    return [[(label, start, end), *nodes] for label in range(labels) for nodes in below]


@pytest.mark.parametrize(("spread", "masked"), [(1, 0), (1, 0.3), (1000, 0), (1, 1)])
def test_matches_enumeration(spread, masked):
    random = np.random.default_rng(1)
    lengths = [1, 2, 3, 4, 4, 4]
    scores = random.normal(0, spread, (len(lengths), 4, 4, 2))
    scores[random.random(scores.shape) < masked] = -np.inf
    model = SpanScores(scores, lengths, threads=2)
    totals, marginals = model.marginals()
    best = model.best()
    assert np.array_equal(totals, model.log_partition())
    for index, length in enumerate(lengths):
        trees = every_tree(0, length, 2)
        weights = [sum(scores[index, start, end - 1, label] for label, start, end in tree) for tree in trees]
        total = logsumexp(weights)
        expected = np.zeros(scores.shape[1:])
        for tree, weight in zip(trees, weights):
            for label, start, end in tree if weight > -np.inf else ():
                expected[start, end - 1, label] += np.exp(weight - total)
        assert totals[index] == pytest.approx(total)
        np.testing.assert_allclose(marginals[index], expected, atol=1e-9)
        assert best.scores[index] == pytest.approx(max(weights))
        tree = best.tree(index, "abcd"[:length])
        assert (tree and tree.spans()) == (trees[np.argmax(weights)] if total > -np.inf else None)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("labels", [1, 7, 8, 9, 16, 17, 45])
def test_any_number_of_labels_acts_as_one_with_their_sum(labels, dtype):
    random, lengths = np.random.default_rng(labels), [19, 8, 9]
    scores = random.normal(0, 5, (3, 19, 19, labels)).astype(dtype)
    scores[0, 2, 5] = scores[1, 1, 3, 1:] = -np.inf
    sums = logsumexp(scores.astype(float), 3, keepdims=True)
    found, expected = (SpanScores(array, lengths).marginals() for array in (scores, sums))
    np.testing.assert_allclose(found.log_partition, expected.log_partition, 1e-6)
    np.testing.assert_allclose(found.spans, expected.spans * np.exp(scores - sums.clip(-1e9)), atol=1e-6)
    for label in {0, labels // 2, labels - 1}:
        for bad in np.nan, np.inf:
            spoilt = scores.copy()
            spoilt[2, 1, 4, label] = bad
            with pytest.raises(FastpcfgError, match=rf"scores\[2, 1, 4, {label}\] is {bad}"):
                SpanScores(spoilt, lengths).log_partition()


@pytest.mark.parametrize("score", [-1e9, -900, 0, 900, 1e100])
def test_a_long_sentence_counts_its_trees(score):
    words = 600
    total, spans = SpanScores(np.full((1, words, words, 1), float(score))).marginals()
    catalan = math.comb(2 * words - 2, words - 1) // words
    assert total[0] == pytest.approx(math.log(catalan) + (2 * words - 1) * score, rel=1e-13)
    assert spans.sum() == pytest.approx(2 * words - 1)


def test_a_label_of_none_is_left_out_of_the_tree():
    scores = np.zeros((1, 3, 3, 2))
    scores[0, 1, 2, 1] = 1
    best = SpanScores(scores).best()
    assert str(best.tree(0, ["a", "b", "c"], [None, "VP"])) == "(ROOT a (VP b c))"
    with pytest.raises(FastpcfgError, match="needs 3 tokens"):
        best.tree(0, ["a"])


def test_only_scores_in_use_must_be_numbers():
    scores = np.zeros((2, 3, 3, 1))
    scores[:, 1, 0] = scores[1, :, 2] = np.nan
    assert SpanScores(scores, [3, 2]).log_partition() == pytest.approx(np.log([2, 1]))
    with pytest.raises(FastpcfgError, match=r"scores\[1, 0, 2, 0\] is nan"):
        SpanScores(scores).marginals()
    with pytest.raises(FastpcfgError, match=r"scores has shape \(2, 3, 2, 1\)"):
        SpanScores(scores[:, :, :2])
