"""The accuracy of the English model, and what encoders add to a small treebank. MASC is repaired here.

FASTPCFG_TEACHER names a transformer model to score as well. FASTPCFG_LONG adds ten minutes of training.
"""

import os
import re
import runpy
from functools import cache
from pathlib import Path

import pytest
from workloads import read_ewt

import fastpcfg
from fastpcfg import evaluate, read_treebank, text
from fastpcfg.files import read_text
from fastpcfg.models import distilled

repair = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "repair_masc.py"))["repair"]
QUOTE_TAGS = ("``", "''")


@cache
def masc(data, split):
    return list(map(repair, read_treebank(data / "masc" / f"{split}.mrg")))


def trees_from(parser, sentences):
    return [parse.tree for parse in parser.parse_many(sentences)]


def f1(parser, gold):
    return evaluate(gold, trees_from(parser, [tree.leaves() for tree in gold])).f1


def conventions(trees):
    """For each of three of Penn's conventions, whether each case of it is kept."""
    pairs, years, marks = [], [], []
    for tree in trees:
        parents = {id(child): node for node in tree.subtrees() for child in node.children}
        opened = []
        for node in tree.subtrees():
            if not isinstance(word := node.children[0], str):
                continue
            if word in ("(", "-LRB-"):
                opened.append(parents[id(node)])
            elif word in (")", "-RRB-") and opened:
                pairs.append(opened.pop() is parents[id(node)])
            elif re.fullmatch(r"(1[5-9]|20)\d\d", word):
                years.append(node.label == "CD")
            elif word in (";", '"', "“", "”", *QUOTE_TAGS):
                marks.append(node.label == ":" if word == ";" else node.label in QUOTE_TAGS)
    return {"parentheses under one node": pairs, "years as CD": years, "Penn's quotes and semicolons": marks}


@pytest.mark.parametrize("name", ["bundled", "bundled, k=1", "teacher"])
def test_accuracy(name, data, benchmark, report):
    if name == "teacher":
        parser = fastpcfg.load(
            os.environ.get("FASTPCFG_TEACHER") or pytest.skip("FASTPCFG_TEACHER is not set")
        )
    else:
        parser = fastpcfg.load(**({"k": 1} if "k=1" in name else {}))
    own = benchmark.pedantic(f1, (parser, masc(data, "test")))
    report(f"{name}, on repaired MASC test", own, "F1")

    craft, ewt = read_treebank(data / "craft" / "dev"), read_ewt(data / "ewt" / "dev.conllu.gz")
    biomedical = trees_from(parser, [tree.leaves() for tree in craft])
    web = trees_from(parser, [[row[1] for row in rows] for rows in ewt])
    report(f"{name}, on CRAFT dev", evaluate(craft, biomedical).f1, "F1")
    tags = [row[4] == tag for rows, tree in zip(ewt, web) for row, (_, tag) in zip(rows, tree.pos())]
    for measure, cases in {"tags of EWT dev": tags, **conventions(biomedical + web)}.items():
        report(f"{name}, {measure}", 100 * sum(cases) / len(cases), "%")
    assert own > 87


@pytest.mark.skipif(not os.environ.get("FASTPCFG_LONG"), reason="FASTPCFG_LONG is not set")
def test_a_small_treebank(data, benchmark, report):
    trees, gold = masc(data, "train")[::8][:3400], masc(data, "dev")
    paragraphs = [
        line for path in sorted(data.glob("text/*.gz")) for line in read_text(path).split("\n\n")[::16]
    ]
    sentences = [[token.text for token in found] for line in paragraphs for found in text.split(line)]

    def measure():
        teacher = fastpcfg.train(trees, "transformer", encoder="sentence-transformers/all-MiniLM-L12-v2")
        yield "latent", teacher.base
        yield "transformer", teacher
        yield f"student of {sum(map(len, sentences)):,} tokens", distilled.distill(teacher, trees, sentences)

    scores = benchmark.pedantic(lambda: {name: f1(fastpcfg.Parser(model), gold) for name, model in measure()})
    for name, score in scores.items():
        report(f"{name}, from 3,400 trees, on repaired MASC dev", score, "F1")
    assert min(scores, key=scores.get) == "latent"
