"""Applies the three tables of patterns to a tree: tags, then heads, then relations."""

cimport cython

from fastpcfg.trees.pattern.flat_tree cimport NONE, FlatNode, FlatTree, Move
from fastpcfg.trees.pattern.matching cimport Matcher
from fastpcfg.trees.tree cimport Tree

from fastpcfg.errors import TreeError

# UD gives a function word no dependents but its own other parts, so the rest pass to its head.
cdef frozenset FUNCTIONAL = frozenset(["aux", "aux:pass", "cop", "case", "mark", "cc", "punct"])
cdef frozenset PARTS = frozenset(["fixed", "goeswith", "conj"])
cdef dict CLOSERS = dict(
    zip("( [ { -lrb- -lsb- -lcb- < << “ ‘ `` ` \" '".split(), ") ] } -rrb- -rsb- -rcb- > >> ” ' '' ' \" '".split())
)


@cython.final
cdef class Linker:
    """`names` has each pattern's name. Tags come first, `heads` from that position, then `relations`."""

    cdef Matcher matcher
    cdef list names
    cdef int heads, relations, head_slot
    cdef object plain_word, plain_tag

    def __init__(self, Matcher matcher not None, list names, int heads, int relations, plain_word, plain_tag):
        self.matcher, self.names, self.heads, self.relations = matcher, names, heads, relations
        self.head_slot, self.plain_word, self.plain_tag = matcher.program.slots["head"], plain_word, plain_tag

    def link(self, Tree tree not None):
        """Lists of each word's universal tag, Penn tag, head and relation. The root's head is None."""
        self.matcher.load(tree)
        upos, xpos = self.tag_words()
        self.choose_heads()
        return (upos, xpos, *self.relate_words(len(upos)))

    cdef tuple tag_words(self):
        cdef FlatTree flat = self.matcher.flat
        cdef FlatNode* nodes = flat.nodes
        cdef list upos = [], xpos = [], tags = []
        cdef int node, rule
        for node in range(1, flat.size):
            if not flat.is_word(node):
                continue
            if nodes[nodes[node].parent].arity > 1:
                raise TreeError(
                    f"the word {flat.texts[nodes[node].label]!r} has no tag of its own; "
                    "`convert --clean --keep-functions` skips such trees, and says where they are"
                )
            tag = self.plain_tag(flat.texts[nodes[node - 1].label])
            nodes[node].label = flat.number(self.plain_word(flat.texts[nodes[node].label]))
            nodes[node - 1].label = flat.number(tag)
            xpos.append(tag)
            tags.append(node - 1)
        for node in tags:
            rule = self.matcher.first_fit(node, 0, self.heads)
            upos.append("X" if rule == NONE else self.names[rule])
        for node, universal, penn in zip(tags, upos, xpos):
            nodes[node].label = flat.number(f"{universal}-{penn}")
        return upos, xpos

    cdef int choose_heads(self) except -1:
        """From the bottom up, so that a pattern can ask for the heads of lower phrases."""
        cdef FlatNode* nodes = self.matcher.flat.nodes
        cdef int node, child
        for node in reversed(range(self.matcher.flat.size)):
            if nodes[node].arity > 1 and self.matcher.first_fit(node, self.heads, self.relations) != NONE:
                child = self.matcher.slots[self.head_slot]
                if child != NONE and nodes[child].parent == node and nodes[child].start < nodes[child].end:
                    nodes[node].head_child = child
        return 0

    cdef tuple relate_words(self, int count):
        cdef FlatTree flat = self.matcher.flat
        cdef FlatNode* nodes = flat.nodes
        cdef list heads = [None] * count, relations = ["root"] * count, moves = []
        cdef int node, word, rule, named
        for node in range(1, flat.size):
            if nodes[node].start == nodes[node].end or flat.head_child(nodes[node].parent) == node:
                continue
            word = self.head_word(node)
            heads[word] = self.head_word(nodes[node].parent)
            rule = self.matcher.first_fit(node, self.relations, len(self.names))
            relations[word] = "dep" if rule == NONE else self.names[rule]
            named = self.matcher.slots[self.head_slot]
            if named != NONE and nodes[named].start < nodes[named].end:
                moves.append((word, self.head_word(named)))
        for dependent, head in moves:
            if not is_below(head, dependent, heads):
                heads[dependent] = head
        for word in range(count):
            if heads[word] is not None and relations[word] not in PARTS:
                while relations[heads[word]] in FUNCTIONAL:
                    heads[word] = heads[heads[word]]
        self.attach_pairs(heads, relations)
        return heads, relations

    cdef int attach_pairs(self, list heads, list relations) except -1:
        """Brackets and quotes depend on the head of what they enclose, wherever the tree has put them."""
        cdef FlatTree flat = self.matcher.flat
        cdef list opened = []
        cdef int node, start, end, word
        for node in range(flat.size):
            end = flat.nodes[node].start
            if not flat.is_word(node) or relations[end] != "punct":
                continue
            mark = flat.texts[flat.nodes[node].label]
            if opened and opened[len(opened) - 1][1] == mark:
                start = opened.pop()[0]
                tops = [
                    word
                    for word in range(start + 1, end)
                    if relations[word] != "punct" and (heads[word] is None or not start < heads[word] < end)
                ]
                if len(tops) == 1 and relations[tops[0]] not in FUNCTIONAL:
                    heads[start] = heads[end] = tops[0]
            elif mark in CLOSERS:
                opened.append((end, CLOSERS[mark]))
        return 0

    cdef int head_word(self, int node) except -1:
        return self.matcher.flat.nodes[self.matcher.flat.reach(Move.HEAD_WORD, 0, node, NONE)].start


cdef bint is_below(word, ancestor, list heads) except -1:
    while word is not None and word != ancestor:
        word = heads[word]
    return word is not None
