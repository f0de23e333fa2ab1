"""No word vanishes, nothing else becomes one, and what is dropped is reported."""

import gzip
from random import Random

import pytest

import fastpcfg
from fastpcfg import FastpcfgError, Tree
from fastpcfg.reranking.training import train_reranked
from fastpcfg.trees import brackets
from fastpcfg.trees.brackets import read_trees
from fastpcfg.trees.cleaning import clean, read_treebank, words_only
from fastpcfg.trees.formats import FORMATS

GOOD = "(ROOT (S (A a) (B b)))"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t").write_text(text, "utf-8")
        errors = []
        trees = read_treebank(tmp_path / "t", on_error=errors.append, **options)
        return list(map(str, trees)), [str(error).removeprefix(f"{tmp_path / 't'}, ") for error in errors]

    return read


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        (
            "( (METADATA (AUTHOR A_Q:FEMALE)) (IP-MAT (PRO I) (VBP thank)) (ID Q,1))",
            "(IP (PRO I) (VBP thank))",
        ),
        ("( (META (AUTHOR A_Q)) (IP-MAT (PRO I) (VBP thank)) (ID Q,1))", "(IP (PRO I) (VBP thank))"),
        ("( (META (ID-CORPUS 1) (COMMENT )) (S0 (ao Nú (lemma nú)) (grm .)))", "(S0 (ao Nú) (grm .))"),
        ("( (META (NPR Ann)) (. .) (ID Q,1))", "(META (NPR Ann)) (. .)"),
        ("( (IP (META (N 犬)) (VB 寝る)) (ID 1))", "(IP (META (N 犬)) (VB 寝る))"),
        (
            "( (IP-MAT (PP (N 猫) (P が)) (NP-SBJ *が*) (VB 寝る)) (ID 1))",
            "(IP (PP (N 猫) (P が)) (VB 寝る))",
        ),
        ("(TOP (IP (NP *speaker+hearer*) (NP;*OB1* (N 猫)) (P *を*)) (ID 1))", "(IP (NP (N 猫)))"),
        ("(IP-MAT (NP-SBJ *pro*) (VB 寝る) (UH *sigh*))", "(IP (VB 寝る) (UH *sigh*))"),
        ("( (NP (C 0) (NUM 0) (SYM *) (CONJ *)) (ID 1))", "(NP (NUM 0) (SYM *))"),
        (
            "(STA+fcl (SUBJ+prop Ana) (,) (P+v-fin vai) (.))",
            "(STA+fcl (SUBJ+prop Ana) (, ,) (P+v-fin vai) (. .))",
        ),
        ("(S (da0ms0 El el) (ncms000 gato gato))", "(S (da0ms0 El) (ncms000 gato))"),
        ("(S (sn.e-SUJ *0*) (vmip3p0 Comen comer) (Fp . .))", "(S (vmip3p0 Comen) (Fp .))"),
        ("(S (da0fs0 La el) (vsip3s0 es ser))", "(S (da0fs0 La) (vsip3s0 es))"),
        ("(S (no Hundur (lemma hundur) (exp_seg hund-ur)))", "(S (no Hundur))"),
        ("(person Anna Lind (lemma Anna Lind))", "(person Anna) (person Lind)"),
        (r"(S (P \() (N tea) (P \)))", "(S (P -LRB-) (N tea) (P -RRB-))"),
        (r"(S (SYM \) (N tea))", r"(S (SYM \) (N tea))"),
        ("<DOC>\n<DATE> 1996 (x) </DATE>\n<S ID=1>\n( (IP (VV 走)) )\n</S>\n</DOC>", "(IP (VV 走))"),
    ],
)
def test_conventions(read, raw, cleaned):
    assert read(f"{raw}\n{raw}") == ([f"(ROOT {cleaned})"] * 2, [])
    assert str(clean(Tree.from_string(raw))) == str(clean(Tree.from_string(f"(ROOT {cleaned})")))


@pytest.mark.parametrize(
    ("raw", "kept", "message"),
    [
        ("(NP (N stop) (HYPH ) (N go))", ["(ROOT (NP (N stop) (N go)))"], "a node without a word, (HYPH)"),
        ("(1 ( ( cats)) ( ( purr)))", [], "this tree has no words, only labels such as (cats)"),
        ("(S (NP the cat) (VP sat down))", [], "the word 'the' under NP has no tag of its own"),
        ("7\t(S (A a))", [], r"a tree must start its line: '7\t(S (A a))'"),
    ],
)
def test_what_is_dropped_is_reported(read, raw, kept, message):
    assert read(f"{GOOD}\n{raw}") == ([GOOD, *kept], [f"line 2: {message}"])


def test_json_may_follow_a_title(read):
    text = f"My trees\n\n{FORMATS['json'](Tree.from_string(GOOD))}"
    assert read(text) == ([GOOD], ["line 1: text outside any tree: 'My trees'"])


def test_escaped_and_plain_backslashes_may_share_a_file(tmp_path, monkeypatch):
    random, lines, expected = Random(0), [], []
    for _ in range(200):
        words = random.choices(random.choice([["(", ")", ":)", "f(x)", "a"], ["\\", "a\\", "a"]]), k=3)
        spelled = [word.replace("(", r"\(").replace(")", r"\)") for word in words]
        lines.append("(S " + random.choice([" ", "\n  "]).join(f"(X {word})" for word in spelled) + ")")
        expected.append(words)
    (tmp_path / "t").write_text("\n".join(lines))
    monkeypatch.setattr(brackets, "BLOCK_CHARACTERS", 7)
    assert [tree.leaves() for tree in read_trees(tmp_path / "t", on_error=pytest.fail)] == expected


def test_keep_functions(read):
    raw = "( (S-TPC=2 (NP-SBJ-1 (-NONE- *)) (NP-SBJ-1 (PRP I)) (VP (VBD-3 ran) (RB-TMP now))))"
    assert read(raw, keep_functions=True)[0] == [
        "(ROOT (S-TPC (NP-SBJ (PRP I)) (VP (VBD ran) (RB-TMP now))))"
    ]


@pytest.mark.parametrize("reader", [read_trees, read_treebank])
def test_every_file_of_a_folder_is_read_or_reported(tmp_path, reader):
    for name in "a.mrg", "b.txt", "README.txt":
        (tmp_path / name).write_text(GOOD)
    (tmp_path / "c.jsonl").write_text(FORMATS["json"](Tree.from_string(GOOD)))
    (tmp_path / "d.tok").write_text("a b")
    errors = []
    assert list(map(str, reader(tmp_path, on_error=errors.append))) == [GOOD] * 3
    assert list(map(str, errors)) == [f"{tmp_path / 'd.tok'}, line 1: this file does not start with trees"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (
            b'<?xml version="1.0"?>\n<corpus id="\xe4">\n<body><s id="1"><graph root="0"><terminals>',
            "TIGER XML",
        ),
        (b'<?xml version="1.0"?>\n<alpino_ds version="1.3">\n<node cat="top">', "Alpino XML"),
        (gzip.compress(b"\xac\xed\x00\x05sr\x00\x22", mtime=0), "Berkeley"),
        (b"ROOT_0 -> S_0 1.0\n", "Berkeley"),
        (b"% start S\nS -> NP[NUM=?n] VP[NUM=?n]\n", "feature grammar"),
        (b"S -> NP VP [1.0]\n", "a grammar"),
        (b"#BOS 1\nHund\tNN\n", "NEGRA"),
        (b"# text = Hi\n1\tHi\t_\t_\tUH\t_\t0\troot\t_\t_\n", "CoNLL"),
        (gzip.compress(GOOD.encode(), mtime=0), "gzipped"),
    ],
)
def test_other_formats_are_named(tmp_path, content, name):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(FastpcfgError, match=name):
        read_treebank(tmp_path / "t")


@pytest.mark.parametrize("train", [fastpcfg.train, lambda trees, kind: train_reranked(trees, kind, folds=2)])
def test_training_removes_empty_elements(train):
    raw = "(ROOT (S (NP (DT the) (NN cat)) (VP (VBD tried) (S (NP (-NONE- *)) (VP (TO to) (VP (VB go)))))))"
    trees = [Tree.from_string(raw)] * 4 + [Tree.from_string("(ROOT (-NONE- *))")]
    parser = fastpcfg.Parser(train(trees, "plain"))
    assert parser.parse(["the", "cat", "tried", "to", "go"]).tree == clean(trees[0])
    assert "-NONE-" not in str(parser.parse(["the", "cat", "tried", "hard", "to", "go"]).tree)


def test_training_leaves_clean_trees_alone():
    trees = [
        Tree.from_string("(S (NP-SBJ-1 (CD 0) (SYM *) (NN e-mail)) (META (UH *sigh*)) (ID 7))"),
        Tree(("S", 1), [Tree(2, [3]), Tree("X", [("a", "b")])]),
    ]
    assert all(found is tree for found, tree in zip(words_only(trees), trees, strict=True))


def test_latex_forms_no_ligatures():
    assert FORMATS["latex"](Tree("``", ["---", "!`", "''", ",,"])) == (
        r"\begin{forest} [{\textasciigrave{}\textasciigrave{}} [{-{}-{}-}] [{!\textasciigrave{}}]"
        r" [{\textquotesingle{}\textquotesingle{}}] [{,{},}]] \end{forest}"
    )
