import numpy as np
import pytest
from ranked_lists import HIGH, LOW, gold_and_lists

from fastpcfg.errors import FastpcfgError, TreeError
from fastpcfg.parallel import no_progress
from fastpcfg.reranking import load_reranker, oracle_trees, train_reranker
from fastpcfg.reranking.learners import LEARNERS, hinge_loss, log_loss, objective
from fastpcfg.reranking.problem import Problem
from fastpcfg.trees.heads import ENGLISH


def chosen(reranker, lists):
    return [parses[0].tree for parses in reranker.rerank(lists)]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("count", [12, 200])
def test_each_learner_separates_separable_lists(learner, count):
    reranker = train_reranker(*gold_and_lists(count), learner)
    gold, lists = gold_and_lists(40, seed=1)
    assert chosen(reranker, lists) == gold == oracle_trees(gold, lists)


@pytest.mark.parametrize("learner", LEARNERS)
def test_training_twice_gives_the_same_file(learner, tmp_path):
    for name in "ab":
        train_reranker(*gold_and_lists(30), learner).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("loss", [log_loss, hinge_loss])
def test_the_gradient_agrees_with_finite_differences(loss):
    problem = Problem.from_lists(*gold_and_lists(20), ENGLISH, {}, no_progress)
    weights = np.random.default_rng(0).normal(0, 0.05, len(problem.rows) + 2)
    gradient = objective(problem, loss, 2.0, weights)[1]
    for place in [*range(0, len(weights), 40), len(weights) - 1]:
        step = 1e-2 * (np.arange(len(weights)) == place)
        up, down = (objective(problem, loss, 2.0, weights + way)[0] for way in (step, -step))
        assert gradient[place] == pytest.approx((up - down) / 2e-2, rel=1e-2, abs=1e-2)


def test_lists_with_nothing_to_learn_leave_the_order_alone():
    gold, lists = gold_and_lists(5)
    reranker = train_reranker(gold, [parses[:1] for parses in lists])
    assert chosen(reranker, lists) == [parses[0].tree for parses in lists] and not reranker.heaviest()


def attachment(tree):
    """The built-in features do not see the first letter of a word that is new."""
    is_low = ("NP", 2, 5) in tree.spans()
    return {f"starts with {tree.leaves()[-1][0]}": 3.0 * is_low}


def new_words(first, count):
    return {
        f"{letter}{number}": shape
        for number in range(first, first + count)
        for letter, shape in [("x", LOW), ("y", HIGH)]
    }


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_function_adds_features_and_stays_out_of_the_file(learner, tmp_path):
    training = gold_and_lists(250, shapes=new_words(0, 5000))
    gold, lists = gold_and_lists(30, shapes=new_words(5000, 100))
    assert chosen(train_reranker(*training, learner), lists) != gold
    train_reranker(*training, learner, features=[attachment]).save(tmp_path / "model")
    assert b"spans" not in (tmp_path / "model").read_bytes()
    reranker = load_reranker(tmp_path / "model", [attachment])
    assert chosen(reranker, lists) == gold
    assert reranker.heaviest(1)[0][0].startswith("attachment: starts with")
    with pytest.raises(FastpcfgError, match=r"features=\[attachment\]"):
        chosen(load_reranker(tmp_path / "model"), lists)


def test_no_private_word_enters_the_file(tmp_path):
    def last_word(tree):
        return [f"{tree.leaves()[-1].upper()} in {len(list(tree.subtrees()))} nodes"]

    shapes = {"ann@example.org": LOW, "555-867-5309": HIGH, "forks": HIGH}
    train_reranker(*gold_and_lists(60, shapes=shapes), features=[last_word]).save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes().lower()
    assert b"forks in" in content and b"example.org" not in content and b"5309" not in content


@pytest.mark.parametrize(
    "options, message",
    [
        ({"learner": "perceptron"}, "choose from"),
        ({"regularization": 0}, "above 0"),
        ({"features": [lambda tree: 1]}, "name of its own"),
        ({"features": ["depth"]}, "list of functions"),
        ({"features": {"odd": lambda tree: float("nan")}}, "odd gave nan"),
        ({"features": {"odd": lambda tree: {"a": "b"}}}, "odd gave 'b'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(FastpcfgError, match=message):
        train_reranker(*gold_and_lists(3), **options)


def test_lists_must_go_with_the_trees():
    gold, lists = gold_and_lists(3)
    with pytest.raises(TreeError, match="3 gold trees but 2 lists"):
        train_reranker(gold, lists[:2])
    with pytest.raises(TreeError, match="list 1 is not of the same sentence"):
        train_reranker([gold[0].children[0].children[1]], lists[:1])
