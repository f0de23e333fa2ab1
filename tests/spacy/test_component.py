import pickle
import subprocess
import sys

import pytest
from examples import KITCHEN

import fastpcfg

spacy = pytest.importorskip("spacy")
adapter = pytest.importorskip("fastpcfg.spacy")
Doc, DocBin = spacy.tokens.Doc, spacy.tokens.DocBin

TEXT = "The cat (a tabby) sat on the mat. Dogs bark."


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("fastpcfg", config=config)
    return nlp


@pytest.fixture(scope="module")
def english():
    return pipeline()


@pytest.fixture
def kitchen(tmp_path):
    path = tmp_path / "kitchen.pcfg"
    path.write_text(f"ROOT -> Q [1]\nQ -> S [0.5] | S '.' E [0.5]\nE -> [1]\n{KITCHEN}")
    return pipeline(model=str(path))


def lines(doc):
    return [sentence._.parse_string for sentence in doc.sents]


def texts(spans):
    return [span.text for span in spans]


def test_trees_are_the_parsers_on_spacys_tokens(english):
    sentences = list(english(TEXT).sents)
    assert len(sentences) == 2
    for sentence in sentences:
        (expected,) = english.get_pipe("fastpcfg").parser.parse(texts(sentence)).tree.children
        assert (sentence._.tree, sentence._.parse_string) == (expected, str(expected))
        assert sentence._.parse_error is None and sentence._.parent is None
    assert "(" in sentences[0]._.tree.leaves() and "-LRB-" in sentences[0]._.parse_string


def test_benepars_attributes(kitchen):
    doc = kitchen("cooks fry pans. cooks fry rice in pans")
    first, second = doc.sents
    assert first._.parse_string == "(Q (S (NP cooks) (VP (V fry) (NP pans))) . (E))"
    assert (first._.labels, second._.labels) == (("Q",), ("Q", "S"))
    assert texts(first._.children) == ["cooks fry pans", "."]
    assert texts(second._.constituents)[1:] == [
        *("cooks", "fry rice in pans", "fry rice", "fry", "rice", "in pans", "in", "pans")
    ]
    assert doc[7:9]._.labels == ("PP",) and doc[7:9]._.parent.text == "fry rice in pans"
    assert (doc[5]._.labels, doc[5]._.parse_string, doc[5]._.parent.text) == ((), "(V fry)", "fry rice")
    assert (doc[7]._.tree, doc[7]._.parse_string, doc[7]._.parent.text) == (None, "in", "in pans")
    assert not list(doc[5:6]._.children)
    for span in doc[4:6], doc[2:5]:
        with pytest.raises(adapter.NonConstituentError):
            _ = span._.labels


def test_white_space_is_not_parsed(english):
    doc = english("\n The  cat\nsat.\n\nDogs bark. \n")
    assert lines(doc)[:2] == lines(english("The cat sat. Dogs bark."))
    first = next(doc.sents)
    assert texts(first._.children) == ["The  cat", "sat", "."]
    assert (doc[0]._.labels, doc[0]._.parent) == ((), None)
    assert lines(english(" \n")) == ["(())"] and lines(english("")) == []


def test_a_sentence_without_a_tree_says_why(kitchen):
    bad, good = kitchen("cooks fry eggs. cooks fry rice").sents
    assert "'eggs'" in bad._.parse_error and good._.parse_error is None
    assert (bad._.tree, bad._.parse_string, bad._.labels, list(bad._.constituents)) == (None, "(())", (), [])


def test_pipe_parses_many_docs_at_once(english, monkeypatch):
    many = [TEXT, "", "I ran home.", "Who is it?"] * 3
    expected = [lines(english(text)) for text in many]
    parser, sizes = english.get_pipe("fastpcfg").parser, []
    parse_many = parser.parse_many
    monkeypatch.setattr(parser, "parse_many", lambda *args: sizes.append(len(args[0])) or parse_many(*args))
    assert list(map(lines, english.pipe(many, batch_size=8))) == expected
    assert sizes == [8, 4]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_several_processes(kitchen):
    many = ["cooks fry rice", "cooks fry pans in pans", "rice"] * 2
    assert list(map(lines, kitchen.pipe(many, n_process=2, batch_size=2))) == list(
        map(lines, kitchen.pipe(many))
    )


def test_parses_follow_their_docs(english):
    doc = english(TEXT)
    content = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (unpacked,) = DocBin(store_user_data=True).from_bytes(content).get_docs(spacy.vocab.Vocab())
    for other in unpacked, Doc(doc.vocab).from_bytes(doc.to_bytes()), doc.copy():
        assert lines(other) == lines(doc)
    assert lines(Doc.from_docs([doc, doc])) == lines(doc) * 2
    assert lines(list(doc.sents)[1].as_doc(copy_user_data=True)) == lines(doc)[1:]


def test_a_missing_or_stale_parse_is_an_error(english):
    (stripped,) = DocBin(docs=[english(TEXT)]).get_docs(english.vocab)
    merged = english(TEXT)
    with merged.retokenize() as retokenizer:
        retokenizer.merge(merged[0:2])
    for doc in stripped, merged:
        with pytest.raises(fastpcfg.FastpcfgError, match="no parse"):
            lines(doc)
    with pytest.raises(ValueError, match="sentencizer"):
        english(TEXT, disable=["sentencizer"])


def test_a_saved_pipeline_holds_its_model(kitchen, tmp_path):
    expected = lines(kitchen("cooks fry rice"))
    kitchen.to_disk(tmp_path / "saved")
    (tmp_path / "kitchen.pcfg").unlink()
    rebuilt = type(kitchen).from_config(kitchen.config).from_bytes(kitchen.to_bytes())
    for other in rebuilt, pickle.loads(pickle.dumps(kitchen)):
        assert lines(other("cooks fry rice")) == expected
    # A new process finds the component by its entry point, which alone claims no attribute.
    script = """if True:
        import spacy
        spacy.blank("en")
        assert not spacy.tokens.Span.has_extension("labels")
        print(spacy.load("saved")("cooks fry rice")[:]._.parse_string)
    """
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines() == expected


@pytest.mark.parametrize("set_first", [False, True])
def test_the_error_handler_gets_only_the_doc_at_fault(set_first):
    nlp, calls = spacy.blank("en"), []
    steps = [
        lambda: nlp.add_pipe("fastpcfg", name="trees"),
        lambda: nlp.set_error_handler(lambda name, component, docs, error: calls.append((name, docs))),
    ]
    for step in steps[:: -1 if set_first else 1]:
        step()
    words = ["Dogs", "bark"]
    docs = [Doc(nlp.vocab, words, sent_starts=starts) for starts in ([True, False], None, [True, False])]
    assert list(nlp.pipe(docs)) == [docs[0], docs[2]]
    assert calls == [("trees", [docs[1]])]
    assert docs[2][:]._.tree.leaves() == words


def test_brackets_are_spelled_as_by_benepar(english):
    doc = english("See [ this ] and { that } .")
    spelled = "See -LSB- this -RSB- and -LCB- that -RCB- ."
    assert (
        " ".join(word.split()[-1].rstrip(")") for word in doc[:]._.parse_string.split("(") if ")" in word)
        == spelled
    )
    assert doc[1]._.parse_string.endswith(" -LSB-)")
    assert doc[:]._.tree.leaves() == texts(doc)


def test_a_merge_and_a_split_leave_no_stale_tree(english):
    doc = english("New York has bookshops.")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[0:2])
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[2], ["book", "shops"], heads=[(doc[2], 1), doc[1]])
    with pytest.raises(fastpcfg.FastpcfgError, match="no parse"):
        _ = doc[:]._.parse_string


def test_universal_dependencies_fill_spacys_own_attributes(english):
    text = " The cat  sat on the mat.\n\nDogs bark."
    plain, doc = english(text), pipeline(ud=True)(text)
    assert not plain.has_annotation("DEP") and not plain.has_annotation("TAG")
    assert [(token.text, token.tag_, token.pos_, token.dep_, token.head.text) for token in doc][:6] == [
        (" ", "_SP", "SPACE", "dep", "The"),
        ("The", "DT", "DET", "det", "cat"),
        ("cat", "NN", "NOUN", "nsubj", "sat"),
        (" ", "_SP", "SPACE", "dep", "cat"),
        ("sat", "VBD", "VERB", "ROOT", "sat"),
        ("on", "IN", "ADP", "case", "mat"),
    ]
    assert texts(doc.sents) == texts(plain.sents)
    assert lines(doc) == lines(plain)


def test_universal_dependencies_keep_a_sentence_that_has_no_tree(tmp_path):
    (tmp_path / "g.pcfg").write_text("S -> NNS VBP [1]\nNNS -> 'dogs' [1]\nVBP -> 'bark' [1]")
    nlp = pipeline(model=str(tmp_path / "g.pcfg"), ud=True)
    doc, empty, blank = nlp.pipe(["cats purr . dogs bark", "", " \n"])
    assert [token.pos_ for token in doc] == ["", "", "", "NOUN", "VERB"]
    assert [bool(sentence._.parse_error) for sentence in doc.sents] == [True, False]
    assert (len(empty), blank[0].dep_) == (0, "ROOT")
