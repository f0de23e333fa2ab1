"""Scores one line of gold against one line of test by EVALB's rules, on bytes as EVALB does."""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset

from fastpcfg.evaluation.matcher cimport Bracket, Brackets, BracketMatcher
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve

cdef enum:
    VALID, ERROR, SKIP

# What the debugging table says of a word or bracket, besides 0 (wrong) and 1 (right).
cdef enum:
    DELETED = 5
    NOT_COMPARED = 9

cdef enum:
    RECENT_BITS = 11
    MOST_QUOTES = 1000  # in a sentence whose quotes are repaired


cdef struct Label:
    bint deleted
    bint without_length
    bint quote
    int cut  # the label up to its first - or =
    bint deleted_when_cut


cdef struct Word:
    const char* text
    int size
    int tag
    int kept  # how many times: see repair_quotes
    int kept_before


cdef struct Quote:
    Word* word
    int position
    bint deleted


cdef struct Node:
    int start
    int end
    int label
    int parent


cdef struct Counts:
    long long sentences, errors, skipped
    long long matched, gold, test, complete
    long long crossing, uncrossed, little_crossed
    long long words, tags


cdef inline bint is_space(char byte) noexcept:
    return byte == c" " or c"\t" <= byte <= c"\r"


cdef inline uint64_t eight_bytes(const char* at) noexcept:
    cdef uint64_t word
    memcpy(&word, at, 8)
    return word


cdef inline const char* atom_end(const char* at, const char* end) noexcept:
    """Steps eight bytes at a time to the first byte below `*`: a loop's exit would be mispredicted."""
    cdef uint64_t word, low
    while True:
        word = eight_bytes(at)
        low = (word - 0x2A2A2A2A2A2A2A2AULL) & ~word & 0x8080808080808080ULL
        if not low:
            at += 8
            continue
        at += (((low & (~low + 1)) >> 7) * 0x0001020304050607ULL) >> 56
        if at == end or is_space(at[0]) or at[0] in b"()":
            return at
        at += 1


cdef inline const char* space_end(const char* at) noexcept:
    at += at[0] == c" "
    while is_space(at[0]):
        at += 1
    return at


cdef inline Word* word_at(int position, Word* start) noexcept:
    """The kept word at a position, looked for from `start` on."""
    while start.kept_before + start.kept <= position:
        start += 1
    return start


@cython.final
cdef class Labels(Scratch):
    """Numbers the labels, and knows what the parameters say of each."""

    cdef object parameters
    cdef dict numbers
    cdef list names
    cdef list equals
    cdef BracketMatcher matcher
    cdef Buffer buffer
    cdef Label* facts
    cdef uint64_t recent_keys[1 << RECENT_BITS]
    cdef int recent_numbers[1 << RECENT_BITS]

    def __cinit__(self, parameters):
        self.parameters, self.numbers, self.names, self.equals = parameters, {}, [], []
        self.matcher = BracketMatcher(self.equals)
        pairs = [(self.number_of(one), self.number_of(other)) for one, other in parameters.equal_labels]
        self.equals += [[] for _ in self.names]
        for one, other in pairs:
            self.equals[one].append(other)

    cdef int number_of(self, bytes name) except -1:
        if name in self.numbers:
            return self.numbers[name]
        cut_name = name.partition(b"-")[0].partition(b"=")[0]
        cdef int cut = len(self.names) if cut_name == name else self.number_of(cut_name)
        cdef int number = len(self.names)
        parameters = self.parameters
        self.facts = <Label*>reserve(self, &self.buffer, (number + 1) * sizeof(Label))
        self.facts[number] = Label(
            name in parameters.deleted,
            name in parameters.deleted_for_length,
            name in parameters.quote_labels,
            cut,
            any([cut_name == label or (cut_name, label) in parameters.equal_labels
                 for label in parameters.deleted]),
        )
        self.matcher.allow_labels(number + 1)
        self.numbers[name] = number
        self.names.append(name)
        return number

    cdef inline int number(self, const char* start, const char* end) except -1:
        """As `number_of`, but a label that fits in a machine word is seldom made into an object."""
        if end - start > 7:
            return self.number_of(start[:end - start])
        cdef uint64_t mark = <uint64_t>1 << 8 * (end - start)
        cdef uint64_t key = eight_bytes(start) & (mark - 1) | mark
        cdef size_t slot = (key * 0x9E3779B97F4A7C15ULL) >> (64 - RECENT_BITS)
        if self.recent_keys[slot] != key:
            self.recent_numbers[slot] = self.number_of(start[:end - start])
            self.recent_keys[slot] = key
        return self.recent_numbers[slot]

    cdef inline bint agree(self, int one, int other) except -1:
        return one == other or (one < len(self.equals) and other in <list>self.equals[one])


@cython.final
cdef class Line(Scratch):
    """The words and brackets of one line. The arrays serve line after line."""

    cdef Buffer text, buffer
    cdef Word* words
    cdef Node* nodes
    cdef Brackets brackets
    cdef int word_count, node_count, kept, length

    cdef str read(self, bytes text, Labels labels):
        """Returns what is wrong with the line, if anything."""
        # The copy ends in eight zeros, so that reading need not look out for its end.
        cdef char* copy = <char*>reserve(self, &self.text, len(text) + 8)
        memcpy(copy, <const char*>text, len(text))
        memset(copy + len(text), 0, 8)
        cdef const char* at = copy
        cdef const char* end = copy + len(text)
        cdef const char* stop
        cdef int label, innermost = -1
        cdef size_t room = len(text) + 1 if len(text) < 10_000 else text.count(b"(") + 1
        self.words = <Word*>reserve(self, &self.buffer, room * (sizeof(Word) + sizeof(Node) + sizeof(Bracket)))
        self.nodes = <Node*>(self.words + room)
        self.brackets = Brackets(<Bracket*>(self.nodes + room), 0)
        self.word_count = self.node_count = self.kept = self.length = 0
        while True:
            at = space_end(at)
            if at == end:
                return None if innermost < 0 else "Bracketing is unbalanced (too many open bracket)"
            if at[0] == c")":
                if innermost < 0:
                    return "Bracketing is unbalanced (too many close bracket)"
                self.nodes[innermost].end = self.word_count
                innermost = self.nodes[innermost].parent
                at += 1
                continue
            if at[0] != c"(":
                return "Reading sentence (a word without a tag of its own)"
            stop = atom_end(at + 1, end)
            label = labels.number(at + 1, stop)
            at = space_end(stop)
            stop = atom_end(at, end)
            if stop == at:
                self.nodes[self.node_count] = Node(self.word_count, self.word_count, label, innermost)
                innermost = self.node_count
                self.node_count += 1
                continue
            self.words[self.word_count] = Word(at, stop - at, label, not labels.facts[label].deleted, 0)
            self.word_count += 1
            self.kept += not labels.facts[label].deleted
            self.length += not labels.facts[label].without_length
            at = space_end(stop)
            if at == end or at[0] != c")":
                return "Reading sentence (a word without a tag of its own)"
            at += 1

    cdef int find_quotes(self, Quote* quotes, Labels labels) noexcept:
        """Returns how many there are, or 0 if they are too many to repair."""
        cdef int index, count = 0, position = 0
        cdef Word* word
        for index in range(self.word_count):
            word = &self.words[index]
            if word.size == 1 and word.text[0] in b"'\"/" and labels.facts[word.tag].quote:
                if count == MOST_QUOTES:
                    return 0
                quotes[count] = Quote(word, position, not word.kept)
                count += 1
            position += word.kept
        return count

    cdef void put_back(self, Quote* quotes, int count) noexcept:
        """Restores the first of these quotes."""
        cdef int index
        quotes.word.kept += 1
        self.kept += 1
        for index in range(count):
            quotes[index].position += 1

    cdef void find_brackets(self, Labels labels) noexcept:
        cdef int index, kept = 0
        cdef Node* node
        for index in range(self.word_count):
            self.words[index].kept_before = kept
            kept += self.words[index].kept
        self.words[self.word_count].kept_before = kept
        for index in range(self.node_count):
            node = &self.nodes[index]
            node.start, node.end = self.words[node.start].kept_before, self.words[node.end].kept_before
            if node.start < node.end and not labels.facts[node.label].deleted_when_cut:
                self.brackets.items[self.brackets.count] = Bracket(
                    node.start, node.end, labels.facts[node.label].cut, False, False
                )
                self.brackets.count += 1

    cdef list word_rows(self):
        return [
            (self.words[index].tag, self.words[index].text[:self.words[index].size])
            for index in range(self.word_count)
            for _ in range(self.words[index].kept)
        ]

    cdef list bracket_rows(self, Labels labels, bint compared):
        cdef list rows = []
        cdef int index, result, label, counted = 0
        cdef Node node
        for index in range(self.node_count):
            node = self.nodes[index]
            result, label = DELETED if compared else NOT_COMPARED, node.label
            if compared and node.start < node.end:
                label = labels.facts[label].cut
                if not labels.facts[node.label].deleted_when_cut:
                    result = self.brackets.items[counted].matched
                    counted += 1
            rows.append((result, node.start, node.end, labels.names[label]))
        return rows


cdef void repair_quotes(Line gold, Line test, Labels labels) noexcept:
    """Puts back each quote that one tree tags as punctuation and the other as a word.

    As in EVALB, a gold quote that is put back moves on by one, so before another quote it comes back twice.
    """
    cdef Quote in_gold[MOST_QUOTES]
    cdef Quote in_test[MOST_QUOTES]
    cdef int gold_count = gold.find_quotes(in_gold, labels), test_count = test.find_quotes(in_test, labels)
    cdef int one, other
    for other in range(test_count):
        for one in range(gold_count):
            if in_gold[one].position != in_test[other].position:
                continue
            if in_gold[one].deleted != in_test[other].deleted:
                if in_gold[one].deleted:
                    gold.put_back(in_gold + one, gold_count - one)
                else:
                    test.put_back(in_test + other, test_count - other)
                break


cdef inline char* put_number(char* at, int spaces, int width, long long number) noexcept:
    """As printf's %{width}d after some spaces, which the row already holds."""
    cdef long long rest = number // 10
    cdef int index, digits = 1
    while rest:
        rest //= 10
        digits += 1
    at += spaces + max(width, digits)
    for index in range(digits):
        at[-1 - index] = c"0" + number % 10
        number //= 10
    return at


cdef inline char* put_percent(char* at, int spaces, long long part, long long whole) except NULL:
    """As printf's %6.2f, which would take longer than all the scoring."""
    cdef long long hundredths = (20_000 * part + whole) // (2 * whole) if whole else 0
    if whole and 20_000 * part % (2 * whole) == whole:  # a tie goes by the nearest float
        hundredths = round(100 * round(100.0 * part / whole, 2))
    at = put_number(at, spaces, 3, hundredths // 100)
    at[0], at[1], at[2] = c".", c"0" + hundredths // 10 % 10, c"0" + hundredths % 10
    return at + 3


cdef bytes report_row(long long number, int length, int status, Counts* counts):
    cdef char row[256]
    memset(row, c" ", sizeof(row))
    cdef char* at = put_number(row, 0, 4, number)
    at = put_number(at, 2, 3, length)
    at = put_number(at, 4, 1, status)
    at = put_percent(at, 2, counts.matched, counts.gold)
    at = put_percent(at, 1, counts.matched, counts.test)
    at = put_number(at, 3, 3, counts.matched)
    at = put_number(at, 4, 3, counts.gold)
    at = put_number(at, 2, 3, counts.test)
    at = put_number(at, 4, 3, counts.crossing)
    at = put_number(at, 3, 4, counts.words)
    at = put_number(at, 2, 4, counts.tags)
    at = put_percent(at, 3, counts.tags, counts.words)
    at[0] = c"\n"
    return row[:at + 1 - row]


cdef void add(Counts* total, Counts* sentence) noexcept:
    cdef size_t field
    for field in range(sizeof(Counts) // sizeof(long long)):
        (<long long*>total)[field] += (<long long*>sentence)[field]


@cython.final
cdef class Scorer:
    cdef Labels labels
    cdef Line gold, test
    cdef set equal_words
    cdef bint labelled, compared
    cdef long long cutoff
    cdef readonly Counts totals, short_totals
    cdef readonly str error

    def __cinit__(self, parameters):
        self.labels, self.gold, self.test = Labels(parameters), Line(), Line()
        self.equal_words = parameters.equal_words
        self.labelled, self.cutoff = parameters.labelled, parameters.cutoff

    def score(self, bytes gold not None, bytes test not None):
        """Adds a sentence to the totals, sets `error`, and returns its row of the report."""
        cdef Counts counts = Counts(1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
        gold_flaw, test_flaw = self.gold.read(gold, self.labels), self.test.read(test, self.labels)
        self.error = gold_flaw or test_flaw
        if self.test.kept and self.gold.kept != self.test.kept:
            repair_quotes(self.gold, self.test, self.labels)
        self.gold.find_brackets(self.labels)
        self.test.find_brackets(self.labels)
        if self.error is None and self.test.kept:
            self.error = self.compare_words(&counts)
        cdef int status = ERROR if self.error is not None else VALID if self.test.kept else SKIP
        self.compared = status == VALID
        if self.compared:
            self.compare_brackets(&counts)
        counts.errors, counts.skipped = status == ERROR, status == SKIP
        add(&self.totals, &counts)
        if self.gold.length <= self.cutoff:
            add(&self.short_totals, &counts)
        return report_row(self.totals.sentences, self.gold.length, status, &counts)

    cdef str compare_words(self, Counts* counts):
        if self.gold.kept != self.test.kept:
            return f"Length unmatch ({self.gold.kept}|{self.test.kept})"
        cdef int position, tags = 0
        cdef Word* gold = self.gold.words
        cdef Word* test = self.test.words
        for position in range(self.gold.kept):
            gold, test = word_at(position, gold), word_at(position, test)
            if gold.size != test.size or memcmp(gold.text, test.text, gold.size):
                pair = gold.text[:gold.size], test.text[:test.size]
                if pair not in self.equal_words:
                    return (b"Words unmatch (%s|%s)" % pair).decode("utf-8", "replace")
            tags += self.labels.agree(gold.tag, test.tag)
        counts.words, counts.tags = self.gold.kept, tags
        return None

    cdef int compare_brackets(self, Counts* counts) except -1:
        cdef Brackets gold = self.gold.brackets, test = self.test.brackets
        counts.gold, counts.test = gold.count, test.count
        counts.matched = self.labels.matcher.match(gold, test, self.labelled)
        if counts.matched < test.count:
            counts.crossing = self.labels.matcher.cross(gold, test, self.gold.kept)
        counts.complete = counts.matched == counts.gold == counts.test
        counts.uncrossed, counts.little_crossed = counts.crossing == 0, counts.crossing <= 2
        return 0

    def details(self):
        """The last sentence's gold words, test words, gold brackets and test brackets, with results."""
        gold, test = self.gold.word_rows(), self.test.word_rows()
        results = [NOT_COMPARED] * max(len(gold), len(test))
        if self.compared:
            results = [self.labels.agree(one[0], other[0]) for one, other in zip(gold, test)]
        names = self.labels.names
        return (
            [(result, names[tag], word) for result, (tag, word) in zip(results, gold)],
            [(result, names[tag], word) for result, (tag, word) in zip(results, test)],
            self.gold.bracket_rows(self.labels, self.compared),
            self.test.bracket_rows(self.labels, self.compared),
        )
