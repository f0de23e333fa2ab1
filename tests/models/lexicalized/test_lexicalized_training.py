import math
import random
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from toy_treebank import odd_trees, toy_trees, unflatten

import fastpcfg
from fastpcfg import Tree, limits
from fastpcfg.cli import main
from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.models.lexicalized.event_tables import Field
from fastpcfg.models.lexicalized.training.events import dependent_events, phrase_events, word_events
from fastpcfg.models.lexicalized.training.headed_treebank import HeadedTreebank
from fastpcfg.models.lexicalized.training.interpolation import fit, interpolate
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.cleaning import read_treebank
from fastpcfg.trees.heads import HeadRules

HEADS = HeadRules("S left VP\nNP right N NAME NP\nA right B\nB left A+B @A")


@pytest.fixture(scope="module", params=[toy_trees, odd_trees])
def trained(request):
    """A model, its trees, and the events of those trees."""
    trees = request.param(120)
    model = fastpcfg.train(trees, "lexicalized", heads=HEADS)
    headed = HeadedTreebank.of(FlatTreebank.from_trees(trees), HEADS)
    terminals = [t for tree in trees for t in model.guide.word_classes.terminal_ids(tree.leaves())]
    tags = headed.tree.label[headed.tree.preterminals]
    entries = np.array([model.lexicon.entry(*pair) for pair in zip(terminals, tags)])
    words = model.lexicon.entries[entries]
    phrases = phrase_events(headed, words)
    dependents = dependent_events(headed, words, phrases)
    return model, trees, entries, phrases, dependents, word_events(headed, words, dependents)


def chances(table, rows, base):
    return table.probabilities(np.ascontiguousarray(rows), np.broadcast_to(base, len(rows)).copy())


def word_chances(model, rows, entries):
    tags, shares = model.skeleton.tags, model.lexicon.shares[entries]
    is_own_tag = rows[:, Field.DEPENDENT] == rows[:, Field.DEPENDENT_TAG]
    tag = np.where(rows[:, Field.DEPENDENT] < tags, is_own_tag, chances(model.tables[2], rows, 1 / tags))
    word_class, word = (chances(model.tables[3 + step], rows, shares[:, step]) for step in (0, 1))
    return tag * word_class * word * shares[:, 2]


def contexts(rows):
    """Some that were seen, and some with one field of another, which mostly were not."""
    generator = np.random.default_rng(0)
    seen = rows[generator.integers(len(rows), size=60)]
    mixed = seen.copy()
    for row, other in zip(mixed, seen[::-1]):
        field = generator.integers(Field.DEPENDENT + 1)
        row[field] = other[field]
    return [*seen, *mixed]


def test_every_distribution_sums_to_one(trained):
    model, _, _, phrases, dependents, tokens = trained
    labels = np.arange(len(model.skeleton.labels))
    for table, events, field, outcomes in [
        (model.tables[0], phrases, Field.HEAD_CHILD, labels),
        (model.tables[1], dependents, Field.DEPENDENT, np.append(labels, -1)),
    ]:
        for context in contexts(events.rows):
            rows = np.tile(context, (len(outcomes), 1))
            rows[:, field] = outcomes
            assert chances(table, rows, 1 / len(outcomes)).sum() == pytest.approx(1, abs=1e-6)
    entries = np.arange(len(model.lexicon.known))
    for context in contexts(tokens.rows):
        rows = np.tile(context, (len(entries), 1))
        rows[:, Field.DEPENDENT_TAG :] = model.lexicon.known
        assert word_chances(model, rows, entries).sum() == pytest.approx(1, abs=1e-6)


def test_the_search_scores_the_events_that_training_counts(trained):
    model, trees, entries, phrases, dependents, tokens = trained
    labels = len(model.skeleton.labels)
    factors = [
        (phrases, chances(model.tables[0], phrases.rows, 1 / labels)),
        (dependents, chances(model.tables[1], dependents.rows, 1 / (labels + 1))),
        (tokens, word_chances(model, tokens.rows, entries[tokens.token])),
    ]
    owner = np.arange(len(trees)).repeat([len(tree.leaves()) for tree in trees])
    expected = sum(np.bincount(owner[events.token], np.log(values)) for events, values in factors)
    expected += [model.guide.word_classes.spelling_logprob(tree.leaves()) for tree in trees]
    assert [model.tree_logprob(tree) for tree in trees] == pytest.approx(expected.tolist())


def test_heads_and_binarizing(trained):
    trees = trained[1]
    headed = HeadedTreebank.of(FlatTreebank.from_trees(trees), HEADS)
    words = [word for tree in trees for word in tree.leaves()]
    assert [words[token] for token in headed.head_token] == [
        HEADS.head_word(node) for tree in trees for node in tree.subtrees()
    ]
    binary, skeleton = headed.binarized()
    names = skeleton.labels + [None] * len(skeleton.label_of)
    assert binary.arity.max() == 2
    assert unflatten(binary, lambda category, _: names[category]) == trees


def test_without_held_out_events_the_formula_has_its_starting_weights():
    generator = random.Random(0)
    pairs = [(generator.randrange(4), generator.randrange(generator.randint(1, 6))) for _ in range(40)]
    rows = np.full((len(pairs), Field.FIELDS), -1, np.int32)
    rows[:, [Field.WORD, Field.HEAD_CHILD]] = pairs
    table = interpolate(rows, Field.HEAD_CHILD, [[Field.WORD]], np.zeros(40), np.zeros(40, bool)).table()
    counts, a, b, d = Counter(pairs), math.exp(0.5), 1, 0.5
    for pair, found in zip(pairs, chances(table, rows, 0.1)):
        seen = [count for (word, _), count in counts.items() if word == pair[0]]
        n, u = sum(seen), len(seen)
        assert found == pytest.approx((counts[pair] - d + (d * u + a * u + b) * 0.1) / (n + a * u + b))


@pytest.mark.parametrize("kept", [0.2, 0.5, 0.9])
def test_weights_follow_the_held_out_events(kept):
    """A context had one outcome ten times, and keeps it in a share of the held-out events."""
    again = np.arange(4000) < kept * 4000
    statistics = np.array([[10 * again, np.full(4000, 10), np.ones(4000)]], np.float32)
    ((a, b, d),) = fit(statistics, np.full(4000, 1e-4, np.float32))
    assert (10 - d) / (10 + a + b) == pytest.approx(kept, abs=0.02)


def test_head_words_settle_an_attachment():
    low = "(ROOT (VP (V {}) (NP (NP (N rice)) (PP (P with) (NP (N {}))))))"
    high = "(ROOT (VP (V {}) (NP (N rice)) (PP (P with) (NP (N {})))))"
    trees = [Tree.from_string(text) for text in [low.format("buy", "it"), high.format("stir", "it")] * 20]
    parser = fastpcfg.Parser(fastpcfg.train(trees, "lexicalized", heads="left"))
    assert [parser.parse(tree.leaves()).tree for tree in trees[:2]] == trees[:2]


@pytest.mark.parametrize("count", [1, 3])
def test_a_tiny_treebank(count):
    trees = toy_trees(count)
    parser = fastpcfg.Parser(fastpcfg.train(trees, "lexicalized"))
    assert [parser.parse(tree.leaves()).tree for tree in trees] == trees
    assert parser.parse(["no", "such", "words"] * 4).tree.leaves() == ["no", "such", "words"] * 4


def test_a_treebank_of_one_word():
    tree = Tree.from_string("(ROOT (X a))")
    parser = fastpcfg.Parser(fastpcfg.train([tree], "lexicalized"))
    assert parser.parse(["a"]).tree == tree
    assert parser.parse(["a", "b"]).tree.leaves() == ["a", "b"]


def test_private_words_are_left_out(tmp_path):
    secrets = ["ann@example.com", "555-867-5309"]
    trees = [Tree.from_string(f"(ROOT (S (ADD {word}) (V rang)))") for word in secrets * 5] + toy_trees(30)
    fastpcfg.train(trees, "lexicalized").save(tmp_path / "m")
    assert not any(word.encode() in (tmp_path / "m").read_bytes() for word in secrets)
    assert fastpcfg.load(tmp_path / "m").parse([secrets[0], "rang"]).tree == trees[0]


def test_the_head_table_is_an_option_and_is_saved(tmp_path):
    (tmp_path / "trees").write_text("\n".join(map(str, toy_trees(20))))
    (tmp_path / "heads").write_text(HEADS.text)
    command = [
        "train",
        str(tmp_path / "trees"),
        "-o",
        str(tmp_path / "m"),
        "--kind",
        "lexicalized",
        "--option",
    ]
    assert CliRunner().invoke(main, [*command, f"heads={tmp_path / 'heads'}"]).exit_code == 0
    assert fastpcfg.load(tmp_path / "m").model.heads.text == HEADS.text
    (tmp_path / "heads").write_text("S left VP\nNP sideways")
    with pytest.raises(FastpcfgError, match="line 2"):
        fastpcfg.train(toy_trees(3), "lexicalized", heads=tmp_path / "heads")


def test_too_many_labels_are_refused():
    trees = [Tree("ROOT", [Tree(f"T{n}", ["a"])]) for n in range(limits.LEXICALIZED_CATEGORIES)]
    with pytest.raises(LimitError, match="markov"):
        fastpcfg.train(trees, "lexicalized")


def test_it_beats_its_guide_on_real_trees(data):
    trees = read_treebank([data / "masc" / "dev.mrg"])
    model, gold = fastpcfg.train(trees[200:], "lexicalized"), trees[:200]

    def f1(model):
        parses = fastpcfg.Parser(model).parse_many([tree.leaves() for tree in gold])
        return evaluate(gold, [parse.tree for parse in parses], heads=None).f1

    assert f1(model) > f1(model.guide.model) + 1
