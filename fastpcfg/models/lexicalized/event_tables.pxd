from libc.stdint cimport int32_t, uint64_t


# An event is a row of these. Each distribution predicts one of them from those before it. -1 is none.
cpdef enum Field:
    LABEL  # of the phrase that is being generated
    PARENT  # the label above it
    ROLE  # its Side of that parent's head child
    TAG  # of its head word
    CLASS
    WORD
    HEAD_CHILD  # a label
    SIDE
    SISTER  # the label of the last dependent on this side
    SISTER_CLASS  # of that dependent's head word
    OLDER_SISTER  # the one before; or for the first on the left, the last on the right
    DISTANCE  # from the head word to the edge of what is there so far, by `distance_class`
    DEPENDENT  # a label, or none to stop
    DEPENDENT_TAG
    DEPENDENT_CLASS
    DEPENDENT_WORD
    FIELDS


cpdef enum Side:
    LEFT
    RIGHT
    HEAD


cdef enum:
    MAX_LEVELS = 12


cdef struct Level:
    uint64_t salt
    int size
    int fields[<int>FIELDS]


cdef class EventTable:
    cdef object arrays
    cdef Level levels[MAX_LEVELS]
    cdef Level whole
    cdef int outcome, n_levels, shift, size
    cdef const uint64_t* keys
    cdef const float* values
    cdef const int32_t* first
    cdef uint64_t signature(self, const int32_t* event) noexcept nogil
    cdef double probability(self, const int32_t* event, double base) noexcept nogil


cdef inline int distance_class(int words) noexcept nogil:
    return (words > 0) + (words > 1) + (words > 3) + (words > 7)
