import pytest
from every_kind import TRAINED_KINDS, quickly_trained
from toy_treebank import toy_trees

from fastpcfg import Tree
from fastpcfg.reranking.training import train_reranked
from fastpcfg.training.privacy import is_private

SECRETS = ["linktr.ee/janeroe", "janeroe.co.uk/cv", "key_janeroe7qzvtkwp", "janeroeQzVtKwPxYb"]


@pytest.mark.parametrize(
    "word",
    [
        "jo@example.org",
        "<jo@example.org>",
        "jo-LRB-at-RRB-example.org",
        "jo%40example.org",
        "@jo",
        "https://example.org/~jo",
        "555-0100",
        "202.555.0100",
        "-LRB-202-RRB-555-0100",
        "+44_20_7946_0000",
        "1-800-EXAMPLE",
        "x5-0100",
        *SECRETS,
        "janeroe.example",
        "t.co/x",
        "janeroe.co.uk\\/cv",
        "пример.рф",
        "192.0.2.1",
        "/home/janeroe",
        "C:\\Users\\janeroe",
        "AKIAIOSFODNN7EXAMPLE",
        "sk-test-a1b2c3d4",
    ],
)
def test_private(word):
    assert is_private(word)


@pytest.mark.parametrize("word", ["cat", "@", "1999", "3.14", "10,000", "COX-2", "e-mail", "-LRB-", "9/11"])
def test_not_private(word):
    assert not is_private(word)


@pytest.mark.parametrize(
    "word",
    [
        "U.S.",
        "Ph.D.",
        "M.Sc.",
        "t.ex.",
        "and/or",
        "H1N1",
        "McDonald's",
        "24-year-old",
        "internationalization",
    ],
)
def test_words_of_odd_shape_are_kept(word):
    assert not is_private(word)


def word_features(tree):
    return [
        name
        for node in tree.subtrees()
        for name in (f"rule.{node.label}", f"{node.label}_{node.leaves()[-1].lower()}")
    ]


@pytest.mark.parametrize("kind", [*TRAINED_KINDS, "reranked"])
def test_no_model_stores_a_private_word(kind, tmp_path):
    trees = toy_trees(40)
    nouns = sorted({word for tree in trees for word, tag in tree.pos() if tag.startswith("N")})
    lines = list(map(str, trees))
    for noun, secret in zip(nouns, [*SECRETS, "johndoe"]):
        lines = [line.replace(f" {noun})", f" {secret})") for line in lines]
    trees = list(map(Tree.from_string, lines))
    if kind == "reranked":
        model = train_reranked(trees, "plain", folds=2, features=[word_features])
    else:
        model = quickly_trained(trees, kind)
    model.save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b"johndoe" in content
    assert b"janeroe" not in content
    assert kind != "reranked" or b"rule.NP" in content
