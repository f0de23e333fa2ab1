"""Keeps the table of what each kind of model supports, in docs/models.md, true."""

from pathlib import Path

import pytest
from toy_treebank import toy_trees

import fastpcfg
from fastpcfg import Lattice, Sentence
from fastpcfg.errors import UnsupportedError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.models.kinds import KINDS, options_of

TREES = toy_trees(40)
TREE = next(tree for tree in TREES if len(tree.leaves()) == 5)
WORDS, TAGS = zip(*TREE.pos())
SPAN = next(span for span in TREE.spans() if span[0] == "VP")
QUICKLY = {"grammars": 1, "passes": 1}


def parsed(parser, sentence):
    """A search that refuses a sentence says so in the parse."""
    error = parser.parse(sentence).error
    if error and "cannot" in error:
        raise UnsupportedError(error)
    assert error is None


CALLS = {
    "`parse`, `parse_many`": lambda parser: parsed(parser, WORDS),
    "Given tags": lambda parser: parsed(parser, Sentence(WORDS, TAGS)),
    "Alternative words": lambda parser: parsed(parser, [{word: 0.5} for word in WORDS]),
    "`require`, `forbid`, `brackets`": lambda parser: parsed(
        parser, Sentence(WORDS, require=[SPAN], forbid=[("PP", 0, 5)], brackets=[SPAN[1:]])
    ),
    "Lattices": lambda parser: parsed(parser, Lattice((at, at + 1, word) for at, word in enumerate(WORDS))),
    "`chart.kbest`": lambda parser: next(parser.chart(WORDS).kbest()),
    "`chart.marginal`, `mbr`": lambda parser: (
        parser.chart(WORDS).marginal(*SPAN),
        parser.chart(WORDS).mbr(),
    ),
    "`chart.tag_posteriors`": lambda parser: parser.chart(WORDS).tag_posteriors(),
    "`chart.logprob`, `logprobs`": lambda parser: (parser.chart(WORDS).logprob, parser.logprobs([WORDS])),
    "`chart.count`": lambda parser: parser.chart(WORDS).count(),
    "`chart.sample`": lambda parser: parser.chart(WORDS).sample(),
    "`chart.entropy`": lambda parser: parser.chart(WORDS).entropy(),
    "`chart.expected_counts`": lambda parser: parser.chart(WORDS).expected_counts(),
    "`score --trees`": lambda parser: parser.model.tree_logprob(TREE),
    "`surprisal`": lambda parser: parser.surprisal(WORDS),
    **{
        f"Search `{name}`": lambda parser, name=name: parsed(fastpcfg.Parser(parser.model, name), WORDS)
        for name in GrammarModel.searches
    },
}


def supported(kind):
    if kind == "grammar":
        parser = fastpcfg.Parser(plain_grammar())
    else:
        options = {name: value for name, value in QUICKLY.items() if name in options_of(kind)}
        parser = fastpcfg.Parser(fastpcfg.train(TREES, kind, **options))
    answers = {}
    for name, call in CALLS.items():
        try:
            call(parser)
            answers[name] = "yes"
        except UnsupportedError:
            answers[name] = "no"
    return answers


def plain_grammar():
    return fastpcfg.train(TREES, "plain").grammar


@pytest.mark.parametrize("kind", ["grammar", *KINDS])
def test_the_table_says_what_the_kind_supports(kind):
    page = (Path(__file__).parents[1] / "docs" / "models.md").read_text("utf-8")
    lines = page[page.index("| Call |") :].split("\n\n")[0].splitlines()
    header, _, *rows = (line.strip("| ").split(" | ") for line in lines)
    column = [name.strip("`") for name in header].index(kind)
    assert {row[0]: row[column] for row in rows} == supported(kind)
