# A tree as one bracketed line.

from cpython.unicode cimport (
    Py_UNICODE_ISSPACE,
    PyUnicode_4BYTE_KIND,
    PyUnicode_FromKindAndData,
    PyUnicode_GET_LENGTH,
    PyUnicode_KIND,
    PyUnicode_READ,
)


cdef struct Text:
    Py_UCS4* characters
    Py_ssize_t size
    Py_ssize_t capacity


cdef inline int make_room(Text* text, Py_ssize_t more) except -1:
    cdef Py_UCS4* characters
    if text.size + more > text.capacity:
        text.capacity = max(2048, 2 * (text.size + more))
        characters = <Py_UCS4*>PyMem_Realloc(text.characters, text.capacity * sizeof(Py_UCS4))
        if characters == NULL:
            raise MemoryError()
        text.characters = characters
    return 0


cdef inline void put(Text* text, Py_UCS4 character) noexcept:
    text.characters[text.size] = character
    text.size += 1


cdef inline int put_atom(Text* text, object atom) except -1:
    """Appends a label or word so that it reads back as one."""
    if type(atom) is not str:
        atom = str(atom)
    cdef Py_ssize_t index, length = PyUnicode_GET_LENGTH(atom)
    cdef int kind = PyUnicode_KIND(atom)
    cdef void* data = PyUnicode_DATA(atom)
    cdef Py_UCS4 character
    make_room(text, 5 * length + 4)
    if not length:
        put(text, "_")
    for index in range(length):
        character = PyUnicode_READ(kind, data, index)
        if <unsigned>character - 42u < 86u:  # ASCII above the brackets
            put(text, character)
        elif character == "(" or character == ")":
            put(text, "-")
            put(text, "L" if character == "(" else "R")
            put(text, "R")
            put(text, "B")
            put(text, "-")
        else:
            put(text, <Py_UCS4>"_" if Py_UNICODE_ISSPACE(character) or character == 0xFEFF else character)
    return 0


cdef inline bint is_blank(object label) noexcept:
    return type(label) is str and not PyUnicode_GET_LENGTH(label)


cdef inline bint is_unlabelled(Tree node) except -1:
    """Whether the label can be left out: it is empty, and no word follows to be taken for it."""
    return is_blank(node.label) and (not node.parts or type(node.parts[0]) is Tree)


cdef str bracketed(Tree tree):
    cdef Text text = Text(NULL, 0, 0)
    cdef Stack path = Stack(NULL, 0, 0)
    cdef PyObject* item = <PyObject*>tree
    try:
        while True:
            make_room(&text, 2)
            if item == NULL:
                put(&text, ")")
            else:
                put(&text, " ")
                if type(<object>item) is Tree:
                    put(&text, "(")
                    enter(&path, item)
                    if not is_unlabelled(<Tree>item):
                        put_atom(&text, (<Tree>item).label)
                else:
                    put_atom(&text, <object>item)
            if not path.size:
                return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text.characters + 1, text.size - 1)
            item = advance(&path)
    finally:
        PyMem_Free(text.characters)
        PyMem_Free(path.frames)


cdef str flat_bracketed(str shape, tuple values):
    cdef Text text = Text(NULL, 0, 0)
    cdef const char* steps = <char*>PyUnicode_DATA(shape)
    cdef Py_ssize_t at, used = 0
    try:
        for at in range(len(shape)):
            make_room(&text, 2)
            if steps[at] == b")":
                put(&text, ")")
                continue
            put(&text, " ")
            put(&text, "(")
            text.size -= steps[at] == b"."
            value = <object>PyTuple_GET_ITEM(values, used)
            used += 1
            if not (is_blank(value) and steps[at] == b"(" and steps[at + 1] != b"."):
                put_atom(&text, value)
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text.characters + 1, text.size - 1)
    finally:
        PyMem_Free(text.characters)


def escape(atom):
    """A label or word as a bracketed line spells it."""
    cdef Text text = Text(NULL, 0, 0)
    try:
        put_atom(&text, atom)
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text.characters, text.size)
    finally:
        PyMem_Free(text.characters)
