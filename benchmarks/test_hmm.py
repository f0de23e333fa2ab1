"""An HMM through the ordinary parser, beside the faster of hmmlearn's two implementations."""

import numpy as np
import pytest
from workloads import random_hmm

from fastpcfg import Parser

STATES, VOCABULARY, TOKENS = 50, 1_000, 10_000
WORDS = np.random.default_rng(1).integers(0, VOCABULARY, TOKENS)


def forward_backward(parser, tokens):
    chart = parser.chart(tokens)
    posteriors = chart.tag_marginals()[:, :STATES]
    return chart.logprob, posteriors


JOBS = {
    "forward-backward": (forward_backward, "score_samples"),
    "forward": (lambda parser, tokens: (parser.chart(tokens).logprob,), "score"),
    "Viterbi": (lambda parser, tokens: (parser.parse(tokens).logprob,), "decode"),
}


@pytest.mark.parametrize(
    ("job", "states"), [*((job, STATES) for job in JOBS), ("Viterbi", 5), ("Viterbi", 12)]
)
def test_against_hmmlearn(job, states, seconds, peer_seconds, report):
    hmmlearn = pytest.importorskip("hmmlearn.hmm")
    model = random_hmm(states, VOCABULARY)
    (run, method), parser, tokens = JOBS[job], Parser(model.to_grammar()), WORDS.tolist()
    ours, theirs = seconds(lambda: run(parser, tokens), rounds=10), []
    for implementation in ("log", "scaling"):
        peer = hmmlearn.CategoricalHMM(states, n_features=VOCABULARY, implementation=implementation)
        peer.startprob_, peer.transmat_, peer.emissionprob_ = model.start, model.transitions, model.emissions
        call = getattr(peer, method)
        theirs.append(peer_seconds(lambda call=call: call(WORDS[:, None]), rounds=5))
    expected = call(WORDS[:, None])
    for found, wanted in zip(run(parser, tokens), expected if isinstance(expected, tuple) else [expected]):
        np.testing.assert_allclose(found, wanted, rtol=1e-8)
    report(f"{job}, {states} states, {TOKENS:,} words", 1000 * ours, "ms")
    report(f"{job}, {states} states, {TOKENS:,} words", min(theirs) / ours, "times hmmlearn")


def test_time_is_linear(seconds, peer_seconds, report):
    parser, tokens = Parser(random_hmm(STATES, VOCABULARY).to_grammar()), WORDS.tolist()
    long = seconds(lambda: forward_backward(parser, tokens * 10))
    report(
        "forward-backward, 100,000 words",
        long / peer_seconds(lambda: forward_backward(parser, tokens), 5),
        "times the time of 10,000",
    )
