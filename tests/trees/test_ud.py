"""Expected analyses follow the UD v2 guidelines, and the English treebanks' use of subtypes."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastpcfg.errors import TreeError
from fastpcfg.trees.tree import Tree
from fastpcfg.trees.ud import to_ud, universal_dependencies

# A tree, then each word's relation and its head's number.
CASES = """
(S (NP (PRP She)) (VP (VBD gave) (NP (PRP him)) (NP (DT a) (NN book)) (NP (NN yesterday))) (. .))
    nsubj 2, root, iobj 2, det 5, obj 2, obl:unmarked 2, punct 2
(S (NP (DT The) (NN car)) (VP (VBZ is) (VP (VBG being) (VP (VBN fixed) (PP (IN by) (NP (NNP Sam)))))))
    det 2, nsubj:pass 5, aux 5, aux:pass 5, root, case 7, obl:agent 5
(S (NP (PDT All) (DT the) (NNS boys)) (VP (VBP are) (RB not) (PP (IN from) (NP (NNP Ohio)))))
    det:predet 3, det 3, nsubj 7, cop 7, advmod 7, case 7, root
(S (NP (EX There)) (VP (VBZ is) (NP (DT a) (NN ghost))))
    expl 2, root, det 4, nsubj 2
(S (NP (PRP It)) (VP (VBZ is) (ADJP (JJ hard)) (S (VP (TO to) (VP (VB say))))))
    expl 3, cop 3, root, mark 5, csubj 3
(S (NP (NN Trouble)) (VP (VBZ is) (SBAR (IN that) (S (NP (NN nobody)) (VP (VBZ cares))))))
    nsubj:outer 5, cop 5, mark 5, nsubj 5, root
(S (NP (PRP I)) (VP (VBD saw) (S (NP (PRP him)) (VP (VBG running)))))
    nsubj 2, root, obj 2, xcomp 2
(S (SBAR (IN If) (S (NP (PRP you)) (VP (VBP go)))) (, ,) (VP (VB shut) (PRT (RP down))))
    mark 3, nsubj 3, advcl 5, punct 3, root, compound:prt 5
(S (NP (PRP I)) (VP (VBP know) (SBAR (WHNP (WP who)) (S (VP (VBD left))))))
    nsubj 2, root, nsubj 4, ccomp 2
(SBARQ (WHNP (WP What)) (SQ (VBD did) (NP (PRP you)) (VP (VB talk) (PP (IN about)))) (. ?))
    obl 4, aux 4, nsubj 4, root, case 1, punct 4
(SBARQ (WHADVP (WRB Where)) (SQ (VBZ is) (NP (PRP it))) (. ?))
    root, cop 1, nsubj 1, punct 1
(SQ (VBZ Is) (NP (PRP she)) (ADJP (JJ happy)))
    cop 3, nsubj 3, root
(NP (NP (NNS cars)) (SBAR (WHNP (WDT that)) (S (NP (PRP I)) (VP (VBD sold)))))
    root, obj 4, nsubj 4, acl:relcl 1
(NP (NP (NP (NNP Sam) (POS 's)) (NN idea)) (PP (IN of) (S (VP (VBG moving)))))
    nmod:poss 3, case 1, root, mark 5, acl 3
(NP (JJ red) (NNS apples) (, ,) (NNS pears) (CC and) (JJ ripe) (NNS plums))
    amod 2, root, punct 4, conj 2, cc 7, amod 7, conj 2
(NP (DT a) (JJ red) (CC and) (JJ white) (NN flag))
    det 5, amod 5, cc 4, conj 2, root
(NP (NP (NNS cats)) (CONJP (RB as) (RB well) (IN as)) (NP (NNS dogs)))
    root, cc 5, fixed 2, fixed 2, conj 1
(VP (VBD stayed) (PP (IN because) (IN of) (NP (NN rain))))
    root, case 4, fixed 2, obl 1
(NP (NP (NNP Dr.) (NNP Nora) (NNP Quist)) (, ,) (NP (PRP$ my) (NN aunt)))
    nmod:desc 2, root, flat 2, punct 6, nmod:poss 6, appos 2
(NP (QP ($ $) (CD 3) (CD million)))
    root, compound 3, nummod 1
""".strip().split("\n")

# One sentence as the Wall Street Journal, OntoNotes, a parser and MASC have it.
STYLES = [
    """( (S (`` ``) (S-TPC-2 (NP-SBJ-1 (NP (NN Oil)) (PRN (-LRB- -LRB-) (NP (NN crude)) (-RRB- -RRB-)))
    (VP (VBZ 's) (VP (VBN sold) (NP (-NONE- *-1)) (PP-DIR (TO to) (NP (NNP Peru))) (NP-TMP (NN today)))))
    (, ,) ('' '') (NP-SBJ (PRP he)) (VP (VBD said) (SBAR (-NONE- 0) (S (-NONE- *T*-2)))) (. .)))""",
    """(TOP (S (`` ") (S-TPC-2 (NP-SBJ-1 (NP (NN Oil)) (-LRB- -LRB-) (NP (NN crude)) (-RRB- -RRB-))
    (VP (VBZ 's) (VP (VBN sold) (NP-1 (-NONE- *)) (PP (IN to) (NP (NNP Peru))) (NP-TMP (NN today)))))
    (, ,) ('' ") (NP-SBJ (PRP he)) (VP (VBD said) (S-2 (-NONE- *T*))) (. .)))""",
    """(ROOT (S (`` “) (S (NP (NP (NN Oil)) (-LRB- -LRB-) (NP (NN crude)) (-RRB- -RRB-))
    (VP (VBZ ’s) (VP (VBN sold) (PP (IN to) (NP (NNP Peru))) (NP (NN today)))))
    (, ,) ('' ”) (NP (PRP he)) (VP (VBD said)) (. .)))""",
    """(ROOT (S (" ") (S (NP (NP (NN Oil)) (-LRB- -LRB-) (NP (NN crude))) (-RRB- -RRB-)
    (VP (VBZ RSQUOs) (VP (VBN sold) (PP (IN to) (NP (NNP Peru))) (NP (NN today)))))
    (, ,) (" ") (NP (PRP he)) (VP (VBD said)) (. .)))""",
]


def analysis(text):
    words = universal_dependencies(Tree.from_string(text))
    return ", ".join(word.relation + ("" if word.head is None else f" {word.head + 1}") for word in words)


@pytest.mark.parametrize(("tree", "expected"), list(zip(CASES[::2], CASES[1::2])))
def test_constructions(tree, expected):
    assert analysis(tree) == expected.strip()


@pytest.mark.parametrize("tree", STYLES)
def test_every_style_of_treebank_gives_the_same(tree):
    assert analysis(tree) == (
        "punct 7, nsubj:pass 7, punct 4, appos 2, punct 4, aux:pass 7, ccomp 14, case 9, obl 7, "
        "obl:unmarked 7, punct 7, punct 7, nsubj 14, root, punct 14"
    )
    assert " ".join(word.upos for word in universal_dependencies(Tree.from_string(tree))) == (
        "PUNCT NOUN PUNCT NOUN PUNCT AUX VERB ADP PROPN NOUN PUNCT PUNCT PRON VERB PUNCT"
    )


def test_any_tree_gives_one_rooted_tree_on_any_thread():
    rng = random.Random(0)
    phrases = ["S", "SQ", "SBAR", "SBARQ", "NP", "NP", "VP", "VP", "PP", "ADJP", "WHNP", "QP", "CONJP", "ODD"]
    text = "NN/time NNP/May CD/3 DT/the IN/of IN/as TO/to VBZ/is VBN/said CC/and ,/, JJ/due PRP/it WP/what"
    words = [pair.split("/") for pair in [*text.split(), "-LRB-/(", "-RRB-/)", '"/"', "HYPH/-", "-NONE-/*"]]

    def tree(depth):
        if depth == 0 or rng.random() < 0.4:
            tag, word = rng.choice(words)
            return Tree(tag, [word])
        return Tree(rng.choice(phrases), [tree(depth - 1) for _ in range(rng.randint(0, 5))])

    trees = [tree(3) for _ in range(3000)]
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(universal_dependencies, trees))
    for source, result in zip(trees, results):
        assert [word.word for word in result] == [word for word, tag in source.pos() if tag != "-NONE-"]
        assert [word.relation for word in result if word.head is None] == ["root"] * bool(result)
        for word in result:
            for _ in result:
                word = word if word.head is None else result[word.head]
            assert word.relation == "root"


def test_conllu():
    tree = Tree("NP", [Tree("-LRB-", ["-LRB-"]), Tree("NN", ["cafe\u0301"]), Tree("-RRB-", [")"])])
    assert to_ud(tree, "a-1") == (
        "# sent_id = a-1\n# text = ( café )\n"
        "1\t(\t_\tPUNCT\t-LRB-\t_\t2\tpunct\t_\t_\n"
        "2\tcafé\t_\tNOUN\tNN\t_\t0\troot\t_\t_\n"
        "3\t)\t_\tPUNCT\t-RRB-\t_\t2\tpunct\t_\t_\n\n"
    )
    assert to_ud(None, 2, ["a", "b"], "too\nlong").splitlines() == [
        "# sent_id = 2",
        "# error = too long",
        "# text = a b",
        "1\ta\t_\tX\t_\t_\t0\troot\t_\t_",
        "2\tb\t_\tX\t_\t_\t1\tdep\t_\t_",
        "",
    ]
    assert to_ud(None) == to_ud(Tree.from_string("(S (-NONE- *))")) == ""


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("(IP-MAT (NP-SBJ (PRO-N Ég)) (VBDI sá) (NP-OB1 (N-A hund)) (. .))", "Penn Treebank's tags"),
        ("(S (NP I) (VP ran))", "Penn Treebank's tags"),
        ("(S (NP the (NN dog)) (VP (VBD ran)))", "no tag of its own"),
    ],
)
def test_other_trees_are_refused(tree, message):
    with pytest.raises(TreeError, match=message):
        universal_dependencies(Tree.from_string(tree))


def test_a_deep_tree():
    tree = Tree("NP", [Tree("NN", ["end"])])
    for _ in range(3000):
        tree = Tree("NP", [Tree("NP", [Tree("NN", ["x"])]), Tree("PP", [Tree("IN", ["of"]), tree])])
    assert universal_dependencies(tree)[-1][3:] == (5998, "nmod")


def test_the_commands(run, tmp_path):
    conllu = pytest.importorskip("conllu")
    (tmp_path / "g.pcfg").write_text("S -> NNS VBP [1]\nNNS -> 'dogs' [1]\nVBP -> 'bark' [1]")
    parsed = run("parse", "-m", "g.pcfg", "--tokenized", "--format", "ud", input="dogs bark\n\ncats purr\n")
    good, failed = conllu.parse(parsed.stdout)
    assert [word["upos"] for word in good] == ["NOUN", "VERB"]
    assert failed.metadata["sent_id"] == "stdin-3" and failed.metadata["error"] in parsed.stderr
    for _ in range(2):
        run("convert", "--to", "ud", "-o", "a.conllu", input="(())\n(S (-NONE- *))\n" + "\n".join(STYLES))
    text = (tmp_path / "a.conllu").read_text("utf-8")
    assert len({sentence.metadata["sent_id"] for sentence in conllu.parse(text)}) == len(STYLES)
    assert text.startswith("#") and "\n\n\n" not in text
