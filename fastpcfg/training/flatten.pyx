"""Walks trees once, into the arrays of a FlatTreebank."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t

from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.trees.tree cimport Tree, children_of

from fastpcfg.errors import TreeError


cdef struct Node:
    int32_t label, parent, word, start, end


cdef struct Frame:
    int32_t node, child


cdef inline int32_t number(dict ids, object key) except -1:
    found = ids.get(key)
    if found is None:
        found = ids[key] = len(ids)
    return found


def flatten(trees, bint any_shape):
    """The labels, the words, and the bytes of one Node for each node in preorder.

    With `any_shape`, a word that has sisters gets a tag with the label -1.
    """
    cdef dict labels = {}, words = {}
    cdef Scratch scratch = Scratch()
    cdef Buffer node_room = Buffer(NULL, 0, 0), frame_room = Buffer(NULL, 0, 0)
    cdef Node* nodes = NULL
    cdef Frame* frames = NULL
    cdef Frame* top
    cdef list open_children = []
    cdef tuple children
    cdef int32_t count = 0, tokens = 0, depth = 0, label
    for index, node in enumerate(trees, 1):
        PyErr_CheckSignals()
        if not isinstance(node, Tree):
            raise TreeError(f"training needs Tree objects, and item {index} is a {type(node).__name__}")
        while True:
            if isinstance(node, Tree):
                children, label = children_of(<Tree>node), number(labels, (<Tree>node).label)
            elif any_shape:
                children, label = (node,), -1
            else:
                raise TreeError(
                    f"tree {index} has a word without a tag of its own: {node!s:.60}. "
                    "A plain or a markov model can learn from such trees"
                )
            if not children:
                raise TreeError(f"tree {index} has an empty node: {node!s:.60}")
            nodes = <Node*>reserve(scratch, &node_room, (count + 1) * sizeof(Node))
            nodes[count] = Node(label, frames[depth - 1].node if depth else -1, -1, tokens, 0)
            if len(children) == 1 and not isinstance(children[0], Tree):
                nodes[count].word = number(words, children[0])
                tokens += 1
                nodes[count].end = tokens
            else:
                frames = <Frame*>reserve(scratch, &frame_room, (depth + 1) * sizeof(Frame))
                frames[depth] = Frame(count, 0)
                open_children.append(children)
                depth += 1
            count += 1
            while depth:
                top, children = &frames[depth - 1], open_children[depth - 1]
                if top.child < len(children):
                    node = children[top.child]
                    top.child += 1
                    break
                nodes[top.node].end = tokens
                open_children.pop()
                depth -= 1
            else:
                break
    return list(labels), list(words), node_room.block[:count * sizeof(Node)] if count else b""
