"""Which word each word depends on, given each node's head."""

from fastpcfg.trees.tree cimport Tree, walk

from fastpcfg.trees.tree import END

cdef object end = END


def link(Tree tree not None, dict known not None, find_head):
    """As `HeadRules.link`. `known` has the heads of the rules for which `find_head` need not be asked."""
    cdef list words = [], heads = [], types = []
    # Each open node's label, and after it the label and head word of each of its children that has words.
    cdef list labels = [], positions = [], opened = []
    cdef Py_ssize_t first = 0, head, child
    for item in walk(tree):
        if type(item) is Tree:
            opened.append(first)
            labels.append((<Tree>item).label)
            positions.append(None)
            first = len(labels)
        elif item is not end:
            labels.append(item)
            positions.append(len(words))
            words.append((item, labels[first - 1]))
            heads.append(None)
            types.append(None)
        else:
            head, parent = first, labels[first - 1]
            if len(labels) > first + 1:
                place = known.get(tuple(labels[first - 1:]))
                head += find_head(parent, labels[first:]) if place is None else place
                for child in range(first, len(labels)):
                    if child != head:
                        heads[positions[child]] = positions[head]
                        types[positions[child]] = parent, labels[head], labels[child]
            if len(labels) == first:
                first -= 1
            else:
                positions[first - 1] = positions[head]
            while len(labels) > first:
                labels.pop()
                positions.pop()
            first = opened.pop()
    return words, heads, types, positions[0] if positions else -1
