"""Runs compiled search patterns over trees, by backtracking."""

cimport cython
from libc.string cimport memset

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Scratch, reserve, reserve_zeroed
from fastpcfg.trees.pattern.flat_tree cimport NONE, FlatNode, FlatTree, Move
from fastpcfg.trees.tree cimport Tree

from fastpcfg.trees.pattern.labels import basic_category
from fastpcfg.trees.pattern.relations import related


cdef enum:
    UNTESTED, FAILS, FITS


# Between trees, what is known of labels and words is forgotten if it has grown past either size.
cdef enum:
    CACHED_LABELS = 1 << 16
    CACHED_VERDICTS = 1 << 23


@cython.final
cdef class Match:
    """`node` is a Tree or a word, over the tokens `start` to `end` of the tree numbered `index` from 0."""

    cdef readonly object node
    cdef readonly dict names
    cdef dict captured
    cdef readonly Tree tree
    cdef readonly Py_ssize_t index, start, end

    @property
    def variables(self):
        return self.captured or {}

    def __repr__(self):
        return f"<Match {self.node} at {self.start}:{self.end} of tree {self.index}>"


@cython.final
cdef class Matcher(Scratch):
    """Holds the scratch memory of one search, so it serves one thread."""

    def __init__(self, program, heads, category=basic_category):
        cdef int slots = len(program.slots)
        self.program, self.category, self.links = program, category, {}
        self.flat = FlatTree(heads, program.literals())
        self.tests = [description.test(category) for description in program.descriptions]
        self.patterns, self.descriptions, self.rows = len(program.entries), len(self.tests), program.rows
        size = len(program.instructions) * sizeof(Instruction)
        self.code = <Instruction*>reserve(self, &self.code_buffer, size)
        for position, instruction in enumerate(program.instructions):
            self.code[position] = instruction._asdict()
        self.entries = <int*>reserve(self, &self.entry_buffer, self.patterns * sizeof(int))
        for position, entry in enumerate(program.entries):
            self.entries[position] = entry
        self.registers = <int*>reserve(self, &self.register_buffer, program.registers * sizeof(int))
        self.slots = <int*>reserve(self, &self.slot_buffer, 2 * slots * sizeof(int))
        self.filled = self.slots + slots
        memset(self.slots, NONE, slots * sizeof(int))

    def matches(self, Tree tree not None, Py_ssize_t index):
        """The matches of each pattern in turn, in preorder."""
        self.load(tree)
        self.found, self.index = [], index
        for pattern in range(self.patterns):
            self.search(pattern)
        return self.found

    def counts(self, Tree tree not None):
        """The number of matches of each pattern."""
        cdef list counts = []
        self.load(tree)
        for pattern in range(self.patterns):
            self.search(pattern)
            counts.append(self.count)
        return counts

    cdef int load(self, Tree tree) except -1:
        cdef size_t labels = len(self.flat.texts), flags
        if labels > CACHED_LABELS or labels * self.descriptions > CACHED_VERDICTS:
            self.flat, self.judged_labels = FlatTree(self.flat.heads, self.flat.wanted_words), 0
        self.flat.load(tree)
        flags = <size_t>self.flat.size * self.rows
        self.flags = <char*>reserve_zeroed(self, &self.flag_buffer, flags)
        self.links.clear()
        self.found = None
        return 0

    cdef int judge(self, int label, int description) except -1:
        cdef size_t width = self.descriptions, labels = len(self.flat.texts), judged = self.judged_labels
        if label >= self.judged_labels:
            self.verdicts = <char*>reserve(self, &self.verdict_buffer, labels * width)
            memset(self.verdicts + judged * width, UNTESTED, (labels - judged) * width)
            self.judged_labels = labels
        cdef bint fits = self.tests[description](self.flat.texts[label])
        self.verdicts[label * width + description] = FITS if fits else FAILS
        return fits

    cdef int fits(self, int node, int description) except -1:
        cdef int label = self.flat.nodes[node].label, verdict = UNTESTED
        if description == NONE:
            return True
        if label < self.judged_labels:
            verdict = self.verdicts[<size_t>label * self.descriptions + description]
        return self.judge(label, description) if verdict == UNTESTED else verdict == FITS

    cdef int first_fit(self, int node, int first, int end) except -2:
        """The first pattern in a range that the node fits, whose names stay in the slots; or NONE."""
        cdef int pattern
        self.empty(0)
        self.registers[0] = node
        for pattern in range(first, end):
            if self.fits(node, self.code[self.entries[pattern]].description):
                if self.run(self.entries[pattern]):
                    return pattern
        return NONE

    cdef int search(self, int pattern) except -1:
        cdef int node, description = self.code[self.entries[pattern]].description
        self.count = 0
        for node in range(self.flat.size):
            if self.fits(node, description):
                self.first_fit(node, pattern, pattern + 1)
        return 0

    # The recursion is as deep as the pattern is long. A failure leaves the slots as they were.
    cdef int run(self, int position) except -1:
        if position == NONE:
            return True
        cdef Instruction* step = self.code + position
        cdef int kept = self.filled_count
        if step.operation == Operation.VISIT:
            return self.visit(step)
        if step.operation == Operation.EITHER:
            return self.run(step.then) or self.run(step.other)
        if step.operation == Operation.REPORT:
            self.count += 1
            if self.found is not None:
                self.report()
            return not step.repeats
        if step.operation == Operation.MAYBE:
            self.registers[step.target] = False
            return self.run(step.other) or (not self.registers[step.target] and self.run(step.then))
        if step.operation == Operation.MET:
            self.registers[step.target] = True
            return self.run(step.then)
        if self.run(step.other) == (step.operation == Operation.ONCE) and self.run(step.then):
            return True
        self.empty(kept)
        return False

    cdef int visit(self, Instruction* step) except -1:
        cdef int origin = self.registers[step.source], node = self.reach(step, origin, NONE)
        cdef int kept = self.filled_count
        cdef char* failed = NULL
        if step.failures != NONE:
            failed = self.flags + <size_t>step.failures * self.flat.size
        while node != NONE:
            tick(&self.work, 1)
            if self.fits(node, step.description) and not (failed and failed[node]):
                self.registers[step.target] = node
                if self.agrees(step, node) and self.run(step.then):
                    return True
                self.empty(kept)
                if failed:
                    failed[node] = True
            node = self.reach(step, origin, node) if step.repeats else NONE
        return False

    cdef int agrees(self, Instruction* step, int node) except -1:
        """Checks the node against the names and variables so far, and adds its own."""
        cdef int label = self.flat.nodes[node].label, other, slot
        if step.same_as != NONE and self.slots[step.same_as] != node:
            return False
        if step.same_label_as != NONE:
            if self.slots[step.same_label_as] == NONE:
                return False
            other = self.flat.nodes[self.slots[step.same_label_as]].label
            if other != label and not (
                step.by_category
                and self.category(self.flat.texts[other]) == self.category(self.flat.texts[label])
            ):
                return False
        if step.captures != NONE:
            text = self.flat.texts[label]
            for capture, slot in self.program.captures[step.captures]:
                regex, by_category = capture.source
                group = regex.search(self.category(text) if by_category else text)[capture.group]
                other = NONE if group is None else self.flat.number(group)
                if self.slots[slot] == NONE and other != NONE:
                    self.fill(slot, other)
                elif self.slots[slot] != other:
                    return False
        if step.name != NONE:
            self.fill(step.name, node)
        return True

    cdef void fill(self, int slot, int value) noexcept:
        self.slots[slot], self.filled[self.filled_count] = value, slot
        self.filled_count += 1

    cdef void empty(self, int kept) noexcept:
        while self.filled_count > kept:
            self.filled_count -= 1
            self.slots[self.filled[self.filled_count]] = NONE

    cdef int reach(self, Instruction* step, int origin, int last) except -2:
        cdef FlatNode* nodes = self.flat.nodes
        cdef int node = origin if last == NONE else last
        if step.move < Move.LINKED:
            return self.flat.reach(step.move, step.argument, origin, last)
        if step.move == Move.LINKED:
            return self.linked(step.argument).get((origin, last), NONE)
        if step.move >= Move.CHAIN_AFTER:
            return self.chain_sideways(step, origin, last)
        cdef bint goes_on = last == NONE or self.fits(last, step.argument)
        if step.move == Move.CHAIN_UP:
            return nodes[node].parent if goes_on else NONE
        node = node + 1 if goes_on else nodes[node].after
        return node if node < nodes[origin].after else NONE

    cdef int chain_sideways(self, Instruction* step, int origin, int last) except -2:
        """Sweeps away from the origin. Each link of the chain flags its neighbours, which lie further on."""
        cdef bint forward = step.move == Move.CHAIN_AFTER
        cdef Move adjacent = Move.ADJACENT_AFTER if forward else Move.ADJACENT_BEFORE
        cdef char* reached = self.flags + <size_t>step.reached * self.flat.size
        cdef int node = origin if last == NONE else last, neighbour
        if last == NONE:
            memset(reached, 0, self.flat.size)
        if last == NONE or self.fits(last, step.argument):
            neighbour = self.flat.neighbour(adjacent, node, NONE)
            while neighbour != NONE:
                reached[neighbour] = True
                neighbour = self.flat.neighbour(adjacent, node, neighbour)
        while True:
            node += 1 if forward else -1
            if not 0 <= node < self.flat.size:
                return NONE
            if reached[node]:
                return node

    cdef dict linked(self, int relation):
        """For a word and the last word tried, the next one that it is in this relation with."""
        cdef int node
        if relation not in self.links:
            name, upward = self.program.word_relations[relation]
            words = [node for node in range(self.flat.size) if self.flat.is_word(node)]
            successors, latest = {}, {}
            for dependent, head in sorted(set(related(self.flat.tree, name, self.flat.heads))):
                origin, target = words[dependent if upward else head], words[head if upward else dependent]
                successors[origin, latest.get(origin, NONE)] = target
                latest[origin] = target
            self.links[relation] = successors
        return self.links[relation]

    cdef int report(self) except -1:
        cdef FlatNode* node = self.flat.nodes + self.registers[0]
        cdef Match match = Match.__new__(Match)
        cdef int slot
        match.node, match.tree, match.index = <object>node.value, self.flat.tree, self.index
        match.start, match.end, match.names = node.start, node.end, {}
        if self.filled_count:
            match.captured = {}
            for name, slot in self.program.slots.items():
                if self.slots[slot] == NONE:
                    continue
                if name.startswith("%"):
                    match.captured[name[1:]] = self.flat.texts[self.slots[slot]]
                else:
                    match.names[name] = <object>self.flat.nodes[self.slots[slot]].value
        self.found.append(match)
        return 0
