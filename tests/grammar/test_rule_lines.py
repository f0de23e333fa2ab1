import gzip
import tarfile

import pytest

from fastpcfg import Grammar
from fastpcfg.errors import GrammarError

TOY = Grammar.from_string("S -> NP VP [.8] | VP [.2]\nNP -> 'cats' [1]\nVP -> 'purr' [1]")
RULES = [(0.8, "S", "NP VP"), (0.2, "S", "VP"), (1.0, "NP", "cats"), (1.0, "VP", "purr")]
LAYOUTS = [
    "{lhs} {rhs} {p}",
    "{lhs}\t{rhs}\t{count}",
    "{lhs} -> {rhs} {p}",
    "{lhs} -> {rhs} {count}",
    "{lhs}->{rhs} {p}",
    "{lhs} → {rhs} ({p})",
    "{lhs} -> {rhs} ; {p}",
    "{lhs} -> {rhs} : {p}",
    "{lhs} --> {rhs} [{p}]",
    "{lhs} ::= {rhs} {p}",
    "{p} {lhs} -> {rhs}",
    "[{p}] {lhs} -> {rhs}",
    "{p} {lhs}->{rhs}",
    "{p} 1 {lhs} --> {rhs}",
    "0 {p} {lhs} --> {rhs}",
    "{count}\t{lhs}\t{rhs}",
]
HABITS = {
    "plain": lambda lines: "\n".join(lines),
    "comments": lambda lines: "# a -> b 0.5\n" + "".join(f"{line} # it's usual, 1 in 2\n" for line in lines),
    "no-break": lambda lines: "\n".join(lines).replace(" ", "\u00a0"),
    "joined": lambda lines: "".join(f"\ufeff{line}\r\n" for line in lines),
    "joined without line ends": lambda lines: "".join(f"\ufeff{line}" for line in lines),
    "start line": lambda lines: "\n".join(["S", *lines[::-1]]),
    "headings": lambda lines: "\n".join(["Grammar", "start: S", *lines[:2], "Lexicon", *lines[2:]]),
}


def load(folder, name, text, lexicon=None, **options):
    (folder / name).write_bytes(text.encode())
    if lexicon:
        (folder / name).with_suffix(".lex").write_bytes(lexicon.encode())
    return Grammar.load(folder / name, **options)


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_grammar(layout, habit, tmp_path):
    lines = [layout.format(p=p, count=round(10 * p), lhs=lhs, rhs=rhs) for p, lhs, rhs in RULES]
    assert load(tmp_path, "toy.txt", HABITS[habit](lines)) == TOY


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("S -> a 0.4 | the b 0.6", "S -> 'a' [.4] | 'the' 'b' [.6]"),
        ("S -> 'a b' 0.4 | \"it's\" X 0.6", "S -> 'a b' [.4] | \"it's\" X [.6]"),
        ("start_variable S\nA -> 'a' [1]\nS -> A [.5] | 'b' [.5]", "S -> A [.5] | 'b' [.5]\nA -> 'a' [1]"),
        ("S ; 1.0\nA -> ; ; 1.0\nS -> A 7 ; 1.0", "S -> A '7' [1]\nA -> ';' [1]"),
        ("S -> 's # 1.0\n# -> # 1.0", "S -> \"'s\" {'#'} [1]\n{'#'} -> '#' [1]"),
        ("A a 1.0\nS A 3.5 1.0", "S -> A '3.5' [1]\nA -> 'a' [1]"),
        ("S --> a | b S", "S -> 'a' [.5] | 'b' S [.5]"),
        ("S --> 0 S 1\nS --> 1", "S -> '0' S '1' [.5] | '1' [.5]"),
        ("0.9 1 S --> a\n0.1 1 S --> b", "S -> 'a' [.9] | 'b' [.1]"),
        ("1 S --> S # S # note\n1 # --> #", "S -> S {'#'} S [1]\n{'#'} -> '#' [1]"),
        ("1 S --> 10\u00a0000\n1 S --> 'n'", "S -> '10\u00a0000' [.5] | \"'n'\" [.5]"),
        ("0\t1.0\tS --> a # b\n", "S -> 'a' '#' 'b' [1]"),
        ("S -> a # 0.4\nS -> 7 # 0.6", "S -> 'a' [.4] | '7' [.6]"),
        ("S\nS -> a # 1", "S -> 'a' [1]"),
        ("1 -0.1 S --> a", "S -> 'a' [1]"),
        ("S -> N' [1]\nN' -> 'a' [1]", "S -> {\"N'\"} [1]\n{\"N'\"} -> 'a' [1]"),
        ("%weighted\nS -> a 2.5", "%weighted\nS -> 'a' [2.5]"),
    ],
)
def test_what_a_person_means(text, meaning):
    assert Grammar.from_string(text) == Grammar.from_string(meaning)


@pytest.mark.parametrize("root", ["ROOT", "TOP", "S1", "VROOT"])
@pytest.mark.parametrize("rules", ["NP\tN\tN\t01\t2\n{}\tNP\t0\t2\n", "2\tNP\tN\tN\n2\t{}\tNP\n"])
def test_the_root_of_sorted_rules(rules, root, tmp_path):
    assert load(tmp_path, "a.rules", rules.format(root), "a\tN 1\n").start == root
    assert Grammar.load(tmp_path / "a.rules", start="NP").start == "NP"
    with pytest.raises(GrammarError, match="np has no rules"):
        Grammar.load(tmp_path / "a.rules", start="np")


@pytest.mark.parametrize("rules", ["# note\n1 S N\u00a0# N # usual\n", "1\tS\tN\t#\tN\n"])
def test_comments_beside_the_tag_for_pounds(rules, tmp_path):
    grammar = load(tmp_path, "a.rules", rules, "# note\n#\t# 1\n\ufeffa\tN\u00a01 # usual\n")
    assert grammar == Grammar.from_string("S -> N {'#'} N [1]\nN -> 'a' [1]\n{'#'} -> '#' [1]")


@pytest.mark.parametrize("format", ["bitpar", "discodop"])
def test_penn_tags_are_saved_as_they_are(format, tmp_path):
    grammar = Grammar.from_string("S -> {'#'} [1]\n{'#'} -> {'%'} [1]\n{'%'} -> A [1]\nA -> '#' [1]")
    grammar.save(tmp_path / "a.rules", format)
    assert Grammar.load(tmp_path / "a.rules") == grammar


def test_johnsons_weight_is_saved_alone(tmp_path):
    TOY.save(tmp_path / "a.lt")
    assert (tmp_path / "a.lt").read_text().startswith("0.8\tS --> NP VP\n")
    with pytest.raises(GrammarError, match="would be read as another"):
        Grammar.from_string("S -> 'a' '#' 'b' [1]").save(tmp_path / "a.lt")


def test_a_berkeley_model_is_named(tmp_path):
    (tmp_path / "eng.gr").write_bytes(gzip.compress(b"\xac\xed\x00\x05sr\x00\x22edu.berkeley", mtime=0))
    with pytest.raises(GrammarError, match="Berkeley"):
        Grammar.load(tmp_path / "eng.gr")


def test_released_grammars_agree(data, tmp_path):
    with tarfile.open(data / "released/a528dcf.tar.xz") as archive:
        for member in archive:
            if "kitchen" in member.name:
                (tmp_path / member.name.split("/")[-1]).write_bytes(archive.extractfile(member).read())
    johnson, bitpar = Grammar.load(tmp_path / "kitchen.lt"), Grammar.load(tmp_path / "kitchen.rules")
    assert johnson == bitpar
    assert (johnson.start, johnson.rules[1].weight) == ("S", 0.2)
