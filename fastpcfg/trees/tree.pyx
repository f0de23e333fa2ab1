"""The tree type. Nothing here recurses, so depth is limited only by memory.

A parser's tree is flat until someone looks below its root, since most are only printed or pickled.
"""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.list cimport PyList_GET_ITEM
from cpython.mem cimport PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE, PyTuple_New
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_New
from libc.string cimport memcpy, strcmp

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


cdef inline int enter(Stack* path, PyObject* node) except -1:
    if (<Tree>node).shape is not None:
        unfold(<Tree>node)
    return push(path, node, 0)


cdef inline PyObject* advance(Stack* path) noexcept:
    """The next child of the innermost open node, or NULL if that node has just ended."""
    cdef Frame* frame = &path.frames[path.size - 1]
    if frame.position == PyTuple_GET_SIZE((<Tree>frame.item).parts):
        path.size -= 1
        return NULL
    frame.position += 1
    return PyTuple_GET_ITEM((<Tree>frame.item).parts, frame.position - 1)


# An immutable node cannot be in a cycle of nodes, so the collector need not visit millions of them.
# Freeing a deep tree is safe because tuples put off deeply nested frees.
@cython.final
@cython.no_gc
cdef class Tree:
    """An immutable node: a hashable label, and a tuple of children that are trees or leaves."""

    def __cinit__(self):
        self.parts = ()

    def __init__(self, label, children=()):
        if isinstance(children, str):
            raise TypeError(f"children must be a sequence of trees and words, such as [{children!r}]")
        if self.label is not None or self.parts:
            raise TypeError("a tree cannot be changed")
        self.label = label
        self.parts = tuple(children)

    @property
    def children(self):
        return children_of(self)

    @staticmethod
    def from_string(text):
        """The one tree that bracketed text spells."""
        return Scanner(Builder()).only_tree(text)

    def leaves(self):
        """The words, in order."""
        if self.shape is not None:
            return flat_leaves(self.shape, self.parts)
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
        return bracketed(self) if self.shape is None else flat_bracketed(self.shape, self.parts)

    def __repr__(self):
        return f"Tree.from_string({str(self)!r})"

    def __eq__(self, other):
        if type(other) is not Tree:
            return NotImplemented
        cdef list pending = [self, other]
        cdef Tree mine, theirs
        cdef tuple lefts, rights
        while pending:
            theirs, mine = pending.pop(), pending.pop()
            if mine is theirs:
                continue
            lefts, rights = children_of(mine), children_of(theirs)
            if len(lefts) != len(rights) or mine.label != theirs.label:
                return False
            for index in range(len(lefts)):
                left, right = lefts[index], rights[index]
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
            for child in children_of(node):
                if type(child) is Tree and not (<Tree>child).known_hash:
                    unhashed.append(child)
        for node in reversed(unhashed):
            node.known_hash = hash((node.label, node.parts)) or 1
        return self.known_hash

    def __reduce__(self):
        return _unpickle, flat(self)


def _unpickle(str shape not None, values):
    cdef Py_ssize_t depth = 0, roots = 0, count = 0
    cdef Py_UCS4 step
    for step in shape:
        if step not in "(.)" or (step != "(" and not depth):
            break
        roots += not depth
        depth += (step == "(") - (step == ")")
        count += step != ")"
    else:
        if roots == 1 and not depth and count == len(values):
            return flat_tree(shape, tuple(values))
    raise ValueError("the nodes do not form one tree")


cdef tuple flat(Tree tree):
    """A shape such as "((.).)", and a tuple of the label for each "(" and the leaf for each "."."""
    if tree.shape is not None:
        return tree.shape, tree.parts
    cdef list items = walk(tree)
    shape = "".join([")" if item is end else "(" if type(item) is Tree else "." for item in items])
    return shape, tuple([(<Tree>item).label if type(item) is Tree else item for item in items if item is not end])


cdef Tree flat_tree(str shape, tuple values):
    cdef Tree tree = new_tree(values[0], values)
    tree.shape = shape
    PyObject_GC_UnTrack(<void*>values)
    return tree


cdef int unfold(Tree tree) except -1:
    cdef Builder builder = Builder.__new__(Builder)
    cdef str shape = tree.shape
    cdef tuple values = tree.parts
    cdef const char* steps = <char*>PyUnicode_DATA(shape)
    cdef Py_ssize_t at, used = 0
    for at in range(len(shape)):
        if steps[at] == b")":
            builder.close(True)
            continue
        if steps[at] == b"(":
            builder.open(values[used])
        else:
            builder.add(values[used])
        used += 1
    cdef Tree built = builder.finish()
    # Another thread may have been quicker, and its nodes be in use.
    if tree.shape is not None:
        tree.parts, tree.shape = built.parts, None
    return 0


cdef list flat_leaves(str shape, tuple values):
    cdef const char* steps = <char*>PyUnicode_DATA(shape)
    cdef Py_ssize_t at, used = 0
    cdef list leaves = []
    for at in range(len(shape)):
        if steps[at] == b".":
            leaves.append(values[used])
        used += steps[at] != b")"
    return leaves


cdef Tree new_tree(object label, tuple children):
    cdef Tree tree = Tree.__new__(Tree)
    tree.label = label
    tree.parts = children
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
        enter(&path, <PyObject*>tree)
        while path.size:
            child = advance(&path)
            if child == NULL:
                items.append(end)
                continue
            items.append(<object>child)
            if type(<object>child) is Tree:
                enter(&path, child)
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
            PyTuple_SET_ITEM(tree.parts, index, frame[index + 1].item)
        if count:
            PyObject_GC_UnTrack(<void*>tree.parts)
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
    cdef list words = tokens if type(tokens) is list else list(tokens)
    cdef PyObject** values = <PyObject**>PyMem_Malloc(count * (sizeof(PyObject*) + 2))
    if values == NULL:
        raise MemoryError()
    cdef char* steps = <char*>(values + count)
    cdef char* is_shown = steps + count  # of each open node
    cdef Py_ssize_t index, word = 0, n_steps = 0, n_values = 0, depth = 0, shown_depth = 0, roots = 0
    cdef bint shown, has_subtrees = False
    cdef int code
    try:
        for index in range(count):
            code = codes[index]
            if 0 <= code < len(labels):
                values[n_values], steps[n_steps] = PyList_GET_ITEM(labels, code), b"("
                is_shown[depth] = shown = values[n_values] != <PyObject*>None
                roots += shown & (shown_depth == 0)
                depth, shown_depth, n_values = depth + 1, shown_depth + shown, n_values + shown
            elif code == CLOSE_CODE and depth:
                steps[n_steps], shown = b")", is_shown[depth - 1]
                depth, shown_depth = depth - 1, shown_depth - shown
            elif code == LEAF_CODE and word < len(words) and shown_depth:
                values[n_values], steps[n_steps], shown = PyList_GET_ITEM(words, word), b".", True
                has_subtrees |= type(<object>values[n_values]) is Tree
                word, n_values = word + 1, n_values + 1
            else:
                raise ValueError(f"code {code} at {index} does not fit the labels and tokens")
            n_steps += shown
        if roots != 1 or depth or word < len(words):
            raise ValueError("the codes do not form one tree over all the tokens")
        # Before anything is allocated, since the collector may run code that changes the lists.
        for index in range(n_values):
            Py_INCREF(<object>values[index])
        parts, shape = PyTuple_New(n_values), PyUnicode_New(n_steps, 127)
        memcpy(PySequence_Fast_ITEMS(parts), values, n_values * sizeof(PyObject*))
        memcpy(PyUnicode_DATA(shape), steps, n_steps)
    finally:
        PyMem_Free(values)
    cdef Tree tree = flat_tree(shape, parts)
    if has_subtrees:
        unfold(tree)
    return tree


def from_codes(codes, list labels not None, tokens):
    """The tree that a kernel's int32 codes, or their bytes, spell, in preorder.

    A code >= 0 opens a node labelled `labels[code]`, LEAF takes the next token and CLOSE ends the open node.
    A node labelled None is hidden: its children go to its parent.
    """
    cdef Py_buffer view
    if type(codes) is bytes:
        return build(<const int*><const char*>codes, len(<bytes>codes) // sizeof(int), labels, tokens)
    PyObject_GetBuffer(codes, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    try:
        if view.itemsize != sizeof(int) or (strcmp(view.format, "i") and strcmp(view.format, "l")):
            raise TypeError("codes must be an int32 array")
        return build(<const int*>view.buf, view.len // sizeof(int), labels, tokens)
    finally:
        PyBuffer_Release(&view)


include "tree_printing.pxi"
