"""fastpcfg.torch against autograd on the textbook recurrence."""

from functools import partial

import numpy as np
import pytest

from fastpcfg.errors import FastpcfgError, UnsupportedError

torch = pytest.importorskip("torch")
ours = pytest.importorskip("fastpcfg.torch")
StorageWeakRef = pytest.importorskip("torch.multiprocessing.reductions").StorageWeakRef

NT, T, RANK, WORDS, LENGTHS = 3, 2, 4, 6, [6, 2, 5]
BATCH, SYMBOLS = len(LENGTHS), NT + T
RULES = [(NT, SYMBOLS, SYMBOLS), (NT,)]
FACTORS = [(NT, RANK), (SYMBOLS, RANK), (SYMBOLS, RANK), (NT,)]
SHAPES = {
    "spans": [(BATCH, WORDS, WORDS, 3)],
    "shared rules": [(BATCH, WORDS, T), *RULES],
    "own rules": [(BATCH, WORDS, T), (BATCH, *RULES[0]), RULES[1]],
    "shared factors": [(BATCH, WORDS, T), *FACTORS[:3], (BATCH, NT)],
    "own factors": [(BATCH, WORDS, T), FACTORS[0], (BATCH, *FACTORS[1]), *FACTORS[2:]],
}
every_kind = pytest.mark.parametrize("kind", SHAPES)
# Autograd makes NaN of a sum of nothing but -inf.
NEVER = -1e30


def random_tensors(kind, spread=1, masked=0, dtype=torch.float64):
    torch.manual_seed(4)
    tensors = [torch.randn(shape, dtype=torch.float64) * spread for shape in SHAPES[kind]]
    for tensor in tensors:
        tensor[..., 1:][torch.rand(tensor[..., 1:].shape) < masked] = -torch.inf
    return [tensor.to(dtype).requires_grad_() for tensor in tensors]


def distribution(*tensors, lengths=LENGTHS):
    kinds = {1: ours.SpanDistribution, 3: ours.RuleDistribution, 5: ours.LowRankDistribution}
    return kinds[len(tensors)](*tensors, lengths)


def log_partition(*tensors):
    kinds = {1: ours.span_log_partition, 3: ours.rule_log_partition, 5: ours.low_rank_log_partition}
    return kinds[len(tensors)](*tensors, torch.tensor(LENGTHS))


def textbook(*tensors, gains=None, heat=1):
    """CKY in log space. `gains` are added to phrases, and `heat[sentence]` multiplies each tree's score."""
    tensors = [tensor.double().clamp(min=NEVER) for tensor in tensors]
    if len(tensors) == 5:
        terms, parents, lefts, rights, roots = tensors
        rules = parents[..., None, None, :] + lefts[..., None, :, None, :] + rights[..., None, None, :, :]
        tensors = [terms, rules.logsumexp(-1), roots]
    heat, totals = heat * torch.ones(BATCH), []
    for index, length in enumerate(LENGTHS):
        if len(tensors) == 1:
            totals.append(span_cky(tensors[0][index] * heat[index], length))
        else:
            own = [t[index] if t.ndim > axes else t for t, axes in zip(tensors, (2, 3, 1))]
            totals.append(
                rule_cky(*(t * heat[index] for t in own), length, None if gains is None else gains[index])
            )
    return torch.stack(totals)


def spans_by_width(length):
    return [(start, start + width) for width in range(2, length + 1) for start in range(length - width + 1)]


def span_cky(scores, length):
    scores = scores.logsumexp(-1)
    chart = {(start, start + 1): scores[start, start] for start in range(length)}
    for start, end in spans_by_width(length):
        splits = torch.stack([chart[start, split] + chart[split, end] for split in range(start + 1, end)])
        chart[start, end] = splits.logsumexp(0) + scores[start, end - 1]
    return chart[0, length]


def rule_cky(terms, rules, roots, length, gains):
    pad = torch.nn.functional.pad
    chart = {(start, start + 1): pad(terms[start], (NT, 0), value=NEVER) for start in range(length)}
    for start, end in spans_by_width(length):
        pairs = torch.stack(
            [chart[start, split][:, None] + chart[split, end] for split in range(start + 1, end)]
        )
        cell = (pairs[:, None] + rules).logsumexp((0, 2, 3))
        chart[start, end] = pad(
            cell if gains is None else cell + gains[end - start - 2, start], (0, T), value=NEVER
        )
    return (chart[0, length][:NT] + roots).logsumexp(0)


def textbook_marginals(*tensors):
    """The fields of `marginals()`."""
    if len(tensors) == 1:
        totals = textbook(*tensors)
        return totals, *torch.autograd.grad(totals.sum(), tensors, create_graph=True)
    shapes = [(WORDS, T), *(RULES if len(tensors) == 3 else FACTORS)]
    own = [tensor.expand(BATCH, *shape) for tensor, shape in zip(tensors, shapes)]
    gains = torch.zeros(BATCH, WORDS, WORDS, NT, dtype=torch.float64, requires_grad=True)
    totals = textbook(*own, gains=gains)
    return totals, *torch.autograd.grad(totals.sum(), [*own, gains], create_graph=True)


def assert_same(found, expected, tensors, tolerance=1e-9):
    """The values agree, and so do the gradients of a random loss on them."""
    weights = [torch.randn(value.shape, dtype=torch.float64) for value in expected]
    results = []
    for values in found, expected:
        loss = sum((value * weight).sum() for value, weight in zip(values, weights, strict=True))
        results.append([*values, *torch.autograd.grad(loss, tensors, retain_graph=True)])
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance, check_dtype=False)


@every_kind
@pytest.mark.parametrize(("spread", "masked"), [(1, 0), (1, 0.1), (20, 0), (300, 0)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-4)])
def test_log_partitions_and_their_gradients(kind, spread, masked, dtype, tolerance):
    tensors = random_tensors(kind, spread, masked, dtype)
    found = log_partition(*tensors)
    assert found.dtype == dtype
    assert_same([found], [textbook(*tensors)], tensors, tolerance)
    with torch.no_grad():
        assert torch.equal(log_partition(*tensors), found)


@every_kind
@pytest.mark.parametrize(("spread", "masked"), [(1, 0.1), (300, 0)])
def test_a_loss_on_marginals_gets_its_gradient(kind, spread, masked):
    tensors = random_tensors(kind, spread, masked)
    assert_same(distribution(*tensors).marginals(), textbook_marginals(*tensors), tensors)


@every_kind
def test_so_does_a_loss_on_the_gradient_of_a_log_partition(kind):
    tensors, weights = random_tensors(kind), torch.randn(BATCH, dtype=torch.float64, requires_grad=True)
    for loss, inputs in (torch.sum, tensors), (weights.dot, [weights, *tensors]):
        found, expected = (
            torch.autograd.grad(loss(function(*tensors)), tensors, create_graph=True)
            for function in (log_partition, textbook)
        )
        assert_same(found, expected, inputs)


@pytest.mark.parametrize("kind", ["spans", "shared rules", "shared factors"])
def test_the_log_of_a_tiny_marginal_gets_its_gradient(kind):
    tensors = random_tensors(kind, 20)
    found, expected = distribution(*tensors).marginals().spans, textbook_marginals(*tensors)[-1]
    rarest = expected.masked_fill(expected == 0, 1).argmin()
    assert expected.flatten()[rarest] < 1e-25
    assert_same([found.flatten()[rarest].log()], [expected.flatten()[rarest].log()], tensors, 1e-7)


@every_kind
@pytest.mark.parametrize("masked", [0, 0.1])
def test_entropy_and_its_gradient(kind, masked):
    tensors, heat = (
        random_tensors(kind, masked=masked),
        torch.ones(BATCH, dtype=torch.float64, requires_grad=True),
    )
    totals = textbook(*tensors, heat=heat)
    (expected_scores,) = torch.autograd.grad(totals.sum(), heat, create_graph=True)
    assert_same([distribution(*tensors).entropy()], [totals - expected_scores], tensors)


def test_the_entropy_of_derivations_has_a_gradient():
    tensors = random_tensors("own factors")
    assert torch.autograd.gradcheck(lambda *t: distribution(*t).entropy(ranks=True), tensors, fast_mode=True)


@every_kind
def test_a_derivative_that_is_not_computed_is_an_error(kind):
    tensors = random_tensors(kind)
    trees = distribution(*tensors)
    for value in trees.entropy(), trees.marginals().spans[:, 0, 1]:
        gradient, *_ = torch.autograd.grad(value.sum(), tensors, create_graph=True)
        with pytest.raises(UnsupportedError, match="no further"):
            (gradient.sum() + tensors[0].sum()).backward()


@every_kind
def test_the_scores_of_trees_have_their_counts_as_gradients(kind):
    tensors = random_tensors(kind, masked=0.1)
    trees = distribution(*tensors)
    best = trees.best()
    torch.testing.assert_close(best.scores, textbook(*tensors, heat=1e9).div(1e9))
    gradients = torch.autograd.grad(best.scores.sum(), tensors)
    expected = torch.autograd.grad(textbook(*tensors, heat=1e6).sum().div(1e6), tensors)
    # Trees that use the same rules in another order tie, so only the counts must agree.
    torch.testing.assert_close(gradients, expected)
    sample, _ = trees.sample(2, seed=0)
    assert torch.equal(sample.scores, trees.score(sample.nodes)) and (sample.scores <= best.scores).all()
    assert sample.tree(1, ["a", "b"]).leaves() == ["a", "b"]


def test_samples_follow_the_seed_given_or_else_that_of_pytorch():
    trees = distribution(*random_tensors("spans"))

    def draw(seed, torch_seed):
        torch.manual_seed(torch_seed)
        return trees.sample(seed=seed)[0].nodes.tolist()

    assert draw(None, 0) == draw(None, 0) != draw(None, 1)
    assert draw(7, 0) == draw(7, 1)
    assert draw(np.random.default_rng(7), 0) == draw(np.random.default_rng(7), 1)


@every_kind
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_summed_in_single(kind, dtype):
    tensors = random_tensors(kind, dtype=dtype)
    with torch.autocast("cpu", dtype):
        found = log_partition(*tensors)
    expected = textbook(*tensors)
    torch.testing.assert_close(found, expected.float())
    torch.testing.assert_close(*(torch.autograd.grad(totals.sum(), tensors) for totals in (found, expected)))


@pytest.mark.parametrize("kind", ["spans", "shared rules", "shared factors"])
def test_results_and_gradients_stay_on_the_device(kind, other_device):
    tensors = random_tensors(kind, dtype=torch.float32)
    moved = [tensor.detach().to(other_device).requires_grad_() for tensor in tensors]
    results = []
    for inputs in moved, tensors:
        trees = distribution(*inputs, lengths=torch.tensor(LENGTHS).to(inputs[0].device))
        values = [
            trees.log_partition(),
            trees.entropy(),
            trees.marginals().spans[:, 0, 1],
            trees.best().scores,
        ]
        results.append([*values, *torch.autograd.grad(sum(value.sum() for value in values), inputs)])
    assert {value.device.type for value in results[0]} == {other_device}
    torch.testing.assert_close(*results, check_device=False)


@pytest.fixture(scope="module")
def other_device():
    """An accelerator, or else PyTorch's lazy device, whose tensors NumPy cannot read either."""
    if torch.accelerator.is_available():
        return torch.accelerator.current_accelerator().type
    pytest.importorskip("torch._lazy.ts_backend").init()
    return "lazy"


@every_kind
def test_padding_and_sentences_without_a_tree_get_no_gradient(kind):
    tensors = random_tensors(kind)
    with torch.no_grad():
        tensors[0][1, 2:], tensors[0][2, 0] = torch.nan, -torch.inf
    trees = distribution(*tensors)
    for values in (
        trees.log_partition(),
        trees.entropy(),
        trees.marginals().spans[:, 0, 1],
        trees.best().scores,
    ):
        first, *others = torch.autograd.grad(values.sum(), tensors)
        assert first[0].any() and not first[1, 2:].any() and not first[2].any()
        assert all(gradient.isfinite().all() for gradient in (first, *others))


@every_kind
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_scaled_loss_scales_the_gradient(kind, scale):
    tensors = random_tensors(kind, 8, dtype=torch.float32)
    found, expected = (torch.autograd.grad(log_partition(*tensors).sum() * by, tensors) for by in (scale, 1))
    torch.testing.assert_close([gradient / scale for gradient in found], list(expected))


def test_a_loss_that_is_kept_does_not_keep_its_scores():
    (leaf,) = random_tensors("spans")
    scores = leaf * 2
    storage, loss = StorageWeakRef(scores.untyped_storage()), log_partition(scores).sum()
    del scores
    assert not storage.expired()
    loss.backward()
    assert storage.expired()


@pytest.mark.parametrize("kind", ["spans", "shared rules"])
def test_compiling_checkpoints_and_offloading_change_nothing(kind):
    def loss(*tensors):
        return (
            log_partition(*(2 * tensor for tensor in tensors)).sum() + distribution(*tensors).entropy().sum()
        )

    def offloaded(*tensors):
        with torch.autograd.graph.saved_tensors_hooks(
            lambda saved: saved.detach().clone(), lambda saved: saved
        ):
            return loss(*tensors)

    tensors = random_tensors(kind)
    checkpointed = partial(torch.utils.checkpoint.checkpoint, loss, use_reentrant=False)
    for function in torch.compile(loss, backend="eager"), checkpointed, offloaded:
        assert_same([function(*tensors)], [loss(*tensors)], tensors)


def test_bad_input_is_named():
    terms, rules, roots = random_tensors("shared rules")
    with pytest.raises(
        FastpcfgError, match=r"rules must be a tensor of floating-point log scores, not torch\.int64"
    ):
        ours.rule_log_partition(terms, rules.long(), roots)
    with pytest.raises(FastpcfgError, match=r"roots\[0\] is nan"):
        ours.rule_log_partition(terms, rules, roots * torch.nan)
    changed = terms.clone()
    totals = ours.rule_log_partition(changed, rules, roots)
    changed += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        totals.sum().backward()
