"""Compares the brackets of two cleaned trees over the same words."""

cimport cython

from fastpcfg.trees.tree import END

from fastpcfg.evaluation.matcher cimport Bracket, Brackets, BracketMatcher
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.trees.tree cimport Tree, children_of, walk

cdef object end = END


def tagged_words(Tree tree not None):
    """The words and their tags. A word that has sisters has the tag None."""
    cdef list words = [], tags = []
    previous = None
    for item in walk(tree):
        if item is not end and type(item) is not Tree:
            words.append(item)
            is_tagged = type(previous) is Tree and len(children_of(<Tree>previous)) == 1
            tags.append((<Tree>previous).label if is_tagged else None)
        previous = item
    return words, tags


@cython.final
cdef class Comparison(Scratch):
    """Keeps a tally by label and a list of errors over many sentences."""

    cdef dict same_labels
    cdef bint has_tags  # otherwise a node over one word is a bracket too
    cdef dict numbers
    cdef BracketMatcher matcher
    cdef Buffer gold_buffer, test_buffer, tally_buffer
    cdef long long* tally  # matched, gold and test for each label
    cdef list labels
    cdef readonly dict errors

    def __cinit__(self, dict same_labels not None, bint has_tags=True):
        self.has_tags = has_tags
        self.same_labels, self.numbers, self.labels, self.errors = same_labels, {}, [], {}
        self.matcher = BracketMatcher([])

    def by_label(self):
        return {
            label: (self.tally[3 * number], self.tally[3 * number + 1], self.tally[3 * number + 2])
            for number, label in enumerate(self.labels)
        }

    def add(self, Tree gold_tree not None, Tree test_tree, list counted not None, sentence):
        """Returns the numbers of matched, gold, test, unlabelled matched and crossing brackets.

        `counted` tells for each word whether it counts. `test_tree` is None for a failed sentence.
        """
        cdef Brackets gold = self.brackets(gold_tree, counted, &self.gold_buffer), test = Brackets(NULL, 0)
        if test_tree is not None:
            test = self.brackets(test_tree, counted, &self.test_buffer)
        cdef int index, crossing = self.matcher.cross(gold, test, len(counted))
        cdef int unlabelled = self.matcher.match(gold, test, False)
        cdef int matched = self.matcher.match(gold, test, True)
        for index in range(gold.count):
            self.tally[3 * gold.items[index].label] += gold.items[index].matched
            self.tally[3 * gold.items[index].label + 1] += 1
        for index in range(test.count):
            self.tally[3 * test.items[index].label + 2] += 1
        if test_tree is not None and not matched == gold.count == test.count:
            self.note_errors(gold, test, sentence)
        return matched, gold.count, test.count, unlabelled, crossing

    cdef int number_of(self, object label) except -1:
        cdef int index, number
        known = self.numbers.get(label)
        if known is not None:
            return known
        if label in self.same_labels:
            number = self.number_of(self.same_labels[label])
        else:
            number = len(self.labels)
            self.tally = <long long*>reserve(self, &self.tally_buffer, 3 * (number + 1) * sizeof(long long))
            for index in range(3):
                self.tally[3 * number + index] = 0
            self.matcher.allow_labels(number + 1)
            self.labels.append(label)
        self.numbers[label] = number
        return number

    cdef Brackets brackets(self, Tree root, list counted, Buffer* buffer) except *:
        """The nodes between the root and the tags that cover a counted word."""
        cdef list items = walk(root)
        cdef Bracket* found = <Bracket*>reserve(self, buffer, len(items) * sizeof(Bracket))
        cdef int index = 1, count = 0, innermost = -1, word = 0, position = 0, parent
        cdef Tree node
        while index < len(items) - 1:
            item = items[index]
            index += 1
            if item is end:
                # While a bracket is open, `end` holds its parent.
                parent, found[innermost].end = found[innermost].end, position
                if found[innermost].start == position:
                    count = innermost
                innermost = parent
                continue
            if type(item) is Tree:
                node = <Tree>item
                if not self.has_tags or len(children_of(node)) != 1 or type(children_of(node)[0]) is Tree:
                    found[count] = Bracket(position, innermost, self.number_of(node.label), False, False)
                    innermost = count
                    count += 1
                    continue
                index += 2
            if word == len(counted):
                raise ValueError("the tree has too many words")
            position += <bint>counted[word]
            word += 1
        return Brackets(found, count)

    cdef int note_errors(self, Brackets gold, Brackets test, object sentence) except -1:
        cdef dict missing = {}
        cdef int index
        cdef Bracket bracket
        for index in reversed(range(gold.count)):
            bracket = gold.items[index]
            if not bracket.matched:
                missing.setdefault((bracket.start, bracket.end), []).append(self.labels[bracket.label])
        for index in range(test.count):
            bracket = test.items[index]
            if not bracket.matched:
                span, label = (bracket.start, bracket.end), self.labels[bracket.label]
                if missing.get(span):
                    self.note(("relabelled", missing[span].pop(), label), sentence, span)
                else:
                    self.note(("crossing" if bracket.crossing else "extra", None, label), sentence, span)
        for span, labels in missing.items():
            for label in labels:
                self.note(("missing", label, None), sentence, span)
        return 0

    cdef int note(self, tuple error, object sentence, tuple span) except -1:
        """Counts an error, and keeps the place where it first occurred."""
        if error not in self.errors:
            self.errors[error] = [0, sentence, span]
        self.errors[error][0] += 1
        return 0
