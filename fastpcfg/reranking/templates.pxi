# The features of a tree, after Collins (2000) and Charniak and Johnson (2005).

TEMPLATES = []


cdef int template(str name):
    TEMPLATES.append(name)
    return len(TEMPLATES) - 1


template("{}")  # a feature of the user's own is template 0 and its name

cdef int RULE = template("rule {}")
cdef int RULE_GRANDPARENT = template("rule {} under {}")
cdef int RULE_RULE = template("rule {} in the rule {}, side {}")
cdef int RULE_HEAD = template("rule {} headed by {}")
cdef int RULE_BEFORE = template("rule {} after {}")
cdef int RULE_AFTER = template("rule {} before {}")
cdef int PROJECTION = template("{} headed by {} under {}, side {}")
cdef int ANCESTORS = template("{} under {} under {}, head tag {}")

cdef int BIGRAM = template("siblings in {}: {} {}, side {}")
cdef int BIGRAM_GRANDPARENT = template("siblings in {}: {} {}, under {}")
cdef int TRIGRAM = template("siblings in {}: {} {} {}")
cdef int BIGRAM_HEADS = template("siblings in {}: {} {}, headed by {} {}")
cdef int BIGRAM_PARENT_HEAD = template("siblings in {}: {} {}, side {} of the head {}")
cdef int SPLIT = template("siblings in {}: {} {}, meeting at {} {}")
cdef int SPLIT_SIZES = template("siblings in {}: {} {}, of at least {} and {} words")

cdef int DEPENDENCY = template("dependency in {}, side {}: {} takes {} headed by {}")
cdef int DISTANCE = template("dependency in {}, side {}: {} takes {} headed by {} at a distance of at least {}")
cdef int CONTENT = template("dependency: {} takes {} and its {}")
cdef int CONTENT_PAIR = template("dependency of content words in {}, side {}: {} takes {}")
cdef int CHAIN = template("dependency chain: {} takes {} on side {}, which takes {} on side {}")
cdef int NEIGHBOURS = template("dependents of {}, side {}: {} and then {}")

cdef int PARALLEL = template("coordination in {}: same label {}, same rule {}, same head tag {}, same first word {}")
cdef int PARALLEL_LENGTH = template("coordination in {}: lengths differ by at least {}, longer side {}, last {}")
cdef int CONJUNCTS = template("coordination in {}: {} and {}")

cdef int RIGHT_BRANCH = template("right branching: a phrase reaches the last word, {}")
cdef int HEAVY = template("heaviness: {} of at least {} words, at least {} from the end, before punctuation {}")
cdef int HEAVY_PARENT = template("heaviness: {} of at least {} words under {}, side {}")
cdef int OPENING = template("{} opens between {} and {}")
cdef int CLOSING = template("{} closes between {} and {}")
cdef int BEFORE = template("{} comes after {} {}")
cdef int AFTER = template("{} comes before {} {}")
cdef int OUTSIDE = template("{} stands between {} and {}")
cdef int ENDS = template("{} runs from {} to {}")

cdef int WORD = template("word {} tagged {} under {} under {}")
cdef int CONTEXT = template("word {} tagged {} between {} and {}")
cdef int TAGS = template("tags {} {} {}")


cdef inline int32_t size_class(int size) noexcept nogil:
    """The least size of its class."""
    return size if size < 6 else 6 if size < 9 else 9 if size < 14 else 14 if size < 22 else 22


cdef inline int32_t label_of(HeadedTree tree, int number) noexcept nogil:
    return tree.nodes[number].label if number >= 0 else NONE


cdef inline int32_t side_of(HeadedTree tree, int number) noexcept nogil:
    """Where a node stands from its parent's head."""
    cdef int parent = tree.nodes[number].parent
    cdef int head = tree.nodes[parent].head_child if parent >= 0 else number
    return LEFT if number < head else HEAD if number == head else RIGHT


cdef int add_features(FeatureTally tally, HeadedTree tree) except -1 nogil:
    cdef int number, last = tree.length
    while last > 0 and tree.tokens[last - 1].punctuation:
        last -= 1
    for number in range(tree.size):
        if tree.nodes[number].first < 0:
            add_word_features(tally, tree, &tree.nodes[number])
        else:
            add_rule_features(tally, tree, number)
            add_span_features(tally, tree, number, last)
            add_child_features(tally, tree, number)
    return 0


cdef int add_word_features(FeatureTally tally, HeadedTree tree, Node* node) except -1 nogil:
    cdef Token* token = &tree.tokens[node.start]
    cdef int32_t parent = label_of(tree, node.parent)
    cdef int32_t grandparent = label_of(tree, tree.nodes[node.parent].parent) if node.parent >= 0 else NONE
    add(tally, WORD, token.word, token.tag, NONE, NONE, 0, 0)
    add(tally, WORD, token.word, token.tag, parent, NONE, 0, 0)
    add(tally, WORD, token.word, token.tag, parent, grandparent, 0, 0)
    add(tally, WORD, token.form, token.tag, parent, NONE, 0, 0)
    add(tally, CONTEXT, NONE, token.tag, (token - 1).word, NONE, 0, 0)
    add(tally, CONTEXT, NONE, token.tag, NONE, token[1].word, 0, 0)
    add(tally, CONTEXT, token.word, token.tag, (token - 1).tag, NONE, 0, 0)
    add(tally, CONTEXT, token.word, token.tag, NONE, token[1].tag, 0, 0)
    add(tally, CONTEXT, token.form, token.tag, (token - 1).form, NONE, 0, 0)
    return add(tally, TAGS, (token - 1).tag, token.tag, token[1].tag, 0, 0, 0)


cdef int add_rule_features(FeatureTally tally, HeadedTree tree, int number) except -1 nogil:
    cdef Node* node = &tree.nodes[number]
    cdef Token* head = &tree.tokens[node.head]
    cdef int32_t parent = label_of(tree, node.parent), side = side_of(tree, number)
    add(tally, RULE, node.rule, 0, 0, 0, 0, 0)
    add(tally, RULE_GRANDPARENT, node.rule, parent, 0, 0, 0, 0)
    add(tally, RULE_HEAD, node.rule, head.word, 0, 0, 0, 0)
    add(tally, RULE_HEAD, node.rule, head.tag, 0, 0, 0, 0)
    add(tally, RULE_BEFORE, node.rule, tree.tokens[node.start - 1].tag, 0, 0, 0, 0)
    add(tally, RULE_AFTER, node.rule, tree.tokens[node.end].tag, 0, 0, 0, 0)
    add(tally, PROJECTION, node.label, head.word, parent, side, 0, 0)
    if node.parent >= 0:
        add(tally, RULE_RULE, node.rule, tree.nodes[node.parent].rule, side, 0, 0, 0)
        add(tally, ANCESTORS, node.label, parent, label_of(tree, tree.nodes[node.parent].parent), head.tag, 0, 0)
    return 0


cdef int add_span_features(FeatureTally tally, HeadedTree tree, int number, int last_word) except -1 nogil:
    cdef Node* node = &tree.nodes[number]
    cdef Token* first = &tree.tokens[node.start]
    cdef Token* last = &tree.tokens[node.end - 1]
    cdef int32_t label = node.label, size = size_class(node.end - node.start)
    add(tally, RIGHT_BRANCH, NO + (node.start < last_word <= node.end), 0, 0, 0, 0, 0)
    add(tally, HEAVY, label, size, size_class(max(last_word - node.end, 0)), NO + last[1].punctuation, 0, 0)
    add(tally, HEAVY_PARENT, label, size, label_of(tree, node.parent), side_of(tree, number), 0, 0)
    add(tally, OPENING, label, (first - 1).tag, first.tag, 0, 0, 0)
    add(tally, OPENING, label, (first - 1).word, NONE, 0, 0, 0)
    add(tally, OPENING, label, (first - 1).word, first.tag, 0, 0, 0)
    add(tally, OPENING, label, (first - 1).tag, first.word, 0, 0, 0)
    add(tally, CLOSING, label, last.tag, last[1].tag, 0, 0, 0)
    add(tally, CLOSING, label, last.word, last[1].tag, 0, 0, 0)
    add(tally, CLOSING, label, last.tag, last[1].word, 0, 0, 0)
    add(tally, OPENING, label, (first - 1).word, first.word, 0, 0, 0)
    add(tally, CLOSING, label, NONE, last[1].word, 0, 0, 0)
    add(tally, CLOSING, label, last.form, last[1].form, 0, 0, 0)
    add(tally, BEFORE, label, (first - 2).tag, (first - 1).tag, 0, 0, 0)
    add(tally, BEFORE, label, (first - 2).word, (first - 1).tag, 0, 0, 0)
    add(tally, AFTER, label, last[1].tag, last[2].tag, 0, 0, 0)
    add(tally, OUTSIDE, label, (first - 1).word, last[1].word, 0, 0, 0)
    add(tally, OUTSIDE, label, (first - 1).tag, last[1].tag, 0, 0, 0)
    add(tally, ENDS, label, first.tag, last.tag, 0, 0, 0)
    return add(tally, ENDS, label, first.word, last.tag, 0, 0, 0)


cdef int add_child_features(FeatureTally tally, HeadedTree tree, int number) except -1 nogil:
    cdef Node* node = &tree.nodes[number]
    cdef int child = node.first, before = -1, conjunct = -1
    cdef int32_t label, side, earlier = NONE, previous = NONE, parent = label_of(tree, node.parent)
    cdef bint joined = False
    while True:
        label, side = label_of(tree, child), side_of(tree, child) if child >= 0 else RIGHT
        add(tally, BIGRAM, node.label, previous, label, side, 0, 0)
        add(tally, BIGRAM_GRANDPARENT, node.label, previous, label, parent, 0, 0)
        add(tally, BIGRAM_PARENT_HEAD, node.label, previous, label, side, tree.tokens[node.head].word, 0)
        if before >= 0:
            add(tally, TRIGRAM, node.label, earlier, previous, label, 0, 0)
        if child < 0:
            return 0
        if before >= 0:
            add_neighbour_features(tally, tree, node, &tree.nodes[before], &tree.nodes[child], side)
        if side != HEAD:
            add_dependency_features(tally, tree, number, &tree.nodes[child], side)
        if tree.nodes[child].conjunction:
            joined = conjunct >= 0
        elif not tree.nodes[child].punctuation:
            if joined:
                add_coordination_features(tally, tree, node, &tree.nodes[conjunct], &tree.nodes[child])
            conjunct, joined = child, False
        earlier, previous, before, child = previous, label, child, tree.nodes[child].next


cdef int add_neighbour_features(
    FeatureTally tally, HeadedTree tree, Node* node, Node* left, Node* right, int32_t side
) except -1 nogil:
    cdef Token* one = &tree.tokens[left.head]
    cdef Token* other = &tree.tokens[right.head]
    cdef Token* split = &tree.tokens[right.start]
    add(tally, BIGRAM_HEADS, node.label, left.label, right.label, one.word, NONE, 0)
    add(tally, BIGRAM_HEADS, node.label, left.label, right.label, NONE, other.word, 0)
    add(tally, SPLIT, node.label, left.label, right.label, (split - 1).tag, split.tag, 0)
    add(tally, SPLIT, node.label, left.label, right.label, (split - 1).word, NONE, 0)
    add(tally, SPLIT, node.label, left.label, right.label, NONE, split.word, 0)
    add(
        tally, SPLIT_SIZES, node.label, left.label, right.label,
        size_class(left.end - left.start), size_class(right.end - right.start), 0,
    )
    return add(tally, NEIGHBOURS, tree.tokens[node.head].tag, side, one.tag, other.tag, 0, 0)


cdef int add_dependency_features(
    FeatureTally tally, HeadedTree tree, int number, Node* child, int32_t side
) except -1 nogil:
    cdef Node* node = &tree.nodes[number]
    cdef Token* head = &tree.tokens[node.head]
    cdef Token* dependent = &tree.tokens[child.head]
    cdef Token* content = &tree.tokens[child.content]
    cdef Token* head_content = &tree.tokens[tree.nodes[node.head_child].content]
    cdef int32_t distance = size_class(child.start - node.head if side == RIGHT else node.head + 1 - child.end)
    add(tally, DEPENDENCY, node.label, side, head.tag, child.label, dependent.tag, 0)
    add(tally, DEPENDENCY, node.label, side, head.word, child.label, dependent.tag, 0)
    add(tally, DEPENDENCY, node.label, side, head.tag, child.label, dependent.word, 0)
    add(tally, DEPENDENCY, NONE, side, head.word, NONE, dependent.word, 0)
    add(tally, DISTANCE, node.label, side, head.tag, child.label, dependent.tag, distance)
    add(tally, DISTANCE, node.label, side, NONE, NONE, dependent.word, distance)
    if content != dependent:
        add(tally, CONTENT, node.label, dependent.word, content.word, 0, 0, 0)
        add(tally, CONTENT, head.tag, dependent.word, content.tag, 0, 0, 0)
        add(tally, CONTENT, head.word, dependent.word, content.tag, 0, 0, 0)
    if content != dependent or head_content != head:
        add(tally, CONTENT_PAIR, node.label, side, head_content.word, content.word, 0, 0)
        add(tally, CONTENT_PAIR, node.label, side, head_content.tag, content.tag, 0, 0)
    # Unary chains have no dependents, so a few steps reach the top of all but the deepest projections.
    for _ in range(8):
        if side_of(tree, number) != HEAD:
            return add(
                tally, CHAIN, tree.tokens[tree.nodes[tree.nodes[number].parent].head].tag, head.tag,
                side_of(tree, number), dependent.tag, side, 0,
            )
        number = max(tree.nodes[number].parent, 0)
    return 0


cdef int add_coordination_features(
    FeatureTally tally, HeadedTree tree, Node* node, Node* left, Node* right
) except -1 nogil:
    cdef Token* one = &tree.tokens[left.head]
    cdef Token* other = &tree.tokens[right.head]
    cdef int32_t same_label = NO + (left.label == right.label), same_rule = NO + (left.key == right.key)
    cdef int32_t same_tag = NO + (one.tag == other.tag)
    cdef int32_t same_start = NO + (tree.tokens[left.start].word == tree.tokens[right.start].word != UNKNOWN)
    cdef int longer = (right.end - right.start) - (left.end - left.start)
    add(tally, PARALLEL, NONE, same_label, same_rule, same_tag, same_start, 0)
    add(tally, PARALLEL, node.label, same_label, same_rule, same_tag, NONE, 0)
    add(
        tally, PARALLEL_LENGTH, NONE, size_class(max(longer, -longer)), RIGHT if longer >= 0 else LEFT,
        NO + (right.next < 0), 0, 0,
    )
    add(tally, CONJUNCTS, node.label, left.rule, right.rule, 0, 0, 0)
    add(tally, CONJUNCTS, node.label, one.tag, other.tag, 0, 0, 0)
    return add(tally, CONJUNCTS, NONE, one.word, other.word, 0, 0, 0)
