import os
import shutil

import numpy as np
import pytest
from every_kind import TREES, model_of
from tiny_encoders import HAS_TORCH, WINDOW, encoder_folder, needs_torch
from toy_treebank import toy_trees

import fastpcfg
from fastpcfg import FastpcfgError, Parser, Tree
from fastpcfg.models.encoders.decoder import EncoderOptions
from fastpcfg.models.encoders.lessons import Inventory
from fastpcfg.models.encoders.scorer import WordSpans
from fastpcfg.models.latent.training import product
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.training import stages

if HAS_TORCH:
    from fastpcfg.models.distilled import distill, labelling
    from fastpcfg.models.transformer import learning, network, quantizing

pytestmark = needs_torch
TEXT = [tree.leaves() for tree in toy_trees(60, seed=1)]
HELD_OUT = toy_trees(40, seed=2)


@pytest.fixture(autouse=True)
def quick_latent_models(monkeypatch):
    monkeypatch.setattr(product, "PASSES", (2, 2))


def accuracy(scorer):
    """The share of held-out tags that the encoder alone gets right, and its F1 on brackets."""
    tags = matched = total = 0
    lessons = scorer.inventory.lessons(HELD_OUT)
    for words, brackets, gold in lessons:
        scores = scorer.scores([words], WordSpans.all_in([len(words)]))
        tags += (scores.tags.argmax(1) == gold.places % scores.tags.shape[1]).sum()
        found = set(np.flatnonzero(scores.labels > 0))
        matched, total = (
            matched + 2 * len(found & {*brackets.places}),
            total + len(found) + len(brackets.places),
        )
    return tags / sum(len(lesson.words) for lesson in lessons), matched / total


def test_it_learns_and_its_file_needs_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "HEAD_RATE", 0.03)  # so narrow a head is slow to learn
    folder = shutil.copytree(encoder_folder(), tmp_path / "encoder")
    model = fastpcfg.train(toy_trees(150), "transformer", encoder=folder, passes=15, rate=3e-3)
    tags, brackets = accuracy(model.scorer)
    assert tags > 0.9 and brackets > 0.3
    model.save(tmp_path / "model")
    shutil.rmtree(folder)
    assert os.fsencode(tmp_path) not in (tmp_path / "model").read_bytes()
    assert list(fastpcfg.load(tmp_path / "model").parse_many(TEXT)) == list(Parser(model).parse_many(TEXT))


@pytest.mark.parametrize("design", ["bert", "xlm-roberta"])
def test_bytes_compute_what_pytorch_does(design, monkeypatch):
    monkeypatch.setattr(network, "has_bfloat16", lambda device: False)
    inventory = Inventory.of(TREES)
    exact = network.EncoderNetwork.pretrained(encoder_folder(design), inventory)
    for weights in exact.cases, exact.widths:
        weights.data.normal_(std=0.3)
    rounded = quantizing.quantized(exact, quantizing.input_sizes(exact, inventory.lessons(TREES)), 8)
    text = [*TEXT[:9], ["A"], ["the", "WAY"] * WINDOW]
    spans = WordSpans.all_in(list(map(len, text)))
    for expected, found in zip(exact.scores(text, spans), rounded.scores(text, spans)):
        expected, found = (table - table.mean(1, keepdims=True) for table in (expected, found))
        assert np.abs(found - expected).max() < 0.25 * expected.std()
    alone = rounded.scores(text[:1], WordSpans.all_in([len(text[0])])).labels
    assert np.array_equal(alone, rounded.scores(text, spans).labels[: len(alone)])


def test_any_design_parses_any_words_past_its_window():
    parser = Parser(fastpcfg.train(TREES, "transformer", encoder=encoder_folder("electra"), passes=1))
    for words in [word for each in TEXT[:12] for word in each], ["[SEP]", "\u200b", "\ud800", "é" * 5000]:
        assert parser.parse(words).tree.leaves() == words


def test_the_forest_gives_the_tree_that_the_encoder_is_sure_of():
    model = model_of("transformer")
    words = min((tree.leaves() for tree in TREES if str(tree).count("(PP ") == 2), key=len)
    first, second, *_ = (parse.tree for parse in model.base.kbest([Sentence(words)], 2, breadth=1)[0])
    for tree in first, second:
        scorer = labelling.Recollection(model.scorer.inventory.lessons([tree]), model.scorer.inventory)
        assert model.decoder_with(scorer, EncoderOptions()).best([Sentence(words)])[0].tree == tree


def test_a_label_earns_its_odds_once_on_a_span():
    once, twice = (Tree.from_string(f"(ROOT (S {np} (V ran)))") for np in ("(NP (N it))", "(NP (NP (N it)))"))
    model = fastpcfg.train([once, twice] * 3, "transformer", encoder=encoder_folder(), passes=1)
    scorer = labelling.Recollection(model.scorer.inventory.lessons([once]), model.scorer.inventory)
    (parses,) = model.decoder_with(scorer, EncoderOptions()).kbest([Sentence(["it", "ran"])], 2)
    assert [parse.tree for parse in parses] == [once, twice]


def teach(**options):
    return distill(model_of("transformer"), TREES, TEXT, encoder=encoder_folder(), passes=2, **options)


def train(**options):
    return fastpcfg.train(TREES, "transformer", encoder=encoder_folder(), passes=2, **options)


@pytest.mark.parametrize(
    ("work", "stage"),
    [(train, "training the encoder"), (teach, "training the encoder"), (teach, "labelling the text")],
)
def test_a_killed_run_resumes_and_gives_the_same_model(work, stage, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "SAVE_SECONDS", 0)
    monkeypatch.setattr(labelling, "CHUNK_SENTENCES", 16)
    steps = []

    def killed(name, done, total):
        if (name, done) == (stage, 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work(checkpoint=tmp_path / "checkpoint", progress=killed)
    resumed = work(checkpoint=tmp_path / "checkpoint", progress=lambda *step: steps.append(step[:2]))
    assert steps[0] in [(stage, 2), (stage, 3)]
    assert stages.fingerprint(resumed.packed()) == stages.fingerprint(work().packed())


@pytest.mark.parametrize("design", ["bert", "xlm-roberta"])
def test_a_student_learns_words_that_only_the_text_has(design, tmp_path):
    teacher, text = (
        fastpcfg.train(toy_trees(300), "markov"),
        [tree.leaves() for tree in toy_trees(300, seed=3)],
    )
    few = [Tree.from_string("(ROOT (S (NP (NAME Bo)) (VP (V pized))))")]
    distill(teacher, few, text, encoder=encoder_folder(design), layers=1, passes=1).save(tmp_path / "model")
    parses = fastpcfg.load(tmp_path / "model").parse_many(tree.leaves() for tree in HELD_OUT)
    assert fastpcfg.evaluate(HELD_OUT, [parse.tree for parse in parses]).f1 > 80


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (
            lambda: fastpcfg.train(TREES, "transformer", encoder=os.path.dirname(__file__)),
            "cannot load the encoder",
        ),
        (lambda: fastpcfg.train(TREES, "transformer", passes=0), "passes must be"),
        (
            lambda: distill(model_of("markov"), TREES, TEXT, encoder=encoder_folder("electra")),
            "cannot be a student",
        ),
        (lambda: distill(model_of("markov"), TREES, []), "no sentences"),
        (lambda: distill(model_of("markov"), TREES, ["the cat"]), "a list of tokens"),
        (
            lambda: distill(model_of("grammar"), TREES, TEXT, encoder=encoder_folder()),
            "a tree for no sentence",
        ),
    ],
)
def test_mistakes(work, message):
    with pytest.raises(FastpcfgError, match=message):
        work()
