"""Latent models against the Berkeley parser, whose figures are converted through the yardstick.

Every run is a whole process on one thread, timed in CPU seconds. FASTPCFG_PLOT names a file for the plot,
and FASTPCFG_TEACHER a transformer model to put on it.
"""

import os
from functools import cache

import pytest
from peers import BERKELEY_SPEED, BERKELEY_TRAINING
from timing import command, timed

import fastpcfg
from fastpcfg.evaluation.parseval import evaluate
from fastpcfg.models.kinds import ENGLISH_MODEL
from fastpcfg.trees.cleaning import read_treebank
from fastpcfg.trees.tree import Tree

SETTINGS = {"default": (), "quick": ("--option", "grammars=1", "--option", "passes=1")}
BUNDLED = {"bundled": (), "bundled k=1": ("--option", "k=1")}


@pytest.fixture(scope="module")
def gold(data):
    return read_treebank(data / "masc" / "test.mrg")


@pytest.fixture(scope="module")
def berkeley_f1(data, gold):
    return evaluate(gold, read_treebank(data / "masc" / "test.berkeley.mrg")).f1


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    @cache
    def trained(setting):
        path = tmp_path_factory.mktemp("latent") / f"{setting}.model"
        treebank = data / "masc" / "train.mrg"
        return path, command("train", treebank, "-o", path, "--threads", 1, *SETTINGS[setting]).seconds

    return trained


@pytest.mark.parametrize("setting", [*SETTINGS, *BUNDLED])
def test_against_berkeley(setting, data, gold, berkeley_f1, trained, masc, yardstick, benchmark, report):
    path, training = (ENGLISH_MODEL, None) if setting in BUNDLED else trained(setting)
    arguments, runs = ("parse", data / "masc" / "test.tok", "--tokenized", "-m", path), []
    benchmark.pedantic(
        lambda: runs.append(command(*arguments, "--threads", 1, *BUNDLED.get(setting, ()))), rounds=3
    )
    seconds, peak, output = min(runs)
    f1, rate = evaluate(gold, map(Tree.from_string, output.splitlines())).f1, len(gold) / seconds
    report(f"{setting} latent model on MASC test", f1, f"F1 (Berkeley: {berkeley_f1:.2f})")
    report(f"{setting} latent model, parsing", rate, "sentences a second")
    report(f"{setting} latent model, parsing", rate / BERKELEY_SPEED / yardstick("h0v1"), "times Berkeley")
    report(f"{setting} latent model, peak memory", peak, "MB")
    report(f"{setting} latent model, size", os.path.getsize(path) / 1e6, "MB")
    if training:
        berkeley = BERKELEY_TRAINING * len(masc.sentences) / yardstick("h0v1")
        report(f"{setting} latent model, training", training, "seconds")
        report(f"{setting} latent model, training", berkeley / training, "times Berkeley")
    assert f1 >= berkeley_f1


def test_accuracy_against_speed(gold, berkeley_f1, trained, yardstick, benchmark):
    path = os.environ.get("FASTPCFG_PLOT") or pytest.skip("FASTPCFG_PLOT is not set")
    sentences = [tree.leaves() for tree in gold]

    def point(parser):
        parses, seconds = timed(lambda: list(parser.parse_many(sentences)))
        speed = len(gold) / seconds / BERKELEY_SPEED / yardstick("h0v1")
        return speed, evaluate(gold, [parse.tree for parse in parses]).f1

    def curve(setting):
        return [
            (each, *point(fastpcfg.load(trained(setting)[0], breadth=each))) for each in (0.5, 0.7, 1, 1.4)
        ]

    points = {"English model": point(fastpcfg.load()), "English model, k=1": point(fastpcfg.load(k=1))}
    if teacher := os.environ.get("FASTPCFG_TEACHER"):
        points["Its teacher, a transformer"] = point(fastpcfg.load(teacher))
    curves = benchmark.pedantic(lambda: {setting: curve(setting) for setting in SETTINGS})
    plot(curves, {"Berkeley 1.7": (1, berkeley_f1), **points}, path)


def plot(curves, singles, path):
    matplotlib = pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xscale="log", xlabel="Speed, times the Berkeley parser's", ylabel="F1 on MASC test")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.1, 0.12)
    axes.grid(alpha=0.3)
    for name, place in singles.items():
        axes.plot(*place, "ks")
        axes.annotate(name, place, (0, 7), textcoords="offset points", ha="center", fontsize=9)
    for setting, points in curves.items():
        axes.plot(*list(zip(*points))[1:], "o-", label=f"latent, {setting} training")
        for breadth, *place in points:
            axes.annotate(breadth, place, (3, 5), textcoords="offset points", fontsize=8)
    axes.legend(loc="upper left", title="Numbers give the breadth of search", alignment="left")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "latent"}):
        figure.savefig(path, metadata={"Date": None})
