# Trees as arrays of nodes that know their spans and heads.

cdef struct Node:
    # Numbers of nodes and tokens are -1 for none. A word with its tag is one node, without children.
    int32_t label, rule, parent, first, next, head_child, start, end
    int32_t head  # the token
    int32_t content  # as `head`, but past a preposition, an auxiliary or a complementizer
    bint punctuation, conjunction
    uint64_t label_hash, key  # the key is a hash of its rule, known or not


cdef struct Token:
    int32_t word, form, tag
    bint punctuation


@cython.final
cdef class HeadedTree(Scratch):
    """One tree at a time, in preorder. Two tokens that stand for none lie beyond each end."""

    cdef object symbols
    cdef dict word_cache, label_cache, rule_cache
    cdef list labels
    cdef Buffer node_room, token_room
    cdef Node* nodes
    cdef Token* tokens
    cdef int size, length

    def __cinit__(self, symbols):
        self.symbols, self.label_cache, self.rule_cache = symbols, symbols.label_cache, symbols.rule_cache
        self.word_cache = symbols.word_cache

    cdef int read(self, Tree tree) except -1:
        cdef list items = walk(tree)
        cdef int top = -1, number
        self.nodes = <Node*>reserve(self, &self.node_room, len(items) * sizeof(Node))
        self.tokens = <Token*>reserve(self, &self.token_room, (len(items) + 4) * sizeof(Token)) + 2
        self.size = self.length = 0
        self.labels = []
        for item in items:
            if item is end:
                number, top = top, self.nodes[top].parent
                self.close(number)
            elif type(item) is Tree:
                top = self.open((<Tree>item).label, top, len(children_of(<Tree>item)) == 1)
            elif self.nodes[top].head_child == 0:
                self.add_word(item, top)
            else:
                # A word that has sisters gets a tag without a name.
                number = self.open("", top, True)
                self.add_word(item, number)
                self.close(number)
        for number in range(2):
            self.tokens[-1 - number] = self.tokens[self.length + number] = Token(NONE, NONE, NONE, False)
        return 0

    cdef int open(self, object label, int parent, bint has_one_child) except -1:
        """Until a node is closed, `head_child` is 0 if it has one child, and `next` is its last child."""
        cdef tuple known = self.label_cache.get(label) or self.symbols.label(label)
        self.nodes[self.size] = Node(
            known[0], NONE, parent, -1, -1, has_one_child - 1, self.length, 0, -1, -1, known[1], known[2],
            <uint64_t><int64_t>known[3], 0,
        )
        self.labels.append(label)
        self.size += 1
        return self.size - 1

    cdef int add_word(self, object leaf, int number) except -1:
        cdef Node* node = &self.nodes[number]
        cdef tuple known = self.word_cache.get(leaf) or self.symbols.word(leaf)
        self.tokens[self.length] = Token(known[0], known[1], node.label, node.punctuation)
        node.head = node.content = self.length
        self.length += 1
        return 0

    cdef int close(self, int number) except -1:
        cdef Node* node = &self.nodes[number]
        node.end, node.next, node.head_child = self.length, -1, -1
        if node.start == node.end:
            self.size = number
            del self.labels[number:]
            return 0
        if node.first >= 0:
            self.find_head(number)
        if node.parent >= 0:
            node = &self.nodes[node.parent]
            if node.first < 0:
                node.first = number
            else:
                self.nodes[node.next].next = number
            node.next = number
        return 0

    cdef int find_head(self, int number) except -1:
        cdef Node* node = &self.nodes[number]
        cdef Node* head
        cdef uint64_t key = mix(1, node.label_hash)
        cdef int child = node.first
        while child >= 0:
            key, child = mix(key, self.nodes[child].label_hash), self.nodes[child].next
        cdef tuple known = self.rule_cache.get(key)
        if known is None:
            labels, child = [], node.first
            while child >= 0:
                labels.append(self.labels[child])
                child = self.nodes[child].next
            known = self.symbols.rule(key, self.labels[number], labels)
        node.rule, node.key, node.head_child = known[0], key, node.first
        for _ in range(<int>known[1]):
            node.head_child = self.nodes[node.head_child].next
        head = &self.nodes[node.head_child]
        node.head, node.content = head.head, head.content
        # A word that heads just one phrase after it is taken for a function word.
        if head.first < 0 and head.next >= 0 and self.nodes[head.next].first >= 0:
            if self.nodes[head.next].next < 0:
                node.content = self.nodes[head.next].content
        return 0
