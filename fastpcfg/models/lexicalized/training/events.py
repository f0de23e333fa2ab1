"""The choices that generate a treebank, as rows of the fields in models/lexicalized/event_tables.pxd."""

from typing import Any, NamedTuple

import numpy as np

from fastpcfg.arrays import Integers, Ints, ints
from fastpcfg.models.lexicalized.event_tables import Field, Side, distance_classes
from fastpcfg.models.lexicalized.training.headed_treebank import HeadedTreebank


class Events(NamedTuple):
    rows: Ints
    token: Integers  # the head of what is generated, or of its phrase if nothing is

    def where(self, wanted: Any) -> "Events":
        return Events(self.rows.compress(wanted, axis=0), self.token[wanted])


def phrase_events(headed: HeadedTreebank, words: Ints) -> Events:
    """One for each phrase. `words` has each token's tag, class and word."""
    tree, phrases = headed.tree, np.flatnonzero(headed.tree.word < 0)
    rows, token = np.full((len(phrases), Field.FIELDS), -1, np.int32), headed.head_token[phrases]
    rows[:, Field.LABEL] = tree.label[phrases]
    rows[:, Field.PARENT] = np.append(tree.label, -1)[tree.parent[phrases]]
    rows[:, Field.ROLE] = headed.role[phrases]
    rows[:, Field.TAG : Field.WORD + 1] = words[token]
    rows[:, Field.HEAD_CHILD] = tree.label[headed.head_child[phrases]]
    return Events(rows, token)


def dependent_events(headed: HeadedTreebank, words: Ints, phrases: Events) -> Events:
    """One for what lies just outside each child of a phrase: another child, or the phrase's edge."""
    tree, role, token = headed.tree, headed.role, headed.head_token
    on_left, on_right = (
        np.flatnonzero((role != side) & (tree.parent >= 0)) for side in (Side.RIGHT, Side.LEFT)
    )
    child = np.append(on_left, on_right)
    is_left, owner, is_head = (
        np.arange(len(child)) < len(on_left),
        tree.parent[child],
        role[child] == Side.HEAD,
    )
    dependent = np.append(tree.previous_sibling[on_left], tree.next_sibling[on_right])
    older = np.append(tree.next_sibling[on_left], tree.previous_sibling[on_right])
    older = np.where(is_head, np.where(is_left, headed.last_child[owner], -1), older)
    distance = np.where(is_left, token[owner] - tree.start[child], tree.end[child] - 1 - token[owner])
    as_sister = np.append(np.where(role == Side.HEAD, -1, tree.label), -1)

    rows = phrases.rows.take((np.cumsum(tree.word < 0) - 1)[owner], axis=0)
    rows[:, Field.SIDE] = np.where(is_left, Side.LEFT, Side.RIGHT)
    rows[:, Field.SISTER], rows[:, Field.OLDER_SISTER] = as_sister[child], as_sister[older]
    rows[:, Field.SISTER_CLASS] = np.where(is_head, -1, words[token[child], 1])
    rows[:, Field.DISTANCE] = distance_classes(ints(distance))
    rows[:, Field.DEPENDENT] = as_sister[dependent]
    generated = token[np.where(dependent < 0, owner, dependent)]
    rows[:, Field.DEPENDENT_TAG :] = words[generated]
    return Events(rows, generated)


def word_events(headed: HeadedTreebank, words: Ints, dependents: Events) -> Events:
    """One for each token: as the head of a dependent, or of the root, which depends on nothing."""
    roots, real = headed.tree.roots, dependents.where(dependents.rows[:, Field.DEPENDENT] >= 0)
    rows, token = np.full((len(roots), Field.FIELDS), -1, np.int32), headed.head_token[roots]
    rows[:, Field.DEPENDENT], rows[:, Field.DEPENDENT_TAG :] = headed.tree.label[roots], words[token]
    return Events(np.concatenate([real.rows, rows]), np.append(real.token, token))
