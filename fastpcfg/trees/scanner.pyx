"""Turns bracketed text into trees, and finds its footing again after a malformed one.

Text is cut into passages. A passage starts at a `(` that begins a line, and ends before the next such `(`
that is indented no further and lies outside all brackets. One whose brackets do not balance is given up
whole, so that no piece of a broken tree passes for a tree.

A backslash escapes a bracket only in a passage that balances so, and that otherwise does not, or has a `(`
straight after a backslash.
"""

import re

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.unicode cimport (
    Py_UNICODE_ISSPACE,
    PyUnicode_4BYTE_KIND,
    PyUnicode_DATA,
    PyUnicode_FromKindAndData,
    PyUnicode_GET_LENGTH,
    PyUnicode_KIND,
    PyUnicode_READ,
)

from fastpcfg.errors import TreeError

cdef extern from "Python.h":
    Py_UCS4* PyUnicode_AsUCS4Copy(object) except NULL

ROOT_LABELS = frozenset(["", "ROOT", "TOP", "S1", "VROOT"])
# Comments, SGML as in the Chinese Treebank, and the Penn Treebank's copyright banner.
COMMENT = re.compile(r"#|%%|;;|\*x\*")
MARKUP = re.compile(r"<[/!?]?[A-Za-z-].*>")
NESTED_BRACKETS = re.compile(r"\([^\s()]*+\s*+\(")

cdef enum Backslash:
    PLAIN
    ESCAPES
    UNDECIDED


cdef struct Passage:
    Py_ssize_t end, depth, lines
    bint finished, overclosed, may_escape


cdef enum:
    RECENT_ATOMS = 1 << 14

# Labels and common words are made once: that saves memory, and hashing them later.
cdef list recent = [""] * RECENT_ATOMS


cdef inline bint is_blank(Py_UCS4 character) noexcept:
    # Files that were joined end to end have byte order marks in the middle.
    return character == " " or Py_UNICODE_ISSPACE(character) or character == 0xFEFF


cdef inline bint is_bracket(Py_UCS4 character) noexcept:
    return character == "(" or character == ")"


cdef inline bint ends_word(Py_UCS4 character) noexcept:
    """No-break and thin spaces do not: some treebanks have them inside words."""
    return <unsigned>character <= 41 and (is_bracket(character) or is_blank(character))


cdef class Sink:
    """What the scanner hands each bracket and word to. `Builder` makes a Tree of them."""

    cdef int open(self, object label) except -1:
        raise NotImplementedError

    cdef int add(self, object child) except -1:
        raise NotImplementedError

    cdef int close(self, bint keep_empty) except -1:
        raise NotImplementedError

    cdef object finish(self):
        raise NotImplementedError


@cython.final
cdef class Scanner:
    """Takes a text block by block. Each block ends at the end of a line."""

    cdef readonly str unread
    cdef readonly Py_ssize_t line
    cdef Py_UCS4* text
    cdef Py_ssize_t size
    cdef Py_ssize_t at
    # Set once a tree has run to the end of the text: from then on, layout outranks brackets.
    cdef bint wary
    cdef bint escapes
    cdef Sink builder
    cdef list found

    def __cinit__(self, Sink builder not None):
        self.unread = ""
        self.line = 1
        self.builder = builder

    def only_tree(self, text):
        """The one tree in a string."""
        trees = []
        for line, found in self.scan(text, True):
            if isinstance(found, str):
                raise TreeError(f"line {line}: {found}")
            trees.append(found)
        if len(trees) != 1:
            raise TreeError(f"expected one bracketed tree, found {len(trees)}")
        return trees[0]

    def scan(self, str block not None, bint last):
        """(line, tree) for each tree now complete, and (line, message) for each flaw."""
        cdef str source = self.unread + block
        self.text = PyUnicode_AsUCS4Copy(source)
        self.size, self.at, self.found = len(source), 0, []
        try:
            while self.at < self.size and self.read_passage(last):
                pass
        finally:
            PyMem_Free(self.text)
        self.unread = source[self.at:]
        return self.found

    cdef int read_passage(self, bint last) except -1:
        """Consumes a passage or a line without a tree. Returns 0 if it needs more text."""
        cdef Py_ssize_t first = self.indent_end(self.at)
        cdef Passage passage, escaped
        if self.text[first] != "(":
            self.at = first
            self.skip_line()
            return 1
        self.escapes = False
        passage = self.measure(first, last, UNDECIDED)
        if passage.may_escape and passage.finished and (passage.depth or passage.overclosed):
            escaped = self.measure(first, last, ESCAPES)
            self.escapes = not (escaped.finished and (escaped.depth or escaped.overclosed))
            passage = escaped if self.escapes else self.measure(first, last, PLAIN)
        if not passage.finished:
            return 0
        if passage.overclosed:
            self.give_up(passage.end, "this tree has more ) than (")
        elif passage.depth:
            brackets = f"{passage.depth} closing bracket{'s' if passage.depth > 1 else ''}"
            extent = f", and runs over {passage.lines} lines" if passage.lines > 2 else ""
            self.give_up(passage.end, f"this tree lacks {brackets}{extent}")
        else:
            self.read_trees(passage.end)
        return 1

    cdef Passage measure(self, Py_ssize_t first, bint last, Backslash backslash) except *:
        """Finds the passage's end. While UNDECIDED, it stops short at a backslash before a `(`."""
        cdef Py_ssize_t depth = 0, index = first, following, lines = 0
        cdef bint overclosed = False, may_escape = False, finished = True, indented
        cdef Py_UCS4 character
        top = self.label_at(first + 1)
        while index < self.size:
            character = self.text[index]
            index += 1
            if character == "(":
                depth += 1
            elif character == ")" and depth:
                depth -= 1
            elif character == ")":
                overclosed = True
            elif character == "\n":
                following = self.indent_end(index)
                indented = following - index > first - self.at
                lines += 1
                if self.text[following] == "(":
                    if not indented and (not depth or self.starts_tree(following, top, first, lines)):
                        break
                elif not depth and not indented and self.text[following] != ")":
                    index = self.line_end(following)
            elif not depth and not is_blank(character):
                index = self.remark_end(index, &overclosed)
            elif character == "\\" and is_bracket(self.text[index]):
                may_escape = True
                if backslash == UNDECIDED and self.text[index] == "(":
                    break
                index += backslash == ESCAPES
        else:
            finished = last
            if last and depth and not self.wary and top not in ROOT_LABELS:
                self.wary = True
                return self.measure(first, last, backslash)
        return Passage(index, depth, lines, finished, overclosed, may_escape)

    cdef bint starts_tree(self, Py_ssize_t bracket, str top, Py_ssize_t first, Py_ssize_t lines) except -1:
        """Whether an unindented `(` starts a new tree, although the one at `first` is still open."""
        cdef bint alike = self.label_at(bracket + 1) == top
        if top in ROOT_LABELS:
            return alike
        return self.wary or (alike and lines == 1 and self.text[self.line_end(first) - 1] == ")")

    cdef Py_ssize_t remark_end(self, Py_ssize_t index, bint* overclosed) noexcept:
        """Passes over text that follows a tree on its line, noting any `)` that belongs to the tree."""
        cdef Py_ssize_t depth = 0, end = self.line_end(index)
        if self.text[index - 1] != "#":
            for index in range(index, end):
                depth += (self.text[index] == "(") - (self.text[index] == ")")
                overclosed[0] |= depth < 0
        return end

    cdef int give_up(self, Py_ssize_t end, str message) except -1:
        self.found.append((self.line, message))
        while self.at < end:
            self.line += self.text[self.at] == "\n"
            self.at += 1
        return 0

    cdef int read_trees(self, Py_ssize_t end) except -1:
        cdef Py_ssize_t depth = 0, first_line = 0, stop
        cdef Py_UCS4 character
        while self.at < end:
            character = self.text[self.at]
            if character == "(":
                if not depth:
                    first_line = self.line
                depth += 1
                self.at += 1
                while is_blank(self.text[self.at]):
                    self.line += self.text[self.at] == "\n"
                    self.at += 1
                stop = self.label_end(self.at)
                self.builder.open(self.unescaped(self.at, stop))
                self.at = stop
            elif is_blank(character):
                self.line += character == "\n"
                self.at += 1
            elif not depth:
                self.skip_line()
            elif character == ")":
                self.builder.close(True)
                self.at += 1
                depth -= 1
                if not depth:
                    self.found.append((first_line, self.builder.finish()))
            else:
                stop = self.at
                while stop < end and not ends_word(self.text[stop]):
                    stop += self.width(stop)
                while is_blank(self.text[stop - 1]):
                    stop -= 1
                self.builder.add(self.unescaped(self.at, stop))
                self.at = stop
        return 0

    cdef int skip_line(self) except -1:
        cdef Py_ssize_t end = self.line_end(self.at)
        text = self.atom(self.at, end).rstrip()
        if text and not COMMENT.match(text):
            if NESTED_BRACKETS.search(text):
                self.found.append((self.line, Unread(f"a tree must start its line: {text[:40]!r}")))
            elif not MARKUP.fullmatch(text):
                self.found.append((self.line, Stray(f"text outside any tree: {text[:40].rstrip()!r}")))
        self.line += end < self.size
        self.at = min(end + 1, self.size)
        return 0

    # The text ends with a NUL, so text[size] may be read.
    cdef inline Py_ssize_t indent_end(self, Py_ssize_t index) noexcept:
        while is_blank(self.text[index]) and self.text[index] != "\n":
            index += 1
        return index

    cdef inline Py_ssize_t line_end(self, Py_ssize_t index) noexcept:
        while index < self.size and self.text[index] != "\n":
            index += 1
        return index

    cdef str label_at(self, Py_ssize_t start):
        start = self.indent_end(start)
        return self.atom(start, self.label_end(start))

    cdef inline Py_ssize_t label_end(self, Py_ssize_t index) noexcept:
        while index < self.size and not is_bracket(self.text[index]) and not is_blank(self.text[index]):
            index += self.width(index)
        return index

    cdef inline Py_ssize_t width(self, Py_ssize_t index) noexcept:
        return 2 if self.escapes and self.text[index] == "\\" and is_bracket(self.text[index + 1]) else 1

    cdef inline str unescaped(self, Py_ssize_t start, Py_ssize_t stop):
        cdef str atom = self.atom(start, stop)
        return atom.replace("\\(", "(").replace("\\)", ")") if self.escapes else atom

    cdef str atom(self, Py_ssize_t start, Py_ssize_t stop):
        cdef const Py_UCS4* characters = self.text + start
        cdef Py_ssize_t index, length = stop - start
        cdef unsigned slot = 0
        for index in range(length):
            slot = (slot + <unsigned>characters[index]) * 2654435761u
        slot = (slot >> 16) % RECENT_ATOMS
        atom = recent[slot]
        if PyUnicode_GET_LENGTH(atom) == length:
            for index in range(length):
                if PyUnicode_READ(PyUnicode_KIND(atom), PyUnicode_DATA(atom), index) != characters[index]:
                    break
            else:
                return <str>atom
        atom = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, characters, length)
        if length < 32:
            recent[slot] = atom
        return <str>atom


class Stray(str):
    """A message about text between trees. Unlike other flaws, it does not stand for a lost tree."""


class Unread(Stray):
    """Text between trees that seems to hold a tree itself."""
