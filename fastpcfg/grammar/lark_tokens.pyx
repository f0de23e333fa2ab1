"""The loop that makes Lark's tokens, which takes longer than parsing them unless it is compiled."""

cimport cython
from cpython.unicode cimport PyUnicode_Substring

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)
    bint PyObject_IS_GC(object)

cdef object new_string = str.__new__


@cython.final
cdef class TokenPatterns:
    """`pattern` has a named group for each type. A type's entry in `keywords` gives its token another type."""

    cdef object match
    cdef frozenset ignored
    cdef dict keywords

    def __init__(self, pattern, ignored, keywords):
        self.match, self.ignored, self.keywords = pattern.match, frozenset(ignored), dict(keywords)


@cython.final
cdef class TextCursor:
    cdef str text
    cdef readonly Py_ssize_t position
    cdef Py_ssize_t line, line_start
    cdef object token_class

    def __init__(self, text, token_class):
        self.text, self.token_class, self.line = str(text), token_class, 1

    def next_token(self, TokenPatterns patterns not None):
        """None at the end of the text, or where nothing matches."""
        cdef Py_ssize_t start, line, column, at
        while self.position < len(self.text):
            start, line, column = self.position, self.line, self.position - self.line_start + 1
            found = patterns.match(self.text, start)
            if found is None or found.end() == start:
                break
            self.position, kind = found.end(), found.lastgroup
            for at in range(start, self.position):
                if self.text[at] == "\n":
                    self.line, self.line_start = self.line + 1, at + 1
            if kind in patterns.ignored:
                continue
            value = PyUnicode_Substring(self.text, start, self.position)
            token = new_string(self.token_class, value)
            token.type, token.value = kind, value
            token.start_pos, token.line, token.column = start, line, column
            token.end_pos, token.end_line, token.end_column = (
                self.position, self.line, self.position - self.line_start + 1
            )
            # It holds only strings and numbers, so the collector need not visit it.
            if PyObject_IS_GC(token):
                PyObject_GC_UnTrack(<void*>token)
            return patterns.keywords[kind](token) if kind in patterns.keywords else token
        return None
