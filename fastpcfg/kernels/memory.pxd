"""Scratch memory for kernels that run without the GIL."""

from libc.string cimport memset


cdef enum:
    BUFFERS_OF_ONE_OWNER = 32


cdef struct Buffer:
    # All zeros until it is first reserved.
    char* block
    size_t size
    int place  # among its owner's blocks


cdef class Scratch:
    cdef char* blocks[BUFFERS_OF_ONE_OWNER]
    cdef int n_blocks
    cdef void* enlarge(self, Buffer* buffer, size_t size) except NULL nogil


cdef inline void* reserve(Scratch owner, Buffer* buffer, size_t size) except NULL nogil:
    """Grows a buffer to at least `size` bytes, keeping its contents. It lasts as long as its owner."""
    return <void*>buffer.block if size < buffer.size else owner.enlarge(buffer, size)


cdef inline void* reserve_zeroed(Scratch owner, Buffer* buffer, size_t size) except NULL nogil:
    return memset(reserve(owner, buffer, size), 0, size)


cdef inline void* reserve_aligned(Scratch owner, Buffer* buffer, size_t size) except NULL nogil:
    """Room for `size` bytes that starts on a cache line. Earlier contents are lost."""
    return <void*>((<size_t>reserve(owner, buffer, size + 64) + 63) & ~<size_t>63)
