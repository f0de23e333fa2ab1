"""Runs a compiled search pattern over trees, by backtracking on a flat copy of each."""

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.trees.tree cimport Tree

from fastpcfg.trees.pattern.relations import related


cpdef enum Operation:
    VISIT  # try each node that a move reaches, then go on
    EITHER  # `then`, or else `other`
    NOT  # `other` must fail
    ONCE  # `other` must succeed, and is not tried again


cpdef enum Move:
    SELF, CHILDREN, DESCENDANTS, PARENT, SISTERS, NEXT_SISTER, PREVIOUS_SISTER
    NTH_CHILD, PARENT_OF_NTH, ONLY_CHILD, PARENT_OF_ONLY, HEAD_CHILD, PARENT_OF_HEAD
    ADJACENT_AFTER, ADJACENT_BEFORE, AFTER, BEFORE, HEAD_WORD, LINKED, PROJECTIONS


cdef enum:
    NONE = -1
    UNKNOWN = -2
    MOST_NAMES = 64
    CACHED_LABELS = 1 << 18


cdef struct Instruction:
    Operation operation
    int then, other  # instructions, or NONE to accept
    Move move
    int argument
    bint repeats
    int source, target  # registers, which hold nodes
    int description, name, same_as
    bint remembers  # whether a node that fails here always will


# A node or a word. They are numbered in preorder.
cdef struct Item:
    PyObject* value
    uint64_t descriptions
    int parent, previous, last_child, head_child
    int after  # the first item past this subtree
    int place, arity
    int start, end


@cython.final
cdef class Match:
    """`node` is a Tree or a word, over the tokens `start` to `end` of the tree numbered `index` from 0."""

    cdef readonly object node
    cdef readonly dict names
    cdef readonly Tree tree
    cdef readonly Py_ssize_t index, start, end

    def __repr__(self):
        return f"<Match {self.node} at {self.start}:{self.end} of tree {self.index}>"


cdef inline object label_of(const Item* item):
    cdef object value = <object>item.value
    return (<Tree>value).label if type(value) is Tree else value


@cython.final
cdef class Matcher(Scratch):
    """Holds the scratch memory of one search, so it serves one thread."""

    cdef Buffer code_buffer, register_buffer, item_buffer, failure_buffer
    cdef Instruction* code
    cdef int* registers
    cdef Item* items
    cdef char* failed
    cdef int length, size, name_count
    cdef int named[MOST_NAMES]
    cdef long long work
    cdef object program, heads
    cdef dict links
    # Each description has a bit. `bits` remembers those of the labels and words that were tested.
    cdef dict literals, bits
    cdef list tests
    cdef uint64_t negated

    def __init__(self, program, heads):
        self.program, self.heads = program, heads
        self.length, self.name_count = len(program.instructions), len(program.names)
        if max(self.name_count, len(program.descriptions)) > MOST_NAMES:
            raise ValueError("the pattern has too many nodes")
        self.code = <Instruction*>reserve(self, &self.code_buffer, self.length * sizeof(Instruction))
        for position, instruction in enumerate(program.instructions):
            self.code[position] = instruction._asdict()
        self.registers = <int*>reserve(self, &self.register_buffer, program.registers * sizeof(int))
        self.links, self.literals, self.bits, self.tests = {}, {}, {}, []
        for position, description in enumerate(program.descriptions):
            bit = <uint64_t>1 << <int>position
            self.negated |= bit if description.negated else 0
            self.tests += [(test, bit) for test in description.tests]
            for text in description.literals:
                self.literals[text] = self.literals.get(text, 0) | bit

    def matches(self, Tree tree not None, Py_ssize_t index):
        """Each node of the tree that fits the pattern, in preorder."""
        cdef list found = []
        cdef int node, name, entry = self.length - 1, description = self.code[entry].description
        cdef Match match
        self.flatten(tree)
        self.failed = <char*>reserve(self, &self.failure_buffer, <size_t>self.size * self.length)
        memset(self.failed, 0, <size_t>self.size * self.length)
        self.links.clear()
        for node in range(self.size):
            if not self.fits(node, description):
                continue
            for name in range(self.name_count):
                self.named[name] = NONE
            self.registers[0] = node
            if self.run(entry):
                match = Match.__new__(Match)
                match.node, match.tree, match.index = <object>self.items[node].value, tree, index
                match.start, match.end, match.names = self.items[node].start, self.items[node].end, {}
                for name in range(self.name_count):
                    if self.named[name] != NONE:
                        match.names[self.program.names[name]] = <object>self.items[self.named[name]].value
                found.append(match)
        return found

    cdef int flatten(self, Tree tree) except -1:
        cdef int parent = NONE, node = 0, words = 0
        cdef object value = tree
        cdef Item* item
        cdef Item* above
        while True:
            self.items = <Item*>reserve(self, &self.item_buffer, (node + 1) * sizeof(Item))
            item = self.items + node
            item[0] = Item(<PyObject*>value, 0, parent, NONE, NONE, UNKNOWN, 0, 0, 0, words, 0)
            item.descriptions = self.classify(label_of(item)) ^ self.negated
            if parent != NONE:
                above = self.items + parent
                item.previous, above.last_child = above.last_child, node
                item.place = 0 if item.previous == NONE else self.items[item.previous].place + 1
            if type(value) is Tree:
                item.arity = len((<Tree>value).children)
            else:
                words += 1
            parent, node = node, node + 1
            # Close every node that has had all its children.
            while item.arity == (0 if item.last_child == NONE else self.items[item.last_child].place + 1):
                item.after, item.end, parent = node, words, item.parent
                if parent == NONE:
                    self.size = node
                    return 0
                item = self.items + parent
            value = (<Tree>item.value).children[
                0 if item.last_child == NONE else self.items[item.last_child].place + 1
            ]

    cdef inline uint64_t classify(self, label) except? 1:
        text = label if type(label) is str else str(label)
        if not self.tests:
            return self.literals.get(text, 0)
        bits = self.bits.get(text)
        if bits is None:
            bits = self.literals.get(text, 0)
            for test, bit in self.tests:
                if test(text):
                    bits |= bit
            if len(self.bits) >= CACHED_LABELS:
                self.bits.clear()
            self.bits[text] = bits
        return bits

    cdef inline bint fits(self, int node, int description) noexcept:
        return description == NONE or self.items[node].descriptions >> description & 1

    # The recursion is as deep as the pattern is long.
    cdef int run(self, int position) except -1:
        if position == NONE:
            return True
        cdef Instruction* step = self.code + position
        if step.operation == Operation.VISIT:
            return self.visit(step, self.failed + <size_t>position * self.size)
        if step.operation == Operation.EITHER:
            return self.run(step.then) or self.run(step.other)
        cdef int named[MOST_NAMES]
        memcpy(named, self.named, self.name_count * sizeof(int))
        if self.run(step.other) == (step.operation == Operation.ONCE) and self.run(step.then):
            return True
        memcpy(self.named, named, self.name_count * sizeof(int))
        return False

    cdef int visit(self, Instruction* step, char* failed) except -1:
        cdef int origin = self.registers[step.source], node = self.reach(step, origin, NONE)
        while node != NONE:
            tick(&self.work, 1)
            if (
                self.fits(node, step.description)
                and not failed[node]
                and (step.same_as == NONE or self.named[step.same_as] == node)
            ):
                self.registers[step.target] = node
                if step.name != NONE:
                    self.named[step.name] = node
                if self.run(step.then):
                    return True
                if step.name != NONE:
                    self.named[step.name] = NONE
                failed[node] = step.remembers
            node = self.reach(step, origin, node) if step.repeats else NONE
        return False

    cdef int reach(self, Instruction* step, int origin, int last) except -2:
        """The node that a move from `origin` reaches after `last`, which is NONE at first."""
        cdef Move move = step.move
        cdef int node = origin if last == NONE else last, parent = self.items[node].parent
        cdef Item* items = self.items
        if move == Move.SELF:
            return origin
        if move == Move.CHILDREN:
            return self.child(origin, 1) if last == NONE else self.next_sister(last)
        if move == Move.DESCENDANTS:
            return node + 1 if node + 1 < items[origin].after else NONE
        if move == Move.NEXT_SISTER:
            return self.next_sister(node)
        if move == Move.PREVIOUS_SISTER:
            return items[node].previous
        if move == Move.NTH_CHILD:
            return self.child(node, step.argument)
        if move == Move.ONLY_CHILD:
            return node + 1 if items[node].arity == 1 else NONE
        if move == Move.HEAD_CHILD:
            return self.head_child(node)
        if move == Move.HEAD_WORD:
            while node != NONE and type(<object>items[node].value) is Tree:
                node = self.head_child(node)
            return node
        if move == Move.LINKED:
            return self.linked(step.argument).get((origin, last), NONE)
        if move == Move.PROJECTIONS and last == NONE:
            return origin
        if move in (Move.ADJACENT_AFTER, Move.AFTER, Move.ADJACENT_BEFORE, Move.BEFORE):
            return self.neighbour(move, origin, last)
        if parent == NONE or move == Move.PARENT:
            return parent
        if move == Move.SISTERS:
            node = parent + 1 if last == NONE else self.next_sister(last)
            return self.next_sister(node) if node == origin else node
        if move == Move.PARENT_OF_NTH:
            node = items[node].place + 1 if step.argument > 0 else items[node].place - items[parent].arity
            return parent if node == step.argument else NONE
        if move == Move.PARENT_OF_ONLY:
            return parent if items[parent].arity == 1 else NONE
        return parent if self.head_child(parent) == node else NONE

    cdef int neighbour(self, Move move, int origin, int last) noexcept:
        cdef Item* items = self.items
        cdef int node = origin if last == NONE else last
        if move == Move.BEFORE:
            node -= 1
            while node != NONE and items[node].after > origin:
                node -= 1
            return node
        if move == Move.ADJACENT_BEFORE:
            if last != NONE:
                return items[last].last_child
            while items[node].previous == NONE and items[node].parent != NONE:
                node = items[node].parent
            return items[node].previous
        if move == Move.ADJACENT_AFTER and last != NONE:
            return self.child(last, 1)
        node = items[origin].after if last == NONE else last + 1
        return node if node < self.size else NONE

    cdef inline int next_sister(self, int node) noexcept:
        cdef int parent = self.items[node].parent
        return NONE if parent == NONE or self.items[parent].last_child == node else self.items[node].after

    cdef int child(self, int node, int number) noexcept:
        """The child counted from 1, or from -1 at the end."""
        cdef int child = node + 1 if number > 0 else self.items[node].last_child
        if abs(number) > self.items[node].arity:
            return NONE
        for _ in range(abs(number) - 1):
            child = self.items[child].after if number > 0 else self.items[child].previous
        return child

    cdef int head_child(self, int node) except -2:
        cdef Item* item = self.items + node
        cdef int child = self.child(node, 1)
        cdef list children, labels
        if item.head_child == UNKNOWN:
            if item.arity > 1 and item.start < item.end:
                children, labels = [], []
                while child != NONE:
                    if self.items[child].start < self.items[child].end:
                        children.append(child)
                        labels.append(label_of(self.items + child))
                    child = self.next_sister(child)
                child = children[self.heads.head(label_of(item), labels)]
            item.head_child = child
        return item.head_child

    cdef dict linked(self, int relation):
        """For a word and the last word tried, the next one that it is in this relation with."""
        cdef int node
        if relation not in self.links:
            name, upward = self.program.word_relations[relation]
            words = [node for node in range(self.size) if type(<object>self.items[node].value) is not Tree]
            successors, latest = {}, {}
            for dependent, head in sorted(set(related(<Tree>self.items[0].value, name, self.heads))):
                origin, target = words[dependent if upward else head], words[head if upward else dependent]
                successors[origin, latest.get(origin, NONE)] = target
                latest[origin] = target
            self.links[relation] = successors
        return self.links[relation]
