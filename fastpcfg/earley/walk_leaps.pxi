# Right recursion in linear time (Leo 1991), where looking one word ahead does not see to it.
#
# If completing a wait can do nothing but complete one other, the two are links of a chain, and the walk leaps to
# the chain's top. That finds which items there are, but not their values. So a second pass goes link by link
# up the chains that some tree uses, and leaves the others out.

cdef struct Link:
    int next, top  # waits
    int length  # of the chain from here up, or 0 until that is known
    int marked_at  # the last column whose useful leaps passed it


cdef struct Leap:
    int row, start, end
    int wait


cdef int only_wait(Items chart, int row, int start) noexcept nogil:
    """The wait that an item completes, if that is all that can come of it."""
    cdef const uint64_t* predicted = predicted_at(chart, start)
    cdef int at, wait, parent
    while row != chart.walk.root or start:
        wait = parent = NONE
        for at in range(chart.walk.first_join[row], chart.walk.first_join[row + 1]):
            if has(predicted, chart.walk.join[at]):
                return NONE
        for at in range(chart.walk.first_use[row], chart.walk.first_use[row + 1]):
            if has(predicted, chart.walk.uses[at].row):
                if parent != NONE:
                    return NONE
                parent = chart.walk.uses[at].row
        at = chart.first_wait(row, start)
        while at < chart.columns[start + 1].first_wait and chart.waits[at].goal == row:
            if wait != NONE or parent != NONE:
                return NONE
            wait, at = at, at + 1
        # A parent in an earlier row is on a cycle.
        if parent <= row:
            return wait
        row = parent
    return NONE


cdef Link* link_of(Items chart, int wait) except NULL nogil:
    cdef Link* links = <Link*>reserve(chart, &chart.link_buffer, chart.n_waits * sizeof(Link))
    cdef int at = wait, top = wait, length = 0
    if chart.n_links < chart.n_waits:
        memset(links + chart.n_links, 0, (chart.n_waits - chart.n_links) * sizeof(Link))
        chart.n_links = chart.n_waits
    while at != NONE and not links[at].length:
        links[at].next = only_wait(chart, chart.waits[at].product, chart.waits[at].start)
        top, at, length = at, links[at].next, length + 1
    if at != NONE:
        top, length = links[at].top, length + links[at].length
    at = wait
    while at != NONE and not links[at].length:
        links[at].top, links[at].length = top, length
        at, length = links[at].next, length - 1
    return links + wait


cdef int leap(Items chart, int item, int row, int start, int end) except -1 nogil:
    """Whether the product's item is at the foot of a long chain, whose top it then completes."""
    cdef int wait = only_wait(chart, row, start)
    if wait == NONE:
        return False
    cdef Link* link = link_of(chart, wait)
    if link.length < chart.walk.patience:
        return False
    complete(chart, link.top, item)
    cdef Leap* leaps = <Leap*>reserve(chart, &chart.leap_buffer, (chart.n_leaps + 1) * sizeof(Leap))
    leaps[chart.n_leaps] = Leap(row, start, end, wait)
    chart.n_leaps += 1
    return True


cdef int keep_useless_leaps(Items chart) except -1 nogil:
    """Marks the items of the sentence's trees from the root down, and strikes out the leaps to those."""
    cdef unsigned char* marks = <unsigned char*>reserve_zeroed(chart, &chart.mark_buffer, chart.n_items)
    cdef Leap* leaps = <Leap*>chart.leap_buffer.block
    cdef Link* links = <Link*>chart.link_buffer.block
    cdef int at, wait, item, end
    cdef const Wait* top
    mark_below(chart, chart.root_item(), chart.words.length)
    for at in reversed(range(chart.n_leaps)):
        wait, end = leaps[at].wait, leaps[at].end
        top = chart.waits + links[wait].top
        item = chart.find(top.product, top.start, end)
        if item == NONE or not marks[item]:
            continue
        mark_below(chart, chart.find(leaps[at].row, leaps[at].start, end), end)
        # Each wait is in the column where the one below it starts.
        item, leaps[at].row = leaps[at].start, NONE
        while wait != NONE and links[wait].marked_at != end:
            mark_below(chart, chart.waits[wait].left, item)
            links[wait].marked_at, item, wait = end, chart.waits[wait].start, links[wait].next
    return 0


cdef int mark_below(Items chart, int item, int end) except -1 nogil:
    cdef Splits splits
    cdef Found found
    cdef int at
    mark(chart, item, end)
    while chart.n_stacked:
        chart.n_stacked -= 2
        item = (<int*>chart.stack_buffer.block)[chart.n_stacked]
        end = (<int*>chart.stack_buffer.block)[chart.n_stacked + 1]
        found = chart.items[item]
        if found.row < chart.walk.n_products:
            splits = splits_of(chart, item, end)
            while next_split(chart, &splits):
                mark(chart, splits.left, splits.at)
                mark(chart, splits.right, end)
        for at in range(chart.walk.first_child[found.row], chart.walk.first_child[found.row + 1]):
            mark(chart, chart.find(chart.walk.child[at], found.start, end), end)
        tick(&chart.work, 50 + 20 * found.spread)
    return 0


cdef inline int mark(Items chart, int item, int end) except -1 nogil:
    cdef int* stack
    if item != NONE and not chart.mark_buffer.block[item]:
        chart.mark_buffer.block[item] = True
        stack = <int*>reserve(chart, &chart.stack_buffer, (chart.n_stacked + 2) * sizeof(int))
        stack[chart.n_stacked], stack[chart.n_stacked + 1] = item, end
        chart.n_stacked += 2
    return 0


cdef bint led_nowhere(Items chart, int row, int start, int end) noexcept nogil:
    """Whether the first pass made a useless leap from this item. Both passes meet items in one order."""
    cdef const Leap* leap
    while chart.next_leap < chart.n_leaps:
        leap = <Leap*>chart.leap_buffer.block + chart.next_leap
        if leap.end > end or (leap.end == end and (leap.start < start or (leap.start == start and leap.row >= row))):
            return leap.end == end and leap.start == start and leap.row == row
        chart.next_leap += 1
    return False
