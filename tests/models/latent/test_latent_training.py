import numpy as np
import pytest
from latent_models import toy_model
from toy_treebank import toy_trees

from fastpcfg.errors import FastpcfgError, ModelError, TreeError
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.kernels.vector import AVAILABLE, latent_sums, layers
from fastpcfg.models.kinds import load_model, train
from fastpcfg.models.latent.training import network, split_merge
from fastpcfg.models.latent.training.counts import StateCounts
from fastpcfg.models.latent.training.product import prepare
from fastpcfg.parser import Parser
from fastpcfg.trees.tree import Tree

QUICK = {"grammars": 2, "passes": 2}


def saved(model, tmp_path):
    model.save(tmp_path / "saved.model")
    return (tmp_path / "saved.model").read_bytes()


def agreeing_trees(count):
    """The subject's and the verb's number agree, and no label says so."""
    pairs = [("dog", "runs"), ("dogs", "run"), ("cat", "sits"), ("cats", "sit")] * (count // 4)
    return [Tree.from_string(f"(ROOT (S (N {noun}) (V {verb})))") for noun, verb in pairs]


def test_it_learns_the_toy_language():
    gold = toy_trees(100, seed=5)
    scores = evaluate(
        gold, [parse.tree for parse in Parser(toy_model()).parse_many(tree.leaves() for tree in gold)]
    )
    assert scores.f1 > 85
    assert scores.tagging_accuracy > 99


def test_states_learn_what_labels_hide():
    parser = Parser(train(agreeing_trees(400), "latent", **QUICK))
    right, wrong = parser.logprobs([["dogs", "run"], ["dogs", "runs"]])
    assert right > wrong + 1


def test_rounds_stop_when_held_out_trees_gain_nothing():
    def states(trees):
        return train(trees, "latent", grammars=1, passes=1).grammars[0].states.max()

    assert states(toy_trees(3)) == 1
    assert states(toy_trees(300)) < 32


@pytest.mark.parametrize("count", [1, 3, 12])
def test_a_few_trees_are_enough(count):
    trees = toy_trees(count)
    parser = Parser(train(trees, "latent"))
    assert all(parser.parse(tree.leaves()).tree.pos() == tree.pos() for tree in trees)


def test_one_tree_of_one_word_is_enough():
    parser = Parser(train([Tree.from_string("(ROOT (X a))")], "latent", **QUICK))
    assert str(parser.parse(["b", "c"]).tree) == "(ROOT (X b) (X c))"


def test_the_seed_alone_decides_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(split_merge, "SHARD_TREES", 6)  # several shards a step
    trees = agreeing_trees(100) + toy_trees(100)
    one, many, other = (
        saved(train(trees, "latent", threads=threads, seed=seed, **QUICK), tmp_path)
        for threads, seed in [(1, 7), (6, 7), (1, 8)]
    )
    assert one == many != other


def test_a_stopped_run_resumes_to_the_same_model(tmp_path):
    trees, checkpoint, steps = agreeing_trees(100) + toy_trees(100), tmp_path / "state", []

    def stop_halfway(stage, done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    def run(**options):
        return saved(train(trees, "latent", **QUICK, **options), tmp_path)

    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=checkpoint, progress=stop_halfway)
    assert run(checkpoint=checkpoint, progress=lambda stage, done, total: steps.append(done)) == run()
    assert steps[0] > 0
    assert run(checkpoint=checkpoint, seed=1) == run(seed=1)


def test_another_file_is_not_overwritten_as_a_checkpoint(tmp_path):
    before = saved(toy_model(), tmp_path)
    with pytest.raises(ModelError, match="not a checkpoint"):
        train(toy_trees(5), "latent", checkpoint=tmp_path / "saved.model")
    assert (tmp_path / "saved.model").read_bytes() == before


def test_a_loaded_model_is_the_trained_one(tmp_path):
    before, sentences = saved(toy_model(), tmp_path), [tree.leaves() for tree in toy_trees(20, seed=3)]
    loaded = load_model(tmp_path / "saved.model")
    assert list(Parser(loaded).parse_many(sentences)) == list(Parser(toy_model()).parse_many(sentences))
    assert saved(loaded, tmp_path) == before


def test_private_words_leave_no_trace(tmp_path):
    def model(address, number):
        private = Tree.from_string(f"(ROOT (S (NP (NAME {address})) (VP (V calls) (NP (NAME {number})))))")
        return saved(train(toy_trees(30) + [private] * 5, "latent", **QUICK), tmp_path)

    assert model("ann@example.org", "555-010-0199") == model("bob@invalid.net", "555-010-0123")


def test_bad_options_and_trees_are_refused():
    for options in ({"grammars": 0}, {"grammars": 17}, {"passes": 0}):
        with pytest.raises(FastpcfgError, match="grammars must"):
            train(toy_trees(5), "latent", **options)
    with pytest.raises(TreeError, match="root"):
        train([Tree("X", ["a"])], "latent")


def test_expected_counts_are_the_gradient_of_the_likelihood():
    treebank, random = prepare(toy_trees(20))[0], np.random.default_rng(0)
    counts = StateCounts.unsplit(treebank)
    for _ in range(5):
        counts = counts.split(treebank, random)
    blocks = counts.blocks(treebank)
    expected = split_merge.expect(split_merge.TreeShard(treebank.forest, blocks))[0]
    weights, direction = blocks.weights.copy(), random.random((len(expected), 1)) * random.random(32)

    def likelihood(step):
        blocks.weights[:] = weights * np.exp(step * direction)
        return latent_sums.inside_outside(treebank.forest, blocks)[0].sum()

    assert (likelihood(0.01) - likelihood(-0.01)) / 0.02 == pytest.approx(
        (expected * direction).sum(), rel=1e-3
    )


def test_merging_undoes_splitting():
    treebank, random = prepare(toy_trees(50))[0], np.random.default_rng(0)
    unsplit = StateCounts.unsplit(treebank)
    halves = np.zeros((len(unsplit.states), 8), bool)
    halves[:, 0] = True
    merged = unsplit.split(treebank, random).merged(treebank, halves)
    assert (merged.states == 1).all()
    assert merged.values == pytest.approx(unsplit.values, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("rows", [1, 4, 7])
def test_the_matrix_product_agrees_with_numpy(rows):
    random = np.random.default_rng(rows)
    a, b, bias = (random.standard_normal(shape, np.float32) for shape in [(9, rows), (9, 64), 64])
    assert layers.multiply(a.T, b, bias) == pytest.approx(a.T @ b + bias, abs=1e-5)


def test_the_networks_gradients_are_those_of_its_loss(monkeypatch):
    for name, value in {
        "DROPOUT": 0,
        "LAYER_DROPOUT": 0,
        "HIDE": 0,
        "SAMPLED": 1000,
        "EMBEDDING_RATE": 0,
    }.items():
        monkeypatch.setattr(network, name, value)
    (treebank, examples), random, gradients = prepare(toy_trees(3)), np.random.default_rng(0), {}
    state = network.initial_state(treebank, random)
    state["embeddings"] += random.standard_normal(state["embeddings"].shape, np.float32) / 5
    trainer = network.Trainer(examples, state, random)
    monkeypatch.setattr(trainer, "descend", lambda name, gradient, *_: gradients.update({name: gradient}))
    trainer.learn(np.arange(3), 1, 1)

    def loss(name, change):
        changed = network.network_of({**state, name: state[name] + change})
        tags, spans = (logits.astype(np.float64) for logits in changed.logits(examples.ids, examples.offsets))
        bounds = zip(examples.offsets, examples.offsets[1:])
        cells = [(first, last) for a, b in bounds for last in range(a, b) for first in range(a, last + 1)]
        gold = sum(spans[cells.index((first, last)), symbol] for first, last, symbol in examples.phrases)
        gold += tags[np.arange(len(tags)), examples.tags].sum()
        return np.logaddexp(0, spans).sum() + np.logaddexp.reduce(tags, 1).sum() - gold

    for name, gradient in gradients.items():
        change = gradient * np.float32(1e-3 / np.linalg.norm(gradient))
        assert loss(name, change) - loss(name, -change) == pytest.approx(
            2 * (gradient * change).sum(), rel=0.03
        )


def test_every_instruction_set_trains_the_same_model(run, tmp_path):
    (tmp_path / "trees.mrg").write_text("\n".join(map(str, agreeing_trees(40) + toy_trees(40))))
    for name in AVAILABLE:
        run(
            "train",
            "trees.mrg",
            "-o",
            name,
            "--option",
            "grammars=1",
            "--option",
            "passes=2",
            env={"FASTPCFG_SIMD": name},
        )
    assert len({(tmp_path / name).read_bytes() for name in AVAILABLE}) == 1


def test_a_very_long_tree_costs_no_more_than_its_length():
    long = Tree("ROOT", [Tree("X", ["a"])] * 50_000)
    assert Parser(train([long], "latent", **QUICK)).parse(["a"] * 3).tree == Tree("ROOT", long.children[:3])
