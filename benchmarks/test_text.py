"""Tokens and sentences against treebanks'. MASC and CRAFT are first turned back into running text."""

import gzip
import re
from contextlib import suppress
from importlib import import_module
from itertools import accumulate
from textwrap import TextWrapper

import pytest

from fastpcfg.text.sentences import split

BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}
ENDS_IN_STOP = re.compile(r"[.?!][\"”')]*$")
LEANS_LEFT = re.compile(r"[.,;:?!%)\]”]+|(?i:n['’]t|['’](s|m|d|re|ve|ll)?)")


def written(tokens):
    text, quotes, glued = "", 0, True
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""]):
        closes = LEANS_LEFT.fullmatch(token) or (token == '"' and (quotes % 2 or not after))
        hyphen = token == "-" and before.isalnum() and after.isalnum()
        text += token if glued or closes or hyphen else f" {token}"
        glued = hyphen or (token in '([$“"' and not closes)
        quotes += token == '"'
    return text


def masc_dev(data):
    text = (data / "masc" / "dev.tok").read_text(encoding="utf-8")
    text = re.sub("|".join(BRACKETS), lambda match: BRACKETS[match[0]], text)
    return [line.split() for line in text.splitlines()]


def f1(expected, found):
    return 200 * len(expected & found) / (len(expected) + len(found))


def spans(sentences):
    """Of the tokens, counting no spaces."""
    found = set()
    for number, tokens in enumerate(sentences):
        ends = list(accumulate(len(token.replace(" ", "")) for token in tokens))
        found.update((number, start, end) for start, end in zip([0, *ends], ends))
    return found


def test_tokens(data, seconds, peer_seconds, report):
    gold = masc_dev(data)
    tokenizer = pytest.importorskip("nltk").NLTKWordTokenizer()
    texts = list(map(written, gold))
    ours = [[text[t.start : t.end] for sentence in split(text) for t in sentence] for text in texts]
    theirs = [[token.replace("``", '"').replace("''", '"') for token in tokenizer.tokenize(t)] for t in texts]
    report("tokens", f1(spans(gold), spans(ours)), "F1")
    report("tokens by NLTK", f1(spans(gold), spans(theirs)), "F1")
    elapsed = seconds(lambda: list(map(split, texts)))
    report("splitting and tokenizing", len(texts) / elapsed, "sentences a second")
    report(
        "splitting and tokenizing",
        peer_seconds(lambda: list(map(tokenizer.tokenize, texts)), 3) / elapsed,
        "times NLTK's tokenizer",
    )


def our_ends(text):
    return [sentence[-1].end for sentence in split(text)]


def score_ends(paragraphs, find_ends):
    """F1 of the ends inside paragraphs. A paragraph's own end is given, and so is not counted."""
    expected, found = set(), set()
    for number, sentences in enumerate(paragraphs):
        text = " ".join(sentences)
        expected.update((number, end - 1) for end in accumulate(len(each) + 1 for each in sentences[:-1]))
        found.update((number, end) for end in find_ends(text) if end < len(text))
    return f1(expected, found)


@pytest.fixture(scope="module")
def splitters():
    """Ours, and the peers that are installed. Punkt needs NLTK's `punkt_tab` data."""
    found = {"fastpcfg": our_ends}
    with suppress(ImportError, LookupError):
        punkt = import_module("nltk").PunktTokenizer()
        found["Punkt"] = lambda text: [end for _, end in punkt.span_tokenize(text)]
    with suppress(ImportError):
        english = import_module("spacy").blank("en")
        english.add_pipe("sentencizer")
        found["spaCy's sentencizer"] = lambda text: [sentence.end_char for sentence in english(text).sents]
    return found


def ewt_paragraphs(path):
    paragraphs = []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            if line.startswith(("# newdoc", "# newpar")):
                paragraphs.append([])
            elif line.startswith("# text = "):
                paragraphs[-1].append(line.removeprefix("# text = ").strip())
    return list(filter(None, paragraphs))


def craft_sections(data):
    """The development articles as pairs of a heading and the sentences under it that end in a stop."""
    sections = []
    for path in sorted((data / "craft" / "dev").iterdir()):
        for line in path.read_text(encoding="utf-8").splitlines():
            leaves = re.findall(r"\((?!-NONE-)[^ ()]+ ([^ ()]+)\)", line)
            text = written([BRACKETS.get(leaf, leaf) for leaf in leaves])
            if line.startswith(("( (TITLE", "( (HEADING")):
                sections.append((text, []))
            elif ENDS_IN_STOP.search(text):
                sections[-1][1].append(text)
    return [(heading, sentences) for heading, sentences in sections if sentences]


CORPORA = {
    "MASC's development set": lambda data: [list(filter(ENDS_IN_STOP.search, map(written, masc_dev(data))))],
    "CRAFT's development set": lambda data: [sentences for _, sentences in craft_sections(data)],
    "EWT's development set": lambda data: ewt_paragraphs(data / "ewt" / "dev.conllu.gz"),
    "EWT's test set": lambda data: ewt_paragraphs(data / "ewt" / "test.conllu.gz"),
}


@pytest.mark.parametrize("corpus", CORPORA)
def test_sentence_ends(corpus, data, splitters, seconds, report):
    paragraphs = CORPORA[corpus](data)
    seconds(lambda: score_ends(paragraphs, our_ends), rounds=1)
    scores = {name: score_ends(paragraphs, find_ends) for name, find_ends in splitters.items()}
    for name, score in scores.items():
        report(f"sentence ends in {corpus}, by {name}", score, "F1")
    assert scores["fastpcfg"] == max(scores.values())


def test_headings_in_wrapped_text(data, seconds, report):
    """Each heading has a line of its own, with no blank line between it and its wrapped text."""
    sections = craft_sections(data)
    wrap = TextWrapper(72, break_long_words=False, break_on_hyphens=False).fill
    texts = [f"{heading}\n{wrap(' '.join(sentences))}" for heading, sentences in sections]
    seconds(lambda: list(map(split, texts)), rounds=1)
    expected, found = set(), set()
    for number, (text, (heading, sentences)) in enumerate(zip(texts, sections)):
        unwrapped = our_ends(" ".join([heading + "\n\n", *sentences]))
        expected.add((number, len(heading)))
        # An end that the unwrapped text does not have counts as a wrongly found heading.
        inner = {end - 2 for end in unwrapped if end > len(heading)}
        found.update((number, end) for end in our_ends(text) if end >= len(heading) and end not in inner)
    report("headings in wrapped text", f1(expected, found), "F1")
