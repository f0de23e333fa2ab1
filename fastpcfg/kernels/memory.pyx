"""The one owner of scratch memory."""

from libc.stdlib cimport free, realloc


cdef class Scratch:
    """Frees every buffer that was reserved in its name. A kernel's class derives from it, or a function holds one."""

    def __dealloc__(self):
        cdef int place
        for place in range(self.n_blocks):
            free(self.blocks[place])

    cdef void* enlarge(self, Buffer* buffer, size_t size) except NULL nogil:
        cdef bint is_new = buffer.block == NULL
        cdef char* block
        if is_new and self.n_blocks == BUFFERS_OF_ONE_OWNER:
            with gil:
                raise SystemError("a kernel has too many buffers")
        size = max(size + 1, buffer.size + buffer.size // 2)
        block = <char*>realloc(buffer.block, size)
        if block == NULL:
            with gil:
                raise MemoryError(f"no room for {size >> 20} MB of chart")
        buffer[0] = Buffer(block, size, self.n_blocks if is_new else buffer.place)
        self.blocks[buffer.place] = block
        self.n_blocks += is_new
        return block
