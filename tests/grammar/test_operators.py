"""Operators and classes in the text format and in GBNF, against `re`."""

import math
import pickle
import random
import re
from collections import Counter
from itertools import islice, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastpcfg
from fastpcfg import Grammar, Parser, Rule, Terminal
from fastpcfg.errors import GrammarError
from fastpcfg.grammar import CharacterClass

WORDS = ["".join(letters) for length in range(5) for letters in product("abc", repeat=length)]
NUMBERS = """
number -> '-'? digits ('.' digits)? [0.9] | 'nan' [0.1]
digits -> [0-9]+ [1.0]
"""
LISTS = r"""
# Lists of words
root ::= "[" ( item ("," " "{0,2}
    item)* )? "]"  # perhaps empty
item ::= root |
    "\"" ([^"\\\x00-\x1F] | "\\" .)* "\""
    | [ぁ-ゟ]{2}
"""


def gbnf(text, **options):
    return Grammar.from_string(text, format="gbnf", **options)


def expression(rng, depth, operators):
    """A random one, as a grammar and as `re` write it."""
    if not depth:
        ours, theirs = rng.choice(
            [('"a"', "a"), ('"bc"', "(?:bc)"), *[(c, c) for c in ("[ab]", "[^a]", "[b-c]")]]
        )
    else:
        sides = [
            [expression(rng, rng.randrange(depth), operators) for _ in range(rng.randint(1, 2))] for _ in "ab"
        ]
        ours = "(" + " | ".join(" ".join(item[0] for item in side) for side in sides) + ")"
        theirs = "(?:" + "|".join("".join(item[1] for item in side) for side in sides) + ")"
    operator = rng.choice(operators)
    return ours + operator, theirs + operator


@pytest.mark.parametrize("seed", range(40))
def test_the_language_is_that_of_the_regular_expression(seed):
    rng = random.Random(seed)
    ours, theirs = expression(
        rng, 2, ["", "", *"*+?", *["{2}", "{0,2}", "{2,}", "{1,3}", "{0}"] * (seed % 2)]
    )
    grammar = gbnf(f"root ::= {ours}") if seed % 2 else Grammar.from_string(f"%characters\nroot -> {ours}")
    assert Grammar.from_string(str(grammar)) == grammar
    for word, parse in zip(WORDS, Parser(grammar).parse_many(map(list, WORDS))):
        assert (parse.tree is not None) == bool(re.fullmatch(theirs, word)), (ours, word)
        assert parse.tree is None or (parse.tree.label, list(parse.tree.children)) == ("root", list(word))


@pytest.mark.parametrize("times", ["*", "+", "?", "{3}", "{2,}", "{1,4}"])
def test_repetition_adds_no_ambiguity(times):
    parser = Parser(gbnf(f'root ::= "xy" ("a" | "bc"){times}'))
    for word in WORDS:
        assert parser.chart(list("xy" + word)).count() == bool(re.fullmatch(f"(a|bc){times}", word))


def test_operators_work_on_words():
    parser = Parser(
        Grammar.from_string(
            "NP -> (Det | PRP$)? Adj* N+\nDet -> 'the'\nPRP$ -> 'my'\nAdj -> 'old'\nN -> 'cat'"
        )
    )
    assert str(next(parser.parse_text("my old old cat")).tree) == "(NP (PRP$ my) (Adj old) (Adj old) (N cat))"


@pytest.mark.parametrize(
    "text, sides",
    [
        ("S -> A* S+VP\nA* -> 'a'\nS+VP -> 'b'", ("A*", "S+VP")),
        ("S -> ( A ) ?\n( -> '('\n) -> ')'\n? -> '?'", ("(", "A", ")", "?")),
        ("S -> 'ab' [01]", (Terminal("ab"),)),
        ("S -> 'a' + S+VP", (Terminal("a"), "+", "S+VP")),
        ("%hidden ::= a", (Terminal("a"),)),
        ("S ::= a* [b]\n", (Terminal("a*"), Terminal("[b]"))),
    ],
)
def test_text_without_mistakes_keeps_its_meaning(text, sides):
    grammar = Grammar.from_string(text)
    assert grammar.rules[0].rhs == sides and grammar.lexer is None


def test_a_name_with_rules_is_a_name_beside_operators():
    parser = Parser(Grammar.from_string("S -> (A* S+VP)+ A*?\nA* -> 'a'\nS+VP -> 'b'\nA -> 'c'"))
    assert str(parser.parse(list("ababa")).tree) == "(S (A* a) (S+VP b) (A* a) (S+VP b) (A* a))"


def test_a_lone_plus_after_a_word_stays_a_name():
    with pytest.warns(UserWarning, match=r"write \('word'\)\+"):
        assert Grammar.from_string("S -> 'a'+").rules[0].rhs == (Terminal("a"), "+")
    for text in "S -> ('a')+", "S -> 'a'+ 'b'?", "%characters\nS -> 'a'+":
        assert Parser(Grammar.from_string(text)).recognize(["a", "a"])


def test_choices_without_weights_are_even_in_a_pcfg_and_free_otherwise():
    text = "S -> 'a'? ('b' [0.2] | 'c' [0.8]) [d-g]* [1.0]"
    for weighted, expected in (False, 0.5 * 0.8 * (0.5 / 4) * 0.5), (True, 0.8 / 4):
        parser = Parser(Grammar.from_string(text, weighted))
        assert parser.parse(list("ace")).logprob == pytest.approx(math.log(expected))
    assert Grammar.from_string(text).inspect().tight


@pytest.mark.parametrize(
    "text, message",
    [
        ("S -> A\n  A -> ('a' | 'b'", r"line 2, column 8: this \( is not closed"),
        ("S -> 'a' \\\n  'b'*)", r"line 2, column 7: this \) closes nothing"),
        ("S -> S * S | 'a'", r"column 8: \* has no rules"),
        ("S -> S*S | 'a'", r"column 6: S\*S has no rules"),
        ("S -> Noun*", r"column 6: Noun\* has no rules"),
        ("S -> (D) 'n'\nD -> 'a'", r"column 6: .* an optional part is \(D\)\?"),
        ("S -> [D] 'n'\nD -> 'a'", r"column 6: .* an optional part is \(D\)\?"),
        ("S -> 'a' [0,5] | 'b' [0,5]", "column 10: expected a weight"),
        ("S -> 'a' [50%] | 'b' [50%]", "column 10: expected a weight"),
        ("S -> [01] [a-z]", "column 11: a number in brackets is a weight"),
        ("S -> 'a' [1 | 'b' [0]", r"column 10: this \[ is not closed"),
        ("S -> 'a' [0.5f] | 'b' [0.5f]", "column 10: expected a weight"),
        ("S -> [z-a]", "runs backwards"),
        (r"S -> [\d]", r"unknown escape \\d"),
        ("S -> ('a' [0.5] | 'b') [1]", "column 22: an alternative of this group"),
        ("%hidden B\nS -> 'a'", "B is not a name that has rules"),
    ],
)
def test_mistakes_have_a_line_and_a_column(text, message):
    with pytest.raises(GrammarError, match=message):
        Grammar.from_string(text)


@pytest.mark.parametrize(
    "text, message",
    [
        ('root ::= "a"\nx ::= ("b" y)', "line 2, column 12: y has no rules"),
        ('x ::= "a"', "start symbol root has no rules"),
        ('root = "a"', "line 1, column 1: expected a rule"),
        ('root ::= x\n  x\nx ::= "a"', "line 2, column 3: expected a name and ::="),
        ('root ::= ("a"\nx ::= "b"', r"line 1, column 10: this \( is not closed"),
        ('root ::= "a', "column 10: the quote"),
        ("root ::= 'a'", "double quotes"),
        ("root ::= <think> .*", "own tokens"),
        ("root ::= * .", "nothing before this"),
        ("root ::= .{3,2}", "is never"),
        ("root ::= .{1000}{1000}", "more than 200,000 copies"),
        (r'root ::= "\U00110000"', "past the last character"),
    ],
)
def test_mistakes_in_gbnf(text, message):
    with pytest.raises(GrammarError, match=message):
        gbnf(text)


def test_a_gbnf_file(tmp_path):
    (tmp_path / "lists.gbnf").write_bytes(LISTS.replace("\n", "\r\n").encode("utf-8-sig"))
    parser = fastpcfg.load(tmp_path / "lists.gbnf")
    (parse,) = parser.parse_text('[ねこ, [],"\\""]')
    assert str(parse.tree) == '(root [ (item ね こ) , _ (item (root [ ])) , (item " \\ " ") ])'
    assert parse.offsets[1] == (1, 2) and not parser.recognize(list("[ねこ,   []]"))
    assert "stopped at line 1, column 4, 'x', where ',' or ']' could" in next(parser.parse_text("[[]x")).error
    assert fastpcfg.load(tmp_path / "lists.gbnf", start="item").recognize(list("ねこ"))
    with pytest.raises(GrammarError, match="only read"):
        parser.model.grammar.save(tmp_path / "out.gbnf")
    with pytest.raises(GrammarError, match="cannot hold a grammar over characters"):
        parser.model.grammar.normalized().save(tmp_path / "out.lt")


def test_the_last_definition_holds_and_groups_nest_deeply():
    assert gbnf('root ::= "a"\nroot ::= ' + "(" * 5000 + '"b"' + ")" * 5000) == gbnf('root ::= "b"')


@pytest.mark.parametrize(
    "grammar", [gbnf(LISTS), Grammar.from_string(NUMBERS), gbnf('root ::= "ab"+')], ids=repr
)
def test_saving_keeps_everything(grammar, tmp_path):
    grammar.save(tmp_path / "out.pcfg")
    Parser(grammar).model.save(tmp_path / "out.model")
    copies = [fastpcfg.load(tmp_path / name).model.grammar for name in ("out.pcfg", "out.model")]
    for copy in *copies, pickle.loads(pickle.dumps(grammar)):
        assert copy == grammar and copy.reads_characters and None in copy.labels


codes = st.sampled_from([*map(ord, "01.,e-+/ S^]['\"\\#|=an\n"), 0, 0xD7FF, 0x10FFFF])


@given(
    st.lists(st.tuples(codes, st.integers(0, 2)), min_size=1, max_size=4), st.sampled_from(["ab", "", "'"])
)
@settings(max_examples=300, derandomize=True, deadline=None)
def test_any_class_is_read_back(runs, word):
    found = CharacterClass(tuple((max(code - more, 0), code) for code, more in runs))
    grammar = Grammar([Rule("S", (Terminal(word), Terminal(found if found.size > 1 else next(iter(found)))))])
    assert Grammar.from_string(str(grammar)) == grammar


def test_analysis_counts_each_character():
    grammar = Grammar.from_string("S -> [a-c] [x-y]? | 'z'")
    report = grammar.inspect()
    assert (report.partition, report.entropy_bits) == pytest.approx((10, math.log2(10)))
    language = {"z", *map("".join, product("abc", ["", "x", "y"]))}
    drawn = Counter(map("".join, grammar.sample_sentences(5000)))
    assert set(drawn) == language and 400 < min(drawn.values()) < max(drawn.values()) < 600
    short = Counter("".join(tree.leaves()) for tree in grammar.sample_trees(2000, length=1))
    assert set(short) == set("abcz") and min(short.values()) > 400
    best = list(islice(grammar.best_trees(), 20))
    assert len(best) == 3 and {str(tree) for tree, _ in best} == {"(S [a-c] [xy])", "(S [a-c])", "(S z)"}
    for other, weight in (grammar.renormalized(), 0.1), (grammar.chomsky_normal_form(), 1):
        assert Parser(other).logprobs(map(list, language)) == pytest.approx([math.log(weight)] * 10)
    assert sum(Parser(grammar).surprisal(list("ax"))) == pytest.approx(math.log2(10))
    with pytest.raises(GrammarError, match="tree_logprob"):
        grammar.logprob(fastpcfg.Tree("S", ["z"]))


def test_em_learns_the_choices_of_operators():
    learned = fastpcfg.em(
        [list("-1"), list("2"), list("3"), list("45")], Grammar.from_string(NUMBERS)
    ).grammar
    parse = next(Parser(Grammar.from_string(str(learned))).parse_text("-7"))
    assert str(parse.tree) == "(number - (digits 7))"
    assert math.exp(parse.logprob) == pytest.approx(1 / 4 * 4 / 5 / 10)


def test_a_list_ends_though_one_tree_has_endless_derivations():
    with pytest.warns(UserWarning, match="differ only in hidden symbols"):
        assert len(list(Parser(gbnf('root ::= ("a"*)*')).chart(list("aa")).kbest())) == 1


@pytest.mark.parametrize(
    "text, message",
    [
        ("S -> [0-9]{2,3}", "column 11: only GBNF has counts"),
        ("S -> [0-9] '-'{2}", "only GBNF has counts"),
        ("S -> A{2}\nA -> [0-9]", "A{2} has no rules"),
        ("S -> [0-9] .", ". has no rules"),
        ("S -> digts\ndigits -> [0-9]+", "digts has no rules"),
        ('root ::= term ("+" term)*\nterm ::= "n"', "line 1: this repeats.*format='gbnf'"),
        ("root ::= term\nterm ::= [0-9]", "line 2: this repeats"),
        ('root ::= term+\nterm ::= "n"', "line 1: this repeats"),
        ('root ::= "n"?', "line 1: this repeats"),
    ],
)
def test_another_notation_does_not_pass_for_a_symbol_without_rules(text, message):
    with pytest.raises(GrammarError, match=message.replace("{", r"\{")):
        Grammar.from_string(text)


def test_what_only_looks_like_an_operator_is_still_read():
    grammar = Grammar.from_string('S ::= S "+" S | "(" S ")" | "a)*" | "[0-9]"  # as in (S)*')
    assert grammar.terminals == ["+", "(", ")", "a)*", "[0-9]"]
    assert Grammar.from_string("S ::= S + S | ( S ) | c++ | why?").terminals == ["+", "(", ")", "c++", "why?"]
    unfinished = Grammar.from_string("S -> [0-9] {'Rest'}")
    assert Grammar.from_string(str(unfinished)) == unfinished
