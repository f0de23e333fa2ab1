"""A step of fastpcfg.torch, forward and backward, beside its peers: one thread, float32, batches of 16."""

import pytest

torch = pytest.importorskip("torch")

from torch_baselines import factored_baseline, rule_baseline  # noqa: E402

from fastpcfg.torch import low_rank_log_partition, rule_log_partition, span_log_partition  # noqa: E402

BATCH = 16
pytestmark = [
    pytest.mark.parametrize("words", [20, 40]),
    pytest.mark.filterwarnings("ignore:.*arg_constraints"),
]


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def compare(in_turns, report):
    def compare(measure, tensors, ours, peer, peer_name, rounds):
        tensors = [tensor.requires_grad_() for tensor in tensors]

        def step(function):
            totals = function(*tensors)
            return totals, *torch.autograd.grad(totals.mean(), tensors)

        torch.testing.assert_close(step(ours), step(peer), rtol=1e-4, atol=1e-5)
        our_time, peer_time = in_turns(lambda: step(ours), lambda: step(peer), rounds=rounds)
        report(measure, 1000 * our_time, "ms a batch")
        report(measure, peer_time / our_time, f"times {peer_name}")

    return compare


def log_probabilities(*shape, axis=-1):
    return torch.randn(shape).log_softmax(axis)


@pytest.mark.parametrize("batch", [(), (BATCH,)], ids=["shared", "each"])
def test_rules(words, batch, compare):
    rules = log_probabilities(*batch, 30, 90 * 90).unflatten(-1, (90, 90))
    tensors = log_probabilities(BATCH, words, 60), rules, log_probabilities(*batch, 30)
    measure = f"30 nonterminals and 60 preterminals, {'rules for each sentence' if batch else 'shared rules'}"
    compare(f"{measure}, {words} words", tensors, rule_log_partition, rule_baseline, "matrix products", 10)


def test_low_rank(words, compare):
    sides = [log_probabilities(750, 500, axis=0) for _ in range(2)]
    tensors = (
        log_probabilities(BATCH, words, 500),
        log_probabilities(250, 500),
        *sides,
        log_probabilities(250),
    )
    measure = f"250 nonterminals and 500 preterminals at rank 500, {words} words"
    compare(measure, tensors, low_rank_log_partition, factored_baseline, "factored products", 5)


@pytest.mark.parametrize("labels", [1, 30, 100])
def test_tree_crf(words, labels, compare):
    torch_struct = pytest.importorskip("torch_struct")

    def peer(scores):
        return torch_struct.TreeCRF(scores).partition

    scores = torch.randn(BATCH, words, words, labels)
    measure = f"tree CRF, {labels} label{'s' * (labels > 1)}, {words} words"
    compare(measure, [scores], span_log_partition, peer, "torch-struct", 30)
