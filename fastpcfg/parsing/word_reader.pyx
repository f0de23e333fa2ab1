"""The steps of `WordClasses` that run for every token, compiled."""

import re

from fastpcfg.trees.tree import escape

_ENDING = slice(None, -6, -1)  # the last five characters, backwards
_DIGIT = re.compile(r"\d")
_SYMBOL = re.compile(r"[^\w\-.]|_")
_LETTER = re.compile(r"[^\W\d_]")
_APOSTROPHES = str.maketrans("’ʼ", "''")
# Other spellings that a treebank may have for a token, the closest first.
SPELLINGS = {
    "[": ("-LSB-", "-LRB-"),
    "]": ("-RSB-", "-RRB-"),
    "{": ("-LCB-", "-LRB-"),
    "}": ("-RCB-", "-RRB-"),
    "-LSB-": ("[", "-LRB-"),
    "-RSB-": ("]", "-RRB-"),
    "-LCB-": ("{", "-LRB-"),
    "-RCB-": ("}", "-RRB-"),
    **dict.fromkeys(["“", "„", "«", "``"], ("``", '"', "“")),
    **dict.fromkeys(["”", "»", "''"], ("''", '"', "”")),
    "‘": ("`", "'"),
    "`": ("‘", "'"),
    "…": ("...",),
    "—": ("--", "-"),
    "–": ("--", "-"),
    "/": ("\\/",),
}


cdef class WordReader:
    cdef readonly dict word_ids, class_ids
    cdef readonly list words
    cdef dict known_cases

    def __init__(self, list words not None, classes):
        self.words = words
        self.word_ids = dict(zip(words, range(len(words))))
        self.class_ids = dict(zip(classes, range(len(classes))))

    cdef dict usual_case(self):
        if self.known_cases is None:
            self.known_cases = {word.lower(): word for word in reversed(self.words)}
        return self.known_cases

    def terminal_ids(self, tokens):
        """Each token's own terminal; failing that, another spelling's; failing that, its class's."""
        try:
            text = "".join(tokens)
        except TypeError:
            return self.terminal_ids(list(map(str, tokens)))
        if text.isupper() and sum(map(str.isupper, tokens)) > 2:
            return self.in_headline(tokens)
        return self.look_up(tokens, text.islower())

    def in_headline(self, tokens):
        """There, capitals say nothing about a word."""
        usual = self.usual_case()
        return self.look_up([usual.get(word, word) for word in map(str.lower, map(escape, tokens))], True)

    cpdef list look_up(self, tokens, bint caseless):
        cdef list ids = []
        cdef bint is_first, has_begun = False
        cdef int quotes = 0
        for token in tokens:
            is_first = not has_begun and token[:1].isalnum()
            has_begun |= is_first
            terminal = self.word_ids.get(token)
            if terminal is None:
                if token == '"':
                    token = "”" if quotes % 2 else "“"
                    quotes += 1
                terminal = self.unknown(escape(token), is_first, caseless)
            ids.append(terminal)
        return ids

    cdef object unknown(self, str word, bint first, bint caseless):
        cdef str plain = word if word.isascii() else word.translate(_APOSTROPHES)
        cdef bint is_upper = word.isupper()
        lower = plain.lower()
        forms = [word, plain, *SPELLINGS.get(word, ())]
        if first or is_upper:
            forms.append(lower)
        for form in forms:
            if form in self.word_ids:
                return self.word_ids[form]
        if (caseless or is_upper) and lower in self.usual_case():
            return self.word_ids[self.usual_case()[lower]]
        return len(self.words) + self.class_id(word, first)

    cpdef Py_ssize_t class_id(self, word, bint first=False) except -1:
        """The class of any word, known or not. `first` says that it opens its sentence."""
        cdef str path = self.features(word, first)
        while path not in self.class_ids:
            path = path[:len(path) - 1]
        return self.class_ids[path]

    cpdef str features(self, word, bint first):
        """One character a feature, the most telling first."""
        if word.islower():
            case = "a"
        elif word.isupper():
            case = "U"
        elif word[:1].isupper():
            case = "F" if first else "K" if word.lower() in self.word_ids else "C"
        elif _LETTER.search(word):
            case = "x"
        else:
            case = "0" if _DIGIT.search(word) else "#"
        ending = word[_ENDING].lower()
        if word.isalpha():
            return f"{case}_{ending}"
        digits = _DIGIT.search(word) is not None
        marks = digits + 2 * ("-" in word) + 4 * ("." in word) + 8 * (_SYMBOL.search(word) is not None)
        return f"{case}{marks:x}{_DIGIT.sub('0', ending)}"
