"""The tree type. Nothing here recurses, so depth is limited only by memory."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE, PyTuple_New
from cpython.unicode cimport (
    Py_UNICODE_ISSPACE,
    PyUnicode_4BYTE_KIND,
    PyUnicode_DATA,
    PyUnicode_FromKindAndData,
    PyUnicode_GET_LENGTH,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.string cimport strcmp

from fastpcfg.kernels.codes cimport CLOSE_CODE, LEAF_CODE

from fastpcfg.trees import drawing
from fastpcfg.trees.scanner import Scanner

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)
    void PyTuple_SET_ITEM(object, Py_ssize_t, PyObject*)

LEAF = LEAF_CODE
CLOSE = CLOSE_CODE

cdef object end = object()
END = end


cdef int grow(Stack* stack) except -1:
    cdef Py_ssize_t capacity = max(32, 2 * stack.capacity)
    cdef Frame* frames = <Frame*>PyMem_Realloc(stack.frames, capacity * sizeof(Frame))
    if frames == NULL:
        raise MemoryError()
    stack.frames, stack.capacity = frames, capacity
    return 0


cdef inline int push(Stack* stack, PyObject* item, Py_ssize_t position) except -1:
    if stack.size == stack.capacity:
        grow(stack)
    stack.frames[stack.size] = Frame(item, position)
    stack.size += 1
    return 0


cdef inline PyObject* advance(Stack* path) noexcept:
    """The next child of the innermost open node, or NULL if that node has just ended."""
    cdef Frame* frame = &path.frames[path.size - 1]
    if frame.position == PyTuple_GET_SIZE((<Tree>frame.item).children):
        path.size -= 1
        return NULL
    frame.position += 1
    return PyTuple_GET_ITEM((<Tree>frame.item).children, frame.position - 1)


# An immutable node cannot be in a cycle of nodes, so the collector need not visit millions of them.
# Freeing a deep tree is safe because tuples put off deeply nested frees.
@cython.final
@cython.no_gc
cdef class Tree:
    """An immutable node: a hashable label, and a tuple of children that are trees or leaves."""

    def __cinit__(self):
        self.children = ()

    def __init__(self, label, children=()):
        if isinstance(children, str):
            raise TypeError(f"children must be a sequence of trees and words, such as [{children!r}]")
        if self.label is not None or self.children:
            raise TypeError("a tree cannot be changed")
        self.label = label
        self.children = tuple(children)

    @staticmethod
    def from_string(text):
        """The one tree that bracketed text spells."""
        return Scanner(Builder()).only_tree(text)

    def leaves(self):
        """The words, in order."""
        return [item for item in walk(self) if item is not end and type(item) is not Tree]

    def pos(self):
        """Each word with the label of the node above it."""
        cdef list pairs = [], labels = []
        for item in walk(self):
            if item is end:
                labels.pop()
            elif type(item) is Tree:
                labels.append((<Tree>item).label)
            else:
                pairs.append((item, labels[len(labels) - 1]))
        return pairs

    def subtrees(self):
        """Every node in preorder, this one first."""
        return [item for item in walk(self) if type(item) is Tree]

    def spans(self):
        """(label, start, end) of every node in preorder, as half-open word offsets."""
        cdef list spans = [], unfinished = []
        cdef Py_ssize_t words = 0
        for item in walk(self):
            if item is end:
                index, label, start = unfinished.pop()
                spans[index] = (label, start, words)
            elif type(item) is Tree:
                unfinished.append((len(spans), (<Tree>item).label, words))
                spans.append(None)
            else:
                words += 1
        return spans

    def derivation(self):
        """The rules of the leftmost derivation, each as (label, its children's labels and words)."""
        return [
            (node.label, tuple([child.label if type(child) is Tree else child for child in node.children]))
            for node in self.subtrees()
        ]

    def draw(self, width=None):
        """A picture for the terminal. One wider than `width`, by default the terminal's, is an outline."""
        return drawing.draw(outline(self), width)

    def svg(self):
        """A picture as an SVG document."""
        return drawing.to_svg(outline(self))

    def _repr_svg_(self):
        return self.svg()

    def __str__(self):
        return bracketed(self)

    def __repr__(self):
        return f"Tree.from_string({bracketed(self)!r})"

    def __eq__(self, other):
        if type(other) is not Tree:
            return NotImplemented
        cdef list pending = [self, other]
        cdef Tree mine, theirs
        while pending:
            theirs, mine = pending.pop(), pending.pop()
            if mine is theirs:
                continue
            if len(mine.children) != len(theirs.children) or mine.label != theirs.label:
                return False
            for index in range(len(mine.children)):
                left, right = mine.children[index], theirs.children[index]
                if type(left) is Tree and type(right) is Tree:
                    pending.append(left)
                    pending.append(right)
                elif left != right:
                    return False
        return True

    def __hash__(self):
        cdef list unhashed = [] if self.known_hash else [self]
        cdef Tree node
        for node in unhashed:
            for child in node.children:
                if type(child) is Tree and not (<Tree>child).known_hash:
                    unhashed.append(child)
        for node in reversed(unhashed):
            node.known_hash = hash((node.label, node.children)) or 1
        return self.known_hash

    def __reduce__(self):
        cdef list items = walk(self)
        shape = "".join([")" if item is end else "(" if type(item) is Tree else "." for item in items])
        values = [(<Tree>item).label if type(item) is Tree else item for item in items if item is not end]
        return _unpickle, (shape, values)


def _unpickle(str shape, list values):
    cdef Builder builder = Builder.__new__(Builder)
    remaining = iter(values)
    for step in shape:
        if step == "(":
            builder.open(next(remaining))
        elif step == ".":
            builder.add(next(remaining))
        else:
            builder.close(True)
    return builder.finish()


cdef Tree new_tree(object label, tuple children):
    cdef Tree tree = Tree.__new__(Tree)
    tree.label = label
    tree.children = children
    return tree


cdef list outline(Tree tree):
    cdef list found = []
    cdef Py_ssize_t depth = 0
    for item in walk(tree):
        if item is END:
            depth -= 1
        elif type(item) is Tree:
            found.append((depth, (<Tree>item).label, False))
            depth += 1
        else:
            found.append((depth, item, True))
    return found


cpdef list walk(Tree tree):
    """The tree as it is written: each node, then what is in it, then END."""
    if tree is None:
        raise TypeError("expected a Tree, not None")
    cdef list items = [tree]
    cdef Stack path = Stack(NULL, 0, 0)
    cdef PyObject* child
    try:
        push(&path, <PyObject*>tree, 0)
        while path.size:
            child = advance(&path)
            if child == NULL:
                items.append(end)
                continue
            items.append(<object>child)
            if type(<object>child) is Tree:
                push(&path, child, 0)
    finally:
        PyMem_Free(path.frames)
    return items


def fold(Tree tree not None, combine):
    """Recursion without its depth limit: `combine(node, results for its children)`, bottom up.

    The result for a leaf is the leaf.
    """
    cdef list results = [], unfinished = []
    for item in walk(tree):
        if item is end:
            node, siblings = unfinished.pop()
            siblings.append(combine(node, results))
            results = siblings
        elif type(item) is Tree:
            unfinished.append((item, results))
            results = []
        else:
            results.append(item)
    return results[0]


@cython.no_gc
cdef class Builder(Sink):
    """Makes a tree in written order.

    `items` holds the label of each open node, then that node's children so far. `opened` is one past the
    innermost label, whose frame keeps the previous value of `opened`.
    """

    def __dealloc__(self):
        for index in range(self.items.size):
            Py_XDECREF(self.items.frames[index].item)
        PyMem_Free(self.items.frames)

    cdef int open(self, object label) except -1:
        self.add(label)
        self.opened = self.items.size
        return 0

    cdef int add(self, object child) except -1:
        push(&self.items, <PyObject*>child, self.opened)
        Py_INCREF(child)
        return 0

    cdef int close(self, bint keep_empty) except -1:
        if not self.opened:
            raise ValueError("no node is open")
        cdef Frame* frame = &self.items.frames[self.opened - 1]
        cdef Py_ssize_t index, count = self.items.size - self.opened
        cdef Tree tree = new_tree(<object>frame.item, <tuple>PyTuple_New(count))
        for index in range(count):
            PyTuple_SET_ITEM(tree.children, index, frame[index + 1].item)
        if count:
            PyObject_GC_UnTrack(<void*>tree.children)
        self.items.size, self.opened = self.opened - 1, frame.position
        Py_XDECREF(frame.item)
        if count or keep_empty:
            self.add(tree)
        return 0

    cdef object finish(self):
        """Hands over the tree, or None if nothing was kept, and is ready for the next."""
        if self.opened or self.items.size > 1:
            raise ValueError("the nodes do not form one tree")
        if not self.items.size:
            return None
        tree = <object>self.items.frames[0].item
        self.items.size = 0
        Py_XDECREF(<PyObject*>tree)
        return tree


cdef Tree build(const int* codes, Py_ssize_t count, list labels, object tokens):
    cdef Builder builder = Builder.__new__(Builder)
    cdef list words = tokens if type(tokens) is list else list(tokens)
    cdef Stack path = Stack(NULL, 0, 0)
    cdef Py_ssize_t index, word = 0
    cdef int code
    try:
        for index in range(count):
            code = codes[index]
            if 0 <= code < len(labels):
                label = labels[code]
                push(&path, <PyObject*>label, 0)
                if label is not None:
                    builder.open(label)
            elif code == CLOSE_CODE and path.size:
                path.size -= 1
                if path.frames[path.size].item != <PyObject*>None:
                    builder.close(True)
            elif code == LEAF_CODE and word < len(words):
                builder.add(words[word])
                word += 1
            else:
                raise ValueError(f"code {code} at {index} does not fit the labels and tokens")
    finally:
        PyMem_Free(path.frames)
    tree = builder.finish()
    if type(tree) is not Tree or path.size or word < len(words):
        raise ValueError("the codes do not form one tree over all the tokens")
    return <Tree>tree


def from_codes(codes, list labels not None, tokens):
    """The tree that a kernel's int32 codes spell, in preorder.

    A code >= 0 opens a node labelled `labels[code]`, LEAF takes the next token and CLOSE ends the open node.
    A node labelled None is hidden: its children go to its parent.
    """
    cdef Py_buffer view
    PyObject_GetBuffer(codes, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    try:
        if view.itemsize != sizeof(int) or (strcmp(view.format, "i") and strcmp(view.format, "l")):
            raise TypeError("codes must be an int32 array")
        return build(<const int*>view.buf, view.len // sizeof(int), labels, tokens)
    finally:
        PyBuffer_Release(&view)


cdef struct Text:
    Py_UCS4* characters
    Py_ssize_t size
    Py_ssize_t capacity


cdef inline int make_room(Text* text, Py_ssize_t more) except -1:
    cdef Py_UCS4* characters
    if text.size + more > text.capacity:
        text.capacity = max(2048, 2 * (text.size + more))
        characters = <Py_UCS4*>PyMem_Realloc(text.characters, text.capacity * sizeof(Py_UCS4))
        if characters == NULL:
            raise MemoryError()
        text.characters = characters
    return 0


cdef inline void put(Text* text, Py_UCS4 character) noexcept:
    text.characters[text.size] = character
    text.size += 1


cdef inline int put_atom(Text* text, object atom) except -1:
    """Appends a label or word so that it reads back as one."""
    if type(atom) is not str:
        atom = str(atom)
    cdef Py_ssize_t index, length = PyUnicode_GET_LENGTH(atom)
    cdef int kind = PyUnicode_KIND(atom)
    cdef void* data = PyUnicode_DATA(atom)
    cdef Py_UCS4 character
    make_room(text, 5 * length + 4)
    if not length:
        put(text, "_")
    for index in range(length):
        character = PyUnicode_READ(kind, data, index)
        if <unsigned>character - 42u < 86u:  # ASCII above the brackets
            put(text, character)
        elif character == "(" or character == ")":
            put(text, "-")
            put(text, "L" if character == "(" else "R")
            put(text, "R")
            put(text, "B")
            put(text, "-")
        else:
            put(text, <Py_UCS4>"_" if Py_UNICODE_ISSPACE(character) or character == 0xFEFF else character)
    return 0


cdef inline bint is_unlabelled(Tree node) except -1:
    """Whether the label can be left out: it is empty, and no word follows to be taken for it."""
    if type(node.label) is not str or PyUnicode_GET_LENGTH(node.label):
        return False
    return not node.children or type(node.children[0]) is Tree


cdef str bracketed(Tree tree):
    cdef Text text = Text(NULL, 0, 0)
    cdef Stack path = Stack(NULL, 0, 0)
    cdef PyObject* item = <PyObject*>tree
    try:
        while True:
            make_room(&text, 2)
            if item == NULL:
                put(&text, ")")
            else:
                put(&text, " ")
                if type(<object>item) is Tree:
                    put(&text, "(")
                    push(&path, item, 0)
                    if not is_unlabelled(<Tree>item):
                        put_atom(&text, (<Tree>item).label)
                else:
                    put_atom(&text, <object>item)
            if not path.size:
                return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text.characters + 1, text.size - 1)
            item = advance(&path)
    finally:
        PyMem_Free(text.characters)
        PyMem_Free(path.frames)


def escape(atom):
    """A label or word as a bracketed line spells it."""
    cdef Text text = Text(NULL, 0, 0)
    try:
        put_atom(&text, atom)
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text.characters, text.size)
    finally:
        PyMem_Free(text.characters)
