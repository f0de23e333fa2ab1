"""Strips a published tree down to what a parser should produce."""

import re

cimport cython

from fastpcfg.trees.scanner import ROOT_LABELS
from fastpcfg.trees.tree import END

from fastpcfg.trees.tree cimport Builder, Tree, children_of, new_tree, walk

cdef object end = END

PENN_FUNCTIONS = "ADV|BNF|CLF|CLR|DIR|DTV|EXT|HLN|LGS|LOC|MNR|NOM|PRD|PRP|PUT|SBJ|TMP|TPC|TTL|VOC"
# A phrase loses all its suffixes. A tag keeps those that are part of it, such as the case in N-D.
PHRASE = re.compile(r"((?:R-SIMPX|EN-ADD)\b|[^-=<]++)[-=\w]*+")
TAG_SUFFIX = re.compile(rf"[-=]\d{{1,3}}|-(?:{PENN_FUNCTIONS})")
INDICES = re.compile(r"(?<=.)(?:[-=]\d{1,3}){1,3}$")
# Keyaki and NPCMJ say what a phrase refers to: NP;*SBJ*, NP-SBJ;{MAN}.
REFERENT = re.compile(r"(?<=\w);[*{].*")
STARRED = re.compile(r"\*(?:[A-Za-z]+|.+\*)?(?:[-_]\w+)?")
# Where `0` and `*` are words, even in a treebank that spells its empty elements so.
LITERAL_TAGS = frozenset(["NUM", "CD", "SYM", "PU", "PUNC", "LS"])
# A phrase with a function, which is no tag in any treebank.
FUNCTION_PHRASE = re.compile(r"W?H?(?:NP|PP|ADJP|ADVP)-[A-Z]{3}.*|W?NP-OB\d.*")
PUNCTUATION = re.compile(r"[\W_]+|-[LR][RSC]B-")
# The tags of CESS and AnCora, such as vsip3s0, whose lemmas may be nothing like the word.
EAGLES_TAG = re.compile(r"[a-z]{2,5}\d[a-z\d]{1,4}")
# What Greynir puts beside a word.
WORD_NOTES = frozenset(["lemma", "LEMMA", "exp_seg", "exp_abbrev"])
# MASC files these real words under CODE.
BRACKET_TAGS = {"-LRB-": "-LRB-", "-RRB-": "-RRB-"}

cdef frozenset DOUBTFUL_LABELS = frozenset(["-NONE-", "CODE", "META", "METADATA"])
cdef dict phrase_labels = {}, tag_labels = {}, function_labels = {}


cdef object plain_label(object label, bint is_tag, bint keep_functions):
    if type(label) is not str:
        return label
    cdef dict known = function_labels if keep_functions else tag_labels if is_tag else phrase_labels
    plain = known.get(label)
    if plain is None:
        plain = REFERENT.sub("", label)
        if keep_functions:
            plain = INDICES.sub("", plain)
        elif is_tag:
            parts = re.split(r"(?=[-=])", plain)
            while len(parts) > 1 and parts[0] and TAG_SUFFIX.fullmatch(parts[len(parts) - 1]):
                parts.pop()
            plain = "".join(parts)
        elif match := PHRASE.fullmatch(plain):
            plain = match[1]
        if len(known) > 10_000:
            known.clear()
        known[label] = plain
    return plain


cdef inline bint is_preterminal(Tree node) noexcept:
    return len(children_of(node)) == 1 and type(children_of(node)[0]) is not Tree


cdef str without_lemma(str word):
    """Cuts `word-lemma` at the middle hyphen, as both halves may have hyphens of their own."""
    cdef list parts = word.split("-")
    return "-".join(parts[:(len(parts) + 1) // 2]) or word


cdef bint looks_like_lemma(Tree pair) except -1:
    word, lemma = children_of(pair)
    return word[:4].casefold() == lemma[:4].casefold() or EAGLES_TAG.fullmatch(str(pair.label)) is not None


cdef Py_ssize_t leading_words(Tree node) noexcept:
    cdef Py_ssize_t count = 0
    while count < len(children_of(node)) and type(children_of(node)[count]) is not Tree:
        count += 1
    return count


cdef bint has_word_notes(Tree node, Py_ssize_t words) except -1:
    for child in children_of(node)[words:]:
        if type(child) is not Tree or child.label not in WORD_NOTES:
            return False
    return 0 < words < len(children_of(node))


cdef bint is_pair(Tree node) noexcept:
    cdef tuple children = children_of(node)
    return len(children) == 2 and type(children[0]) is str and type(children[1]) is str


cdef bint is_sentence(object child) except -1:
    return type(child) is Tree and child.label not in ("META", "METADATA") and not is_preterminal(child)


cdef bint is_metadata(Tree node) except -1:
    """META is also a phrase of real words, in OntoNotes, Keyaki and the Penn historical corpora."""
    if node.label == "META":
        return any([type(child) is Tree and child.label == "ID-CORPUS" for child in children_of(node)])
    return node.label == "METADATA"


@cython.final
cdef class Cleaner:
    """Cleans the trees of one file, from which it learns the file's conventions.

    An ID node beside a sentence marks the Penn historical style, whose empty elements have no tag of their
    own. In that style, leaves are taken for `word-lemma` while most of them have a hyphen.
    Two leaves under one tag are a word and its lemma while most tags have two, and half of those look so.
    """

    # The labels of the last tree's nodes that had nothing in them as written.
    cdef readonly list hollow
    cdef bint keep_functions, historical
    cdef Py_ssize_t words, hyphenated, tags, pairs, alike_pairs

    def __init__(self, bint keep_functions=False):
        self.keep_functions = keep_functions
        self.hollow = []

    def clean(self, Tree tree not None):
        cleaned = self.rebuild(tree, True)
        return None if cleaned is None else under_root(cleaned)

    def words_only(self, Tree tree not None):
        """As `clean`, but the root and all labels stay as they are."""
        return self.rebuild(tree, False)

    def as_written(self, Tree tree not None):
        """For trees with words among their phrases, which lose only -NONE-, empty nodes and a bare top."""
        cdef Builder builder = Builder.__new__(Builder)
        cdef Py_ssize_t skipped_depth = 0
        self.hollow = []
        for item in walk(tree):
            if skipped_depth:
                skipped_depth += (type(item) is Tree) - (item is end)
            elif item is end:
                builder.close(False)
            elif type(item) is not Tree:
                builder.add(item)
            elif item.label == "-NONE-":
                skipped_depth = 1
            else:
                if not item.children:
                    self.hollow.append(item.label)
                builder.open(item.label)
        cdef Tree top = builder.finish()
        if top is None or top.label != "":
            return top
        return children_of(top)[0] if len(children_of(top)) == 1 and not is_preterminal(top) else under_root(top)

    cdef Tree rebuild(self, Tree tree, bint relabel):
        cdef Builder builder = Builder.__new__(Builder)
        cdef Tree sentence = self.without_header(tree), node
        cdef bint historical = self.historical and (tree.label == "" or sentence is not tree)
        cdef list items = walk(sentence)
        cdef bint lemmas = historical and self.has_lemmas(items), paired = self.has_pairs(items)
        cdef Py_ssize_t skipped_depth = 0, count
        self.hollow = []
        if sentence is tree and not (historical or paired) and self.is_tidy(items, relabel):
            return tree
        # The top node itself may turn into several tagged words.
        builder.open("")
        for item in items:
            if skipped_depth:
                skipped_depth += (type(item) is Tree) - (item is end)
            elif item is end:
                builder.close(False)
            elif type(item) is not Tree:
                builder.add(item)
            else:
                node, skipped_depth = <Tree>item, 1
                count = leading_words(node)
                if not children_of(node):
                    self.add_hollow(builder, node.label)
                elif is_metadata(node) or (count > 1 and node.label in ("-NONE-", "CODE")):
                    pass
                elif is_preterminal(node) or (paired and is_pair(node)):
                    word = children_of(node)[0]
                    if not is_empty_element(node.label, word, historical or (paired and count == 1)):
                        word = without_lemma(word) if lemmas and type(word) is str else word
                        self.add_word(builder, node.label, word, relabel)
                elif count and has_word_notes(node, count):
                    for word in children_of(node)[:count]:
                        self.add_word(builder, node.label, word, relabel)
                else:
                    label = plain_label(node.label, False, self.keep_functions) if relabel else node.label
                    builder.open(label)
                    skipped_depth = 0
        builder.close(False)
        node = builder.finish()
        return children_of(node)[0] if node is not None and len(children_of(node)) == 1 else node

    cdef bint is_tidy(self, list items, bint relabel) except -1:
        """Whether rebuilding would surely change nothing, as in a treebank that has been cleaned before."""
        cdef Tree node
        cdef bint is_tag
        for item in items:
            if type(item) is not Tree:
                continue
            node = <Tree>item
            label, is_tag = node.label, is_preterminal(node)
            if type(label) is not str or label in DOUBTFUL_LABELS or not children_of(node):
                return False
            if is_tag:
                if plain_label(label, True, False) in DOUBTFUL_LABELS:
                    return False
                if is_empty_element(label, children_of(node)[0], False):
                    return False
            elif leading_words(node):
                return False
            if relabel and plain_label(label, is_tag, self.keep_functions) != label:
                return False
        return True

    cdef int add_word(self, Builder builder, object tag, object word, bint relabel) except -1:
        plain = plain_label(tag, True, False)
        if plain == "CODE":
            tag = plain = BRACKET_TAGS.get(word, plain)
        if plain != "CODE" and plain != "-NONE-":
            builder.open(plain_label(tag, True, self.keep_functions) if relabel else tag)
            builder.add(word)
            builder.close(False)
        return 0

    cdef int add_hollow(self, Builder builder, object label) except -1:
        """Floresta writes punctuation as a bare `(.)`."""
        if type(label) is str and PUNCTUATION.fullmatch(label):
            self.add_word(builder, label, label, False)
        elif label not in ("-NONE-", "CODE"):
            self.hollow.append(label)
        return 0

    cdef Tree without_header(self, Tree top):
        """Without the ID and META nodes that stand beside the sentence."""
        if len(children_of(top)) < 2 or top.label not in ROOT_LABELS:
            return top
        cdef bint beside = any([is_sentence(child) for child in children_of(top)])
        kept = [
            child
            for child in children_of(top)
            if not (type(child) is Tree and child.label == "ID" and is_preterminal(child))
        ]
        cdef bint has_id = 0 < len(kept) < len(children_of(top)) and (beside or top.label == "")
        if not has_id and top.label != "":
            return top
        self.historical |= has_id
        kept = kept if has_id else list(children_of(top))
        if beside:
            kept = [child for child in kept if type(child) is not Tree or child.label != "META"]
        return new_tree(top.label, tuple(kept))

    cdef bint has_lemmas(self, list items) except -1:
        for node in items:
            if type(node) is Tree and is_preterminal(node) and node.label not in ("-NONE-", "CODE"):
                if not is_empty_element(node.label, children_of(node)[0], True):
                    self.words += 1
                    self.hyphenated += "-" in str(children_of(node)[0])
        return 2 * self.hyphenated > self.words

    cdef bint has_pairs(self, list items) except -1:
        cdef Tree node
        for item in items:
            if type(item) is Tree and leading_words(node := <Tree>item):
                if is_pair(node):
                    self.pairs += 1
                    self.alike_pairs += looks_like_lemma(node)
                self.tags += children_of(node)[0] != "*0*"
        return 2 * self.pairs > self.tags and 2 * self.alike_pairs >= self.pairs


cdef bint is_empty_element(object label, object word, bint untagged) except -1:
    """Whether a leaf without the tag -NONE- stands for nothing. With `untagged`, the file has such leaves."""
    if type(word) is not str or type(label) is not str or not word:
        return False
    cdef bint starred = (<str>word)[0] == "*" and STARRED.fullmatch(word) is not None
    if untagged:
        return (starred or word == "0") and plain_label(label, False, False) not in LITERAL_TAGS
    return starred and FUNCTION_PHRASE.fullmatch(label) is not None


cpdef Tree under_root(Tree top):
    if top.label not in ROOT_LABELS or (is_preterminal(top) and top.label not in ("", "ROOT")):
        return new_tree("ROOT", (top,))
    while len(children_of(top)) == 1 and type(children_of(top)[0]) is Tree:
        if children_of(top)[0].label not in ("", "ROOT", "TOP") or is_preterminal(children_of(top)[0]):
            break
        top = children_of(top)[0]
    return new_tree("ROOT", children_of(top))


def count_words(Tree tree not None):
    """The numbers of words with a tag of their own, and without."""
    cdef Py_ssize_t tagged = 0, words = 0
    for item in walk(tree):
        if type(item) is Tree:
            tagged += is_preterminal(<Tree>item)
        elif item is not end:
            words += 1
    return tagged, words - tagged


def training_flaw(Tree tree not None, bint mixed=False):
    """Why a cleaned tree cannot be trained on, or None. In a `mixed` treebank words need no tags."""
    cdef Tree node
    for item in walk(tree):
        if type(item) is not Tree:
            continue
        node = <Tree>item
        if node.label == "":
            return "a bracket inside this tree has no label"
        if not mixed and (node is tree or len(children_of(node)) > 1):
            for child in children_of(node):
                if type(child) is not Tree:
                    return f"the word {child!r} under {node.label} has no tag of its own"
    return None
