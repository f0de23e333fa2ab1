"""Hashes of how words are spelled, from which no word can be read back."""

from libc.stdint cimport int32_t, uint32_t

import numpy as np


cdef enum:
    SUFFIXES = 4
    PREFIXES = 3
    FEATURES = 1 + SUFFIXES + PREFIXES


cdef inline uint32_t mix(uint32_t state, uint32_t value) noexcept:
    state = (state ^ value) * 2654435761u
    return state ^ (state >> 15)


cdef inline uint32_t kind_of(Py_UCS4 letter) noexcept:
    if letter.isalpha():
        return ord("A") if letter.isupper() else ord("a")
    return ord("0") if letter.isdigit() else min(<uint32_t>letter, 128u)


cdef inline uint32_t plain(Py_UCS4 letter) noexcept:
    return ord("0") if letter.isdigit() else <uint32_t>letter


def spelling_features(list words, uint32_t buckets):
    """For each word, the buckets of its shape, its last letters and its first letters."""
    result = np.empty((len(words), FEATURES), np.int32)
    cdef int32_t[:, ::1] out = result
    cdef Py_ssize_t index, k, size, runs
    cdef uint32_t state, kind, previous, before
    cdef str word
    cdef Py_UCS4 letter
    for index, word in enumerate(words):
        state, previous, before, runs = 1, 0, 0, 0
        for letter in word:
            kind = kind_of(letter)
            # Only for capitals does a run differ from a single letter.
            if runs < 5 and (kind != previous or (kind == ord("A") and kind != before)):
                state, runs = mix(state, kind), runs + 1
            before, previous = previous, kind
        out[index, 0] = state % buckets
        word = word.lower()
        size, state = len(word), 2
        for k in range(SUFFIXES):
            state = mix(state, plain(word[size - 1 - k]) if k < size else 0)
            out[index, 1 + k] = state % buckets
        state = 3000
        for k in range(PREFIXES):
            state = mix(state, plain(word[k]) if k < size else 0)
            out[index, 1 + SUFFIXES + k] = state % buckets
    return result
