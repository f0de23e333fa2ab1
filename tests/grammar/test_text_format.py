import pytest
from brute_force import random_grammar
from examples import KITCHEN

from fastpcfg import Grammar
from fastpcfg.errors import GrammarError
from fastpcfg.grammar.rules import Rule, Terminal

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies


@pytest.mark.parametrize(
    "text",
    [
        KITCHEN,
        "S ->'a'[1]",
        "S -> A[0]|B [1]|'|' [0]|[0]",
        "S -> 'a''b' [.5] | '' [.25] | [.25]",
        "S -> [.1] A [1.] B",
        "S -> 'a\\' \"it's\" '#' [0.995]",
        "# note \\\nS -> A \\\n  B [.5] \\\n | A->B [.5]\n",
        "A -> 'a' [1]\n%start A\n% start NP^<S>\r\nNP^<S> -> A/B 名詞 1 [1]",
        "S -> 'a' [１]",
        "S -> 'New  York' | NP VP | ",
    ],
)
def test_it_means_what_it_means_to_nltk(text):
    nltk = pytest.importorskip("nltk")
    theirs = (nltk.PCFG if "[" in text else nltk.CFG).fromstring(text)
    rules = [
        Rule(
            rule.lhs().symbol(),
            tuple(Terminal(item) if isinstance(item, str) else item.symbol() for item in rule.rhs()),
            rule.prob() if "[" in text else None,
        )
        for rule in theirs.productions()
    ]
    assert Grammar.from_string(text) == Grammar(rules, theirs.start().symbol())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffS -> A 'b' [0.25] | 'c' [0.75]",
        "S->A 'b' [2.5e-1]|'c' [3/4]",
        "S-> A 'b' [ 0.25 ]  # a comment \\\n\n  | 'c' [0.75] # it's 'open",
        "S\t→\tA 'b' [.25] \\\n# between\n | 'c' [.75] \\",
        "S -> A 'b' [.25]\rS -> 'c' [.75]\r",
    ],
)
def test_other_ways_to_type_it(text):
    assert Grammar.from_string(text) == Grammar.from_string("S -> A 'b' [.25] | 'c' [.75]")


def test_treebank_labels_need_no_quoting():
    grammar = Grammar.from_string("NP|<A-B> -> PRP$ , -LRB- S+VP S\\NP @NP NP|<A-B> [1e-05] | [.99999]")
    assert grammar.rules[0].rhs == ("PRP$", ",", "-LRB-", "S+VP", "S\\NP", "@NP", "NP|<A-B>")
    assert len(Grammar.from_string("<s> -> <a>|<b>").rules) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> 'a' [.33] | 'b' [.33] | 'c' [.33]", r"S sum to 0\.99.*weighted.*normalized"),
        ("S -> A [1]\nA -> 'a' | 'b' [1]", r"line 2, column 6: .*no \[probability\]"),
        ("S -> 'a' [1] |", r"line 1, column 15: .*no \[probability\]"),
        ("My grammar\nS -> 'a'", "line 1: expected a rule"),
        ("S -> 'a", "not closed"),
        ("S -> 'a' [0,5]", "expected a weight"),
        ("S -> 'a' [nan]", "finite"),
        ("S -> 'a' [-1]", "at least 0"),
        ("S -> 'a' [1e-400]", "too small"),
        ("S -> 'a' [1", r"unexpected \["),
        ("S -> 'a' 0.5 [1]", r"0\.5 has no rules"),
        ("S -> ‘a’", "straight quotes"),
        ("S -> S S [0.5]\0 | 'a' [0.5]", "invisible"),
        ("S -> (Det) N", "has no rules"),
        ("S -> A B A -> 'a'", "-> has no rules"),
        ("'S' -> 'a'", "left side"),
        ("%begin S", "directives"),
        ("%start", "directives"),
        ("S -> {[1]}", "braces"),
        ("S -> {" + "(" * 5000 + "}", "braces"),
        ("# nothing", "no rules"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(GrammarError, match=message):
        Grammar.from_string(text)


def test_weights_may_be_plain():
    text = "S -> S S [2] | 'a' [5]"
    assert Grammar.from_string("%weighted\n" + text) == Grammar.from_string(text, weighted=True)


@pytest.mark.parametrize("seed", range(20))
def test_random_grammars_are_saved_bit_for_bit(seed, tmp_path):
    grammar = random_grammar(seed)
    grammar.save(tmp_path / "out.pcfg")
    loaded = Grammar.load(tmp_path / "out.pcfg")
    assert (loaded.rules, loaded.start, loaded.weighted) == (grammar.rules, grammar.start, grammar.weighted)


AWKWARD = [
    "5'9\"",
    "''",
    "#",
    "->",
    "-->",
    "→",
    "%start",
    "a\\",
    "",
    "{",
    "x y",
    "0.5",
    "a|<b",
    "|",
    "\ud800",
]
names = st.sampled_from(AWKWARD) | st.text("ab'\"|<>[]{}#%\\-, \n\r\u00a0\u2028\ufeff", max_size=4)
labels = names | st.integers() | st.tuples(names, st.none())
sides = st.lists(labels | labels.map(Terminal), max_size=3).map(tuple)


@hypothesis.settings(max_examples=200, derandomize=True, database=None, deadline=None)
@hypothesis.given(
    st.lists(st.builds(Rule, labels, sides, st.floats(0, 1e300)), min_size=1, max_size=3), labels
)
def test_any_label_is_saved(rules, start):
    grammar = Grammar(rules, start, weighted=True)
    assert Grammar.from_string(str(grammar).encode().decode()) == grammar


def test_a_label_that_has_no_spelling_is_refused_and_the_old_file_kept(tmp_path):
    path = tmp_path / "out.pcfg"
    path.write_text("old")
    with pytest.raises(GrammarError, match="<object"):
        Grammar([Rule(object(), ())]).save(path)
    assert path.read_text() == "old"
