"""Grammars from 3,000 trees, on which fixed costs weigh more and some sentences have no tree."""

import os
import runpy
from collections import Counter, defaultdict

import pytest

from fastpcfg import Grammar, Parser, read_treebank

TREES = 3_000
# How many siblings a made-up symbol names, and whether a phrase names its parent.
MARKOVIZATIONS = {"h0v1": (0, False), "h2v1": (2, False), "h2v2": (2, True)}


def write_grammar(path, trees, known, siblings, names_parent):
    rules, lexicon = Counter(), defaultdict(Counter)

    def count(node, parent):
        if isinstance(word := node.children[0], str):
            lexicon[word if word in known else "UNK"][node.label] += 1
            return node.label
        lhs = name = f"{node.label}^{parent}" if names_parent and parent else node.label
        children = [count(child, node.label) for child in node.children]
        for at in range(1, len(children) - 1):
            rest = f"@{name}|" + "_".join(child.label for child in node.children[at : at + siblings])
            rules[lhs, children[at - 1], rest] += 1
            lhs = rest
        rules[lhs, *children[-2:]] += 1
        return name

    for tree in trees:
        count(tree, None)
    root_first = sorted(rules, key=lambda rule: rule[0] != "ROOT")
    path.write_text("".join("\t".join([str(rules[rule]), *rule]) + "\n" for rule in root_first), "utf-8")
    entries = (
        "\t".join([word, *(f"{tag} {n}" for tag, n in tags.items())]) for word, tags in lexicon.items()
    )
    path.with_suffix(".lex").write_text("\n".join(entries) + "\n", "utf-8")


@pytest.fixture(scope="module")
def corpus(data):
    trees = list(read_treebank([data / "masc" / "train.mrg"]))
    trees = trees[:: len(trees) // TREES][:TREES]
    known = {word for word, n in Counter(word for tree in trees for word in tree.leaves()).items() if n > 1}
    lines = map(str.split, (data / "masc" / "test.tok").read_text("utf-8").splitlines())
    return trees, known, [[w if w in known else "UNK" for w in words] for words in lines if len(words) <= 40]


@pytest.mark.parametrize("name", MARKOVIZATIONS)
@pytest.mark.parametrize("call", ["parse_many", "logprobs"])
def test_small_grammar(call, name, corpus, tmp_path, seconds, report):
    trees, known, sentences = corpus
    write_grammar(path := tmp_path / "small.rules", trees, known, *MARKOVIZATIONS[name])
    parser, inside, title = Parser(Grammar.load(path)), call == "logprobs", f"{call}, {name} from 3,000 trees"

    def run():
        return (
            parser.logprobs(sentences)
            if inside
            else [str(each.tree) for each in parser.parse_many(sentences)]
        )

    report(title, rate := len(sentences) / seconds(run), "sentences a second")
    if script := os.environ.get("FASTPCFG_YARDSTICK"):
        expected, theirs = runpy.run_path(script)["run"](path, sentences, inside)
        scores = run() if inside else [parse.logprob for parse in parser.parse_many(sentences)]
        assert scores == pytest.approx(expected, abs=1e-6)
        report(title, rate / theirs, "times the yardstick")
