"""A hash table from three integers, such as a node and its span, to the number of an item."""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve


cdef enum:
    NO_ITEM = -1


cdef struct ItemSlot:
    int node, start, end
    int item


cdef struct ItemTable:
    Buffer slots, spare
    int bits
    size_t used


cdef inline int clear_items(Scratch owner, ItemTable* table, int bits) except -1 nogil:
    """Empties the table, and leaves it 2 ** bits slots. This comes before any other use."""
    memset(reserve(owner, &table.slots, sizeof(ItemSlot) << bits), 0xFF, sizeof(ItemSlot) << bits)
    table.bits, table.used = bits, 0
    return 0


cdef inline size_t first_place(const ItemTable* table, int node, int start, int end) noexcept nogil:
    """Where the search for a key begins."""
    cdef uint64_t key = (<uint64_t><uint32_t>start << 32 | <uint32_t>end) + <uint64_t>node * 0xBF58476D1CE4E5B9ULL
    return (key ^ key >> 29) * 0x9E3779B97F4A7C15ULL >> (64 - table.bits)


cdef inline ItemSlot* slot_of(const ItemTable* table, int node, int start, int end) noexcept nogil:
    """The slot that has this key, or the free one that would."""
    cdef ItemSlot* slots = <ItemSlot*>table.slots.block
    cdef size_t at = first_place(table, node, start, end)
    while slots[at].item != NO_ITEM and (slots[at].node != node or slots[at].start != start or slots[at].end != end):
        at = (at + 1) & ((<size_t>1 << table.bits) - 1)
    return slots + at


cdef inline int find_item(const ItemTable* table, int node, int start, int end) noexcept nogil:
    return slot_of(table, node, start, end).item


cdef inline int* claim_item(Scratch owner, ItemTable* table, int node, int start, int end) except NULL nogil:
    """Where the key's item is kept. If that is NO_ITEM, the caller sets it before the next claim."""
    if 2 * table.used >= <size_t>1 << table.bits:
        spread_items(owner, table)
    cdef ItemSlot* slot = slot_of(table, node, start, end)
    if slot.item == NO_ITEM:
        slot.node, slot.start, slot.end = node, start, end
        table.used += 1
    return &slot.item


cdef inline size_t item_table_bytes(const ItemTable* table) noexcept nogil:
    return table.slots.size + table.spare.size


cdef inline int spread_items(Scratch owner, ItemTable* table) except -1 nogil:
    cdef const ItemSlot* old = <ItemSlot*>table.slots.block
    cdef size_t count = <size_t>1 << table.bits, used = table.used, at
    table.slots, table.spare = table.spare, table.slots
    clear_items(owner, table, table.bits + (2 if table.bits < 14 else 1))
    table.used = used
    for at in range(count):
        if old[at].item != NO_ITEM:
            slot_of(table, old[at].node, old[at].start, old[at].end)[0] = old[at]
    return 0
