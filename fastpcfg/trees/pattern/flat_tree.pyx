"""A tree as an array in preorder, and the moves from one of its nodes to others."""

cimport cython
from cpython.ref cimport PyObject

from fastpcfg.kernels.memory cimport Scratch, reserve
from fastpcfg.trees.tree cimport Tree, children_of


@cython.final
cdef class FlatTree(Scratch):
    """Holds one tree at a time. Labels and words keep their numbers from one tree to the next.

    With `wanted_words`, all other words that are an only child share number 0, which saves a large table.
    """

    def __init__(self, heads, set wanted_words=None):
        self.heads, self.texts, self.numbers, self.wanted_words = heads, [], {}, wanted_words
        self.number("".join(wanted_words or ()) + " and any other")

    cdef int load(self, Tree tree) except -1:
        cdef int parent = NONE, node = 0, words = 0, label
        cdef bint is_only_word, is_unwanted
        cdef object value = tree
        cdef FlatNode* item
        cdef FlatNode* above
        self.tree = tree
        while True:
            text = (<Tree>value).label if type(value) is Tree else value
            is_only_word = text is value and self.nodes[parent].arity == 1
            text = text if type(text) is str else "%s" % (text,)
            is_unwanted = is_only_word and self.wanted_words is not None and text not in self.wanted_words
            label = 0 if is_unwanted else self.number(text)
            self.nodes = <FlatNode*>reserve(self, &self.node_buffer, (node + 1) * sizeof(FlatNode))
            item = self.nodes + node
            item[0] = FlatNode(<PyObject*>value, label, parent, NONE, NONE, UNKNOWN, 0, 0, 0, words, 0)
            if parent != NONE:
                above = self.nodes + parent
                item.previous, above.last_child = above.last_child, node
                item.place = 0 if item.previous == NONE else self.nodes[item.previous].place + 1
            if type(value) is Tree:
                item.arity = len(children_of(<Tree>value))
            else:
                words += 1
            parent, node = node, node + 1
            # Close every node that has had all its children.
            while item.arity == (0 if item.last_child == NONE else self.nodes[item.last_child].place + 1):
                item.after, item.end, parent = node, words, item.parent
                if parent == NONE:
                    self.size = node
                    return 0
                item = self.nodes + parent
            value = children_of(<Tree>item.value)[
                0 if item.last_child == NONE else self.nodes[item.last_child].place + 1
            ]

    cdef int number(self, str text) except -1:
        known = self.numbers.get(text)
        if known is None:
            known = self.numbers[text] = len(self.texts)
            self.texts.append(text)
        return known

    cdef bint is_word(self, int node) noexcept:
        return type(<object>self.nodes[node].value) is not Tree

    cdef int reach(self, Move move, int argument, int origin, int last) except -2:
        """The node that a move from `origin` reaches after `last`, which is NONE at first."""
        cdef FlatNode* nodes = self.nodes
        cdef int node = origin if last == NONE else last, parent = nodes[node].parent
        if move == Move.SELF or (last == NONE and move in (Move.SELF_AND_CHILDREN, Move.PROJECTIONS)):
            return origin
        if move in (Move.CHILDREN, Move.SELF_AND_CHILDREN):
            return self.child(origin, 1) if node == origin else self.next_sister(last)
        if move == Move.ANYWHERE:
            return last + 1 if last + 1 < self.size else NONE
        if move in (Move.DESCENDANTS, Move.LEAVES):
            node += 1
            while move == Move.LEAVES and node < nodes[origin].after and nodes[node].arity:
                node += 1
            return node if node < nodes[origin].after else NONE
        if move == Move.NTH_LEAF:
            return self.leaf(node, argument)
        if move == Move.NEXT_SISTER:
            return self.next_sister(node)
        if move == Move.PREVIOUS_SISTER:
            return nodes[node].previous
        if move == Move.NTH_CHILD:
            return self.child(node, argument)
        if move == Move.ONLY_CHILD:
            return node + 1 if nodes[node].arity == 1 else NONE
        if move == Move.HEAD_CHILD:
            return self.head_child(node)
        if move == Move.HEAD_WORD:
            while node != NONE and not self.is_word(node):
                node = self.head_child(node)
            return node
        if move in (Move.ADJACENT_AFTER, Move.AFTER, Move.ADJACENT_BEFORE, Move.BEFORE):
            return self.neighbour(move, origin, last)
        if parent == NONE or move == Move.PARENT:
            return parent
        if move == Move.SISTERS:
            node = parent + 1 if last == NONE else self.next_sister(last)
            return self.next_sister(node) if node == origin else node
        if move == Move.PARENT_OF_NTH:
            node = nodes[node].place + 1 if argument > 0 else nodes[node].place - nodes[parent].arity
            return parent if node == argument else NONE
        if move == Move.PARENT_OF_ONLY:
            return parent if nodes[parent].arity == 1 else NONE
        return parent if self.head_child(parent) == node else NONE

    cdef int neighbour(self, Move move, int origin, int last) noexcept:
        cdef FlatNode* nodes = self.nodes
        cdef int node = origin if last == NONE else last
        if move == Move.BEFORE:
            node -= 1
            while node != NONE and nodes[node].after > origin:
                node -= 1
            return node
        if move == Move.ADJACENT_BEFORE:
            if last != NONE:
                return nodes[last].last_child
            while nodes[node].previous == NONE and nodes[node].parent != NONE:
                node = nodes[node].parent
            return nodes[node].previous
        if move == Move.ADJACENT_AFTER and last != NONE:
            return self.child(last, 1)
        node = nodes[origin].after if last == NONE else last + 1
        return node if node < self.size else NONE

    cdef int leaf(self, int node, int number) noexcept:
        """The leaf counted from 1, or from -1 at the end."""
        cdef int step = 1 if number > 0 else -1, leaf = node if number > 0 else self.nodes[node].after - 1
        while node <= leaf < self.nodes[node].after:
            if self.nodes[leaf].arity == 0:
                number -= step
                if number == 0:
                    return leaf
            leaf += step
        return NONE

    cdef int next_sister(self, int node) noexcept:
        cdef int parent = self.nodes[node].parent
        return NONE if parent == NONE or self.nodes[parent].last_child == node else self.nodes[node].after

    cdef int child(self, int node, int number) noexcept:
        """The child counted from 1, or from -1 at the end."""
        cdef int child = node + 1 if number > 0 else self.nodes[node].last_child
        if abs(number) > self.nodes[node].arity:
            return NONE
        for _ in range(abs(number) - 1):
            child = self.nodes[child].after if number > 0 else self.nodes[child].previous
        return child

    cdef int head_child(self, int node) except -2:
        cdef FlatNode* item = self.nodes + node
        cdef int child
        cdef list children, labels
        if item.head_child == UNKNOWN:
            child = self.child(node, 1)
            if item.arity > 1 and item.start < item.end:
                children, labels = [], []
                while child != NONE:
                    if self.nodes[child].start < self.nodes[child].end:
                        children.append(child)
                        labels.append(self.texts[self.nodes[child].label])
                    child = self.next_sister(child)
                child = children[self.heads.head(self.texts[item.label], labels)]
            item.head_child = child
        return item.head_child
