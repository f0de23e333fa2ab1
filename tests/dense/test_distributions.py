"""Every kind of dense scores against a list of all its trees."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy.special import entr, logsumexp
from scipy.stats import chisquare

from fastpcfg.dense import LowRankScores, RuleScores, SpanScores
from fastpcfg.errors import FastpcfgError, LimitError

NT, T, RANK, WORDS = 2, 2, 3, 4
SHAPES = {
    SpanScores: [(WORDS, WORDS, 2)],
    RuleScores: [(WORDS, T), (NT, NT + T, NT + T), (NT,)],
    LowRankScores: [(WORDS, T), (NT, RANK), (NT + T, RANK), (NT + T, RANK), (NT,)],
}
every_kind = pytest.mark.parametrize("kind", SHAPES)


def random_arrays(kind, spread=1.0, masked=0.0, batch=1):
    random = np.random.default_rng(3)
    arrays = [random.normal(0, spread, (batch, *shape)) for shape in SHAPES[kind]]
    return [np.where(random.random(array.shape) < masked, -np.inf, array) for array in arrays]


@cache
def every_tree(start, end, tags):
    if end - start == 1:
        return [((tag, start, end),) for tag in tags]
    return [
        ((label, start, end), *left, *right)
        for split in range(start + 1, end)
        for left in every_tree(start, split, tags)
        for right in every_tree(split, end, tags)
        for label in range(NT)
    ]


def expand(terms, parents, lefts, rights, roots):
    rules = parents[..., :, None, None, :] + lefts[..., None, :, None, :] + rights[..., None, None, :, :]
    return terms, logsumexp(rules, -1), roots


def scored_trees(kind, arrays, length=WORDS):
    """Each tree of the first sentence, and its score."""
    if kind is SpanScores:
        trees = every_tree(0, length, (0, 1))
        return trees, np.array([sum(arrays[0][0, i, j - 1, label] for label, i, j in tree) for tree in trees])
    terms, rules, roots = (array[0] for array in (expand(*arrays) if kind is LowRankScores else arrays))

    def score(nodes):
        label, start, end = next(nodes)
        if end - start == 1:
            return label, terms[start, label - NT]
        (left, first), (right, second) = score(nodes), score(nodes)
        return label, rules[label, left, right] + first + second

    trees = every_tree(0, length, (NT, NT + 1))
    return trees, np.array([roots[tree[0][0]] + score(iter(tree))[1] for tree in trees])


def as_tuples(nodes):
    return tuple(tuple(node) for node in nodes.tolist() if node[0] >= 0)


@every_kind
@pytest.mark.parametrize(("spread", "masked"), [(1, 0), (1, 0.2), (400, 0)])
def test_sums_entropy_and_best_trees(kind, spread, masked):
    arrays = random_arrays(kind, spread, masked)
    trees, scores = scored_trees(kind, arrays)
    model, total = kind(*arrays), logsumexp(scores)
    assert model.log_partition()[0] == pytest.approx(total)
    assert model.entropy()[0] == pytest.approx(entr(np.exp(scores - total)).sum(), abs=1e-9)
    assert model.score(np.array(trees)[:, None])[:, 0] == pytest.approx(scores)
    best = model.best()
    assert best.scores[0] == pytest.approx(scores.max())
    assert scores[trees.index(as_tuples(best.nodes[0]))] == pytest.approx(scores.max())


@every_kind
def test_samples_come_with_their_probabilities(kind):
    arrays, count = random_arrays(kind, masked=0.1), 20_000
    trees, scores = scored_trees(kind, arrays)
    samples = kind(*arrays).sample(count, seed=0)
    drawn = [as_tuples(sample.nodes[0]) for sample in samples]
    assert samples[0].scores[0] == pytest.approx(scores[trees.index(drawn[0])])
    # Any part of the list is a fair sample too.
    for part in drawn, drawn[: count // 10]:
        counts = Counter(part)
        found, expected = (
            np.array([counts[tree] for tree in trees]),
            np.exp(scores - logsumexp(scores)) * len(part),
        )
        assert found.sum() == len(part) and not found[expected == 0].any()
        common = expected > 5
        bins = ([*values[common], values[~common].sum()] for values in (found, expected))
        assert chisquare(*bins).pvalue > 0.001


@every_kind
def test_a_seed_is_an_integer_a_generator_or_none(kind):
    arrays = random_arrays(kind, batch=3)

    def draw(seed, threads=1):
        return [sample.nodes.tolist() for sample in kind(*arrays, threads=threads).sample(10, seed)]

    random = np.random.default_rng(5)
    assert draw(5) == draw(np.int64(5), threads=2) != draw(6)
    assert draw(np.random.default_rng(5)) == draw(random) != draw(random)
    assert draw(None) != draw(None)
    with pytest.raises(FastpcfgError, match="seed must be"):
        draw("five")
    assert kind(*arrays).sample(0) == []
    with pytest.raises(FastpcfgError, match="count must be at least 0"):
        kind(*arrays).sample(-1)


@pytest.mark.parametrize("kind", [RuleScores, LowRankScores])
def test_the_minimum_risk_tree_has_the_most_correct_spans(kind):
    arrays = random_arrays(kind, 2)
    trees, scores = scored_trees(kind, arrays)
    chances = Counter()
    for tree, chance in zip(trees, np.exp(scores - logsumexp(scores))):
        for label, *span in tree:
            chances.update({tuple(span): chance, (label, *span): chance})
    expected = max(
        trees, key=lambda tree: [round(sum(chances[node[i:]] for node in tree), 9) for i in (1, 0)]
    )
    found = kind(*arrays).mbr()
    assert as_tuples(found.nodes[0]) == expected
    assert found.scores[0] == pytest.approx(scores[trees.index(expected)])


@every_kind
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sentences_without_a_tree(kind, dtype):
    arrays = [array.astype(dtype) for array in random_arrays(kind, batch=3)]
    arrays[0][1, 0], arrays[0][2] = -np.inf, np.nan
    model = kind(*arrays, [3, 4, 0])
    total, *marginals = model.marginals()
    assert total[0] > -np.inf and total[1:].tolist() == [-np.inf] * 2
    assert not any(array[1:].any() for array in (*marginals, model.entropy()))
    for trees in model.best(), *model.sample():
        assert trees.tree(0, "abc") and trees.tree(1, "abcd") is None and trees.scores[1] == -np.inf


@every_kind
@pytest.mark.parametrize("shape", [(0, WORDS), (2, 0)])
def test_empty_batches_and_sentences(kind, shape):
    first, *others = random_arrays(kind, batch=shape[0])
    model = kind(first[:, : shape[1], : shape[1]] if kind is SpanScores else first[:, : shape[1]], *others)
    for totals in model.log_partition(), model.marginals()[0], model.best().scores, model.sample()[0].scores:
        assert totals.tolist() == [-np.inf] * shape[0]


@every_kind
def test_a_gradient_needs_a_weight_for_each_sentence(kind):
    with pytest.raises(FastpcfgError, match=r"weights has shape \(1,\); expected \(3,\)"):
        kind(*random_arrays(kind, batch=3)).inside().gradients([1.0])


@pytest.mark.parametrize("kind", [RuleScores, LowRankScores])
def test_a_large_batch_adds_up_its_sentences_whatever_the_threads(kind):
    random, batch = np.random.default_rng(0), 30
    shared = [array[0].astype(np.float32) * 15 for array in random_arrays(kind)[1:]]
    # The sentences differ so much in range that they need different precisions.
    terms = random.normal(0, np.geomspace(1, 500, batch)[:, None, None], (batch, 25, T)).astype(np.float32)
    lengths, weights = random.integers(0, 26, batch), random.normal(size=batch)
    one, three = (kind(terms, *shared, lengths, threads).inside().gradients(weights) for threads in (1, 3))
    assert all(map(np.array_equal, one, three))
    _, _, *expected, _ = kind(terms.astype(float), *shared, lengths).marginals()
    for gradient, counts in zip(one[1:], expected, strict=True):
        np.testing.assert_allclose(gradient, np.tensordot(weights, counts, 1), atol=1e-3)


@every_kind
def test_a_list_that_is_no_tree_has_no_score(kind):
    model = kind(*random_arrays(kind))
    nodes = model.best().nodes
    for row in range(2 * WORDS - 1):
        for column, change in (0, 9), (1, 1), (1, -1), (2, 1), (2, -1):
            wrong = nodes.copy()
            wrong[0, row, column] += change
            with pytest.raises(FastpcfgError, match=r"nodes\[0, \d\] is .* binary tree"):
                model.score(wrong)
    with pytest.raises(FastpcfgError, match="nodes has shape"):
        model.score(nodes[:, 1:])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("spread", "masked"), [(1, 0), (1, 0.5), (12, 0), (40, 0.2), (500, 0)])
@pytest.mark.parametrize(("size", "tags", "rank"), [(1, 1, 1), (3, 5, 17), (17, 2, 40), (33, 18, 5)])
def test_low_rank_rules_are_their_tensor_at_any_size_and_range(size, tags, rank, spread, masked, dtype):
    random, lengths = np.random.default_rng(size), [11, 2, 3, 6]
    shapes = [(4, 11, tags), (size, rank), (size + tags, rank), (size + tags, rank), (size,)]
    arrays = [random.normal(0, spread, shape).astype(dtype) for shape in shapes]
    for array in arrays:
        array[random.random(array.shape) < masked] = -np.inf
    tensor = expand(*(array.astype(float) for array in arrays))
    expected = RuleScores(*tensor, lengths).marginals()
    tolerance = {"rtol": 0, "atol": spread * (1e-5 if dtype is np.float32 else 1e-11)}
    for model in (
        LowRankScores(*arrays, lengths),
        RuleScores(*(array.astype(dtype) for array in tensor), lengths),
    ):
        found = model.marginals()
        np.testing.assert_allclose(found.log_partition, expected.log_partition, 1e-6, tolerance["atol"])
        for field in "terms", "roots", "spans":
            np.testing.assert_allclose(getattr(found, field), getattr(expected, field), **tolerance)
        weights = np.array([1, -2, 0.5, 3])
        for gradient, counts in zip(model.inside().gradients(weights)[1:], found[2:]):
            np.testing.assert_allclose(gradient, np.tensordot(weights, counts, 1), 1e-4, tolerance["atol"])


def test_derivations_choose_a_rank_at_each_node():
    terms, parents, lefts, rights, roots = arrays = random_arrays(LowRankScores, 2)
    rules = parents[0, :, None, None] + lefts[0, :, None] + rights[0]
    # The sentence has two words: [parent, left, right, rank].
    scores = (
        roots[0, :, None, None, None] + rules[:, NT:, NT:] + terms[0, 0, :, None, None] + terms[0, 1, :, None]
    )
    model = LowRankScores(*arrays, [2])
    assert model.entropy(ranks=True)[0] == pytest.approx(entr(np.exp(scores - logsumexp(scores))).sum())
    parent, left, right, _ = np.unravel_index(scores.argmax(), scores.shape)
    assert as_tuples(model.best(ranks=True).nodes[0]) == (
        (parent, 0, 2),
        (NT + left, 0, 1),
        (NT + right, 1, 2),
    )


def test_a_tensor_too_large_to_build_is_refused():
    model = LowRankScores(np.zeros((1, 3, 500)), np.zeros((250, 2)), *np.zeros((2, 750, 2)), np.zeros(250))
    for call in model.best, model.entropy:
        with pytest.raises(LimitError, match=r"140,625,000 rules.*mbr\(\), or ranks=True"):
            call()
    assert model.entropy(ranks=True)[0] == pytest.approx(np.log(2 * 500**3 * 250**2 * 2**2))
    with pytest.raises(FastpcfgError, match=r"rights has shape \(750, 3\)"):
        LowRankScores(
            np.zeros((1, 3, 500)), np.zeros((250, 2)), np.zeros((750, 2)), np.zeros((750, 3)), np.zeros(250)
        )
