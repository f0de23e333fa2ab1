import math
import pickle
import random

import pytest
from brute_force import all_sentences, all_trees, best_weight, random_grammar
from examples import CATALAN, FAINT, KITCHEN
from one_kernel import KERNELS, parser_on

import fastpcfg
from fastpcfg import FastpcfgError, Grammar, Lattice, Parser, Rule, Sentence, Terminal, Tree

SENTENCE = ["cooks", "fry", "rice", "in", "pans"]
VERB_ATTACHED = "(S (NP cooks) (VP (VP (V fry) (NP rice)) (PP in (NP pans))))"
NOUN_ATTACHED = "(S (NP cooks) (VP (V fry) (NP (NP rice) (PP in (NP pans)))))"


@pytest.fixture(params=KERNELS)
def parser(request):
    return lambda text, **options: parser_on(request.param, Grammar.from_string(text, **options))


@pytest.mark.parametrize(
    ("text", "words", "tree", "weight"),
    [
        (KITCHEN, "cooks fry rice in pans", VERB_ATTACHED, 0.00288),
        ("S -> A 'b' [1]\nA -> 'a' [.6] | [.4]", "b", "(S (A) b)", 0.4),
        ("S -> 'g' S 'c' [.4] | 'a' S [.3] | 'a' [.3]", "g g a a c c", "(S g (S g (S a (S a)) c) c)", 0.0144),
        ("S -> 'a' [.4] | 'a' [.3] | A [.3]\nA -> 'a' [1]", "a", "(S a)", 0.7),
        ("S -> S | 'a'", "a", "(S a)", 1),
        ("S -> A A [.5] | 'x' [.5]\nA -> [1]", "", "(S (A) (A))", 0.5),
        (
            "%weighted\nS -> A [6] | 'a' [1]\nA -> B [.5]\nB -> S [.3333333333333333] | 'a' [1]",
            "a",
            "(S (A (B a)))",
            3,
        ),
        (
            """S -> NP VP [1]
            NP -> Adj Noun [.3] | Det Noun [.7]
            VP -> Vb NP [1]
            Adj -> 'fruit' [.2] | 'angry' [.8]
            Noun -> 'flies' [.2] | 'banana' [.4] | 'tomato' [.4]
            Vb -> 'like' [1]
            Det -> 'a' [1]""",
            "fruit flies like a banana",
            "(S (NP (Adj fruit) (Noun flies)) (VP (Vb like) (NP (Det a) (Noun banana))))",
            0.00336,
        ),
    ],
)
def test_known_trees(parser, text, words, tree, weight):
    parse = parser(text).parse(words.split())
    assert (str(parse.tree), parse.error) == (tree, None)
    assert math.exp(parse.logprob) == pytest.approx(weight, rel=1e-13)


def test_no_underflow(parser):
    sides = """S -> L [.1] | R [.9]
        L -> W L [.5] | W [.5]
        R -> W R [.5] | W [.5]
        W -> 'a' [.0001] | 'b' [.9999]"""
    parse = parser(sides).parse(["a"] * 80)
    assert parse.tree.children[0].label == "R"
    assert parse.logprob == pytest.approx(-792.384365, abs=1e-6)
    assert parser(FAINT).parse(["a"] * 100 + ["y"]).logprob == pytest.approx(-2749.979748, abs=1e-6)


def test_a_flood_of_ties_on_a_thousand_tokens():
    parse = Parser(Grammar.from_string(CATALAN)).parse(["a"] * 1000)
    assert parse.logprob == pytest.approx(-1559.443775, abs=1e-6)
    assert pickle.loads(pickle.dumps(parse)) == parse
    assert Tree.from_string(str(parse.tree)) == parse.tree


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (KITCHEN, "cooks fry", "widest constituents found are (NP cooks) (V fry)"),
        (KITCHEN, "cooks fry tofu", "no rule for the word 'tofu'"),
        (KITCHEN, "cooks fry rice in", "(S cooks fry rice) in"),
        (KITCHEN, "", "empty"),
        ("N -> 'tea' [1]\nS -> N N [1]", "tea tea", "S covers the input, but the start symbol is N"),
        ("S -> S S [1]", "a", "no rule for the word 'a'"),
        ("S -> 'a' [0] | 'b' [1]", "a", "'a'"),
    ],
)
def test_a_failure_explains_itself(parser, text, words, message):
    parse = parser(text).parse(words.split())
    assert (parse.tree, parse.logprob) == (None, -math.inf)
    assert message in parse.error
    assert not parser(text).recognize(words.split())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("S -> A [2] | 'a' [1]\nA -> S [1]", "A -> S"),
        ("S -> S E [1] | 'a' [1]\nE -> [3]", "S -> S E"),
        ("S -> 'a' E [1]\nE -> E E [2] | [1]", "E -> E E"),
    ],
)
def test_a_growing_cycle_is_named(text, named):
    with pytest.raises(FastpcfgError, match=named):
        Parser(Grammar.from_string(text, weighted=True))


def test_a_growing_cycle_that_no_tree_holds_is_harmless(parser):
    text = "S -> 'a' [2]\nB -> B [2] | 'a' [1]\nE -> E E [2] | [1]\nF -> E 'a' [1]"
    assert parser(text, weighted=True).parse(["a"]).logprob == pytest.approx(math.log(2))


@pytest.mark.parametrize("seed", range(120))
def test_random_grammars_against_brute_force(seed):
    grammar, sentences = random_grammar(seed), all_sentences(4, min_length=0)[::2]
    dense, sparse = (list(parser_on(kernel, grammar).parse_many(sentences)) for kernel in KERNELS)
    recognizer = parser_on("lanes", grammar)
    for tokens, parse, other in zip(sentences, dense, sparse):
        assert (parse.tree, parse.logprob, parse.error) == (other.tree, other.logprob, other.error)
        assert math.exp(parse.logprob) == pytest.approx(best_weight(grammar, tokens), rel=1e-9)
        assert recognizer.recognize(tokens) == (parse.tree is not None)
        if parse.tree:
            assert parse.tree.leaves() == tokens
            assert grammar.logprob(parse.tree) == pytest.approx(parse.logprob, abs=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_kernels_agree_on_long_sentences_in_any_batch(seed):
    rng, grammar = random.Random(seed), random_grammar(seed)
    sentences = [rng.choices("ab", k=length) for length in [*range(1, 45, 3), 33, 33, 70, 100]]
    expected = [parse.tree for parse in parser_on("cells", grammar).parse_many(sentences)]
    parser = parser_on("lanes", grammar)
    assert [parse.tree for parse in parser.parse_many(sentences)] == expected
    assert [parse.tree for parse in parser.parse_many(iter(sentences[::-1]), threads=2)] == expected[::-1]


@pytest.mark.parametrize("seed", range(20))
def test_random_grammars_against_nltk(seed):
    nltk = pytest.importorskip("nltk")
    grammar = random_grammar(seed, ["long", "mixed", "unary"])
    theirs, ours = nltk.ViterbiParser(nltk.PCFG.fromstring(str(grammar))), Parser(grammar)
    for tokens in all_sentences(4):
        if set(tokens) <= set(grammar.terminals):
            tree = next(theirs.parse(tokens), None)
            assert math.exp(ours.parse(tokens).logprob) == pytest.approx(tree.prob() if tree else 0)


def test_required_and_forbidden_spans(parser):
    kitchen = parser(KITCHEN)
    for spans in (
        {"require": [("NP", 2, 5)]},
        {"require": [(2, 5)]},
        {"forbid": [("VP", 1, 3)]},
        {"forbid": [(1, 3)]},
    ):
        parse = kitchen.parse(SENTENCE, **spans)
        assert (str(parse.tree), parse.tokens) == (NOUN_ATTACHED, SENTENCE)
        assert math.exp(parse.logprob) == pytest.approx(0.00144)
    assert str(kitchen.parse(Sentence(SENTENCE, brackets=[(2, 5)])).tree) == NOUN_ATTACHED
    assert "fits the given spans" in kitchen.parse(SENTENCE, require=[("PP", 2, 5)]).error
    assert "cross" in kitchen.parse(SENTENCE, require=[(1, 3), (2, 5)]).error
    assert "label" in kitchen.parse(SENTENCE, require=[("XP", 1, 3)]).error


@pytest.mark.parametrize("seed", range(60))
def test_random_spans_against_enumeration(seed):
    rng, grammar = (
        random.Random(seed),
        random_grammar(seed, ["long", "mixed", "unary", "empty"][: 3 + seed % 2]),
    )
    tokens, parser = rng.choices("ab", k=3 + (seed + 1) % 2), parser_on(KERNELS[seed // 2 % 2], grammar)
    trees = [(weight, set(tree.spans())) for weight, tree in all_trees(grammar, tokens, 1e-9)]
    pool = sorted({span for _, spans in trees for span in spans if span[1] < span[2]})
    for _ in range(8 if pool else 0):
        require = [span[rng.random() < 0.3 :] for span in rng.choices(pool, k=rng.randint(0, 3))]
        forbid = [
            span[span[2] - span[1] > 1 and rng.random() < 0.3 :]
            for span in rng.choices(pool, k=rng.randint(0, 1))
        ]
        fitting = [
            weight
            for weight, spans in trees
            if (found := spans | {span[1:] for span in spans}) >= set(require) and not found & set(forbid)
        ]
        weight = math.exp(parser.parse(tokens, require=require, forbid=forbid).logprob)
        assert weight == pytest.approx(max(fitting, default=0), abs=1e-9, rel=1e-9)


def test_words_may_be_any_integers():
    words = [0, 7, 2047, 2048, -1, -3, 2**40, 2**64 + 7]
    tags = [Rule(f"T{word}", (Terminal(word),), 1) for word in words]
    steps = [Rule("S", (tag.lhs, *rest), 1) for tag in tags for rest in ((), ("S",))]
    parser = Parser(Grammar(steps + tags, weighted=True))
    found, unknown = parser.parse_many([words * 2, [7, 8, 8]])
    assert found.tree.pos() == [(word, f"T{word}") for word in words * 2]
    assert unknown.error == "the grammar has no rule for the word 8"


def test_weighted_alternatives(parser):
    parse = parser(KITCHEN).parse(["cooks", "fry", {"rice": 0.1, "pans": 0.9, "tofu": 1}])
    assert parse.tokens == parse.tree.leaves() == ["cooks", "fry", "pans"]
    assert math.exp(parse.logprob) == pytest.approx(0.0216)


def test_given_tags(parser):
    ambiguous = parser("S -> A B [.9] | B A [.1]\nA -> 'x' [1]\nB -> 'x' [1]")
    assert str(ambiguous.parse(["x", "x"], tags=["B", None]).tree) == "(S (B x) (A x))"
    assert math.exp(ambiguous.parse(["x", "x"], tags=[{"A": 0.01, "B": 0.5}, None]).logprob) == pytest.approx(
        0.05
    )
    assert str(ambiguous.parse(["new", "x"], tags=["B", None]).tree) == "(S (B new) (A x))"
    assert "'Z'" in ambiguous.parse(["x", "x"], tags=["Z", None]).error
    assert str(parser("S -> DT NN").parse(["the", "dog"], tags=["DT", "NN"]).tree) == "(S (DT the) (NN dog))"


def test_a_batch_of_tagged_sentences_equals_each_with_weighted_tags(parser):
    ambiguous = parser("S -> A S [.5] | B S [.3] | A [.1] | B [.1]\nA -> 'x' [.6] | 'y' [.4]\nB -> 'x' [1]")
    choose = random.Random(0).choices
    given = [(choose("xy", k=n), choose(["A", "B", None], [4, 1, 3], k=n)) for n in choose(range(1, 7), k=60)]
    found = ambiguous.parse_many([Sentence(*each) for each in given])
    for parse, (words, tags) in zip(found, given, strict=True):
        alone = ambiguous.parse(words, [tag and {tag: 1.0} for tag in tags])
        assert (parse.tree, parse.logprob) == (alone.tree, alone.logprob)


def test_a_lattice_has_paths_of_different_lengths(parser):
    arcs = [(0, 1, "cooks"), (1, 2, "fry"), (2, 3, "rice"), (3, 4, "in"), (4, 9, "pans", 1.0)]
    long = parser(KITCHEN).parse(Lattice([*arcs, (2, 9, "pans", 0.01)]))
    assert (str(long.tree), long.tokens) == (VERB_ATTACHED, SENTENCE)
    lattice = Lattice([*arcs, (2, 9, "pans", 0.5)])
    assert parser(KITCHEN).parse(lattice).tokens == ["cooks", "fry", "pans"]
    assert math.exp(parser(KITCHEN).chart(lattice).logprob) == pytest.approx(0.012 + 0.00432)
    assert parser(KITCHEN).chart(lattice).count() == 3
    assert "'tofu'" in parser(KITCHEN).parse(Lattice([(0, 1, "tofu")])).error


@pytest.mark.parametrize("name", ["h0v1", "h2v1", "h2v2"])
def test_treebank_grammars_against_the_reference(data, name):
    folder = data / "grammars" / "masc"
    grammar = Grammar.load(folder / f"{name}.rules")
    sentences = [line.split() for line in (folder / "test40.sents").read_text("utf-8").splitlines()][::8]
    expected = [
        list(map(float, line.split())) for line in (folder / f"{name}.expected").read_text().splitlines()
    ][::8]
    parser = Parser(grammar)
    parses = list(parser.parse_many(sentences))
    assert [parse.logprob for parse in parses] == pytest.approx([row[0] for row in expected], abs=1e-8)
    assert all(grammar.logprob(p.tree) == pytest.approx(p.logprob, abs=1e-9) for p in parses if p.tree)
    assert parser.logprobs(sentences) == pytest.approx([row[1] for row in expected], abs=1e-8)


def test_load_takes_a_grammar_file(tmp_path):
    (tmp_path / "kitchen.pcfg").write_text(KITCHEN)
    assert str(fastpcfg.load(tmp_path / "kitchen.pcfg").parse(SENTENCE).tree) == VERB_ATTACHED
