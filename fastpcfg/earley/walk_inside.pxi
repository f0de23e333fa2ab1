# The walk from left to right, written once for every semiring.

cdef inline Number times(Number one, Number other, uint64_t modulus) noexcept nogil:
    if Number is int64_t:
        return one + other
    elif Number is Scaled:
        return scaled_times(one, other)
    else:
        return one * other % modulus


cdef int fill_columns(Items chart, double spare, double a_word, Number* kind) except -1 nogil:
    cdef int end, start
    cdef long long before
    cdef double credit = spare
    chart.columns = <Column*>reserve(chart, &chart.column_buffer, (<size_t>chart.words.length + 2) * sizeof(Column))
    chart.n_items = chart.n_waits = chart.n_links = chart.next_leap = chart.last_column = 0
    chart.steps = chart.completions = 0
    chart.given_up = chart.leaping = False
    chart.checks_ends = chart.words.length >= chart.walk.size // ROWS_A_WORD
    chart.columns[0] = Column(0, 0, chart.space.predictions.number(&chart.walk.root, 1), NONE)
    chart.columns[1] = Column(0, 0, NONE, NONE)
    for end in range(1, chart.words.length + 1):
        before, chart.n_offers, chart.n_new_waits = chart.steps, 0, 0
        chart.lookahead = look_ahead(chart.space, chart.walk, &chart.words, end, chart.checks_ends)
        read_word(chart, end - 1, kind)
        fill_cell(chart, end - 1, end, kind)
        while chart.space.starts.size:
            start = heap_pop(&chart.space.starts).value
            multiply(chart, start, kind)
            fill_cell(chart, start, end, kind)
        close_column(chart, end)
        tick(&chart.work, 4 * (chart.steps - before))
        credit = min(credit + a_word, spare + a_word * (SAVED_WORDS + end / SAVED_PART)) - (chart.steps - before)
        chart.given_up |= credit < 0
        chart.given_up |= chart.bytes(sizeof(Number)) > chart.walk.byte_limit
        if chart.given_up or not chart.n_new_waits:
            break
        if not chart.retracing and 4 * chart.completions >= <long long>chart.walk.patience * chart.n_waits:
            chart.leaping = True
    return 0


cdef inline const uint64_t* look_ahead(
    WalkSpace space, Walk walk, const Words* words, int position, bint with_ends
) except NULL nogil:
    cdef int first = 0, count = with_ends, entry, ending = walk.size + walk.root, number
    cdef int* seeds = &ending
    if position < words.length:
        first = words.first[words.word[position]]
        count = words.first[words.word[position] + 1] - first
        seeds = <int*>reserve(space, &space.seed_buffer, count * sizeof(int))
        for entry in range(count):
            seeds[entry] = walk.row[words.leaf[first + entry]]
    if with_ends:
        number = space.lookaheads.number(seeds, count)
        return space.lookaheads.bits(number)
    number = space.beginnings.number(seeds, count)
    return space.beginnings.bits(number)


cdef inline bint may_end(Items chart, int row) noexcept nogil:
    return not chart.checks_ends or has(chart.lookahead, chart.walk.size + row)


cdef inline const uint64_t* predicted_at(Items chart, int position) noexcept nogil:
    return chart.space.predictions.bits(chart.columns[position].predicted)


cdef inline int offer(Items chart, int row, Number value, int choice) except -1 nogil:
    """Adds to a row of the open cell, and queues the row if that changes it. Ties go to the lowest choice."""
    cdef OpenRow* open = chart.space.rows + row
    cdef Number* total = <Number*>&open.value
    if not open.live:
        total[0], open.choice, open.spread, open.live = value, choice, 0, True
    elif Number is int64_t:
        if value >= total[0]:
            open.choice = min(choice, open.choice) if value == total[0] else open.choice
            return 0
        total[0], open.choice = value, choice
    elif Number is Scaled:
        scaled_add(total, value)
    else:
        total[0] = (total[0] + value) % chart.walk.modulus
    if not open.queued:
        open.queued = True
        heap_push(chart.space, &chart.space.queue, row, 0, row)
    return 0


cdef inline int read_word(Items chart, int start, Number* kind) except -1 nogil:
    cdef const Words* words = &chart.words
    cdef int entry, row
    for entry in range(words.first[words.word[start]], words.first[words.word[start] + 1]):
        row = chart.walk.row[words.leaf[entry]]
        if has(predicted_at(chart, start), row) and may_end(chart, row):
            if Number is int64_t:
                offer(chart, row, <int64_t>(on_grid(words.cost[entry]) * STEPS_A_NAT), entry)
            elif Number is Scaled:
                offer(chart, row, scaled_from_cost(words.cost[entry]), entry)
            else:
                offer(chart, row, <uint64_t>1, entry)
    return 0


cdef inline int multiply(Items chart, int start, Number* kind) except -1 nogil:
    """Takes up the offers for one start, which come by rising split."""
    cdef const Number* values = <Number*>chart.value_buffer.block
    cdef const Offer* offers = <Offer*>chart.space.offer_buffer.block
    cdef const Wait* wait
    cdef OpenRow* open
    cdef int at = chart.columns[start].offers, split, reach
    chart.columns[start].offers = NONE
    while at != NONE:
        wait, split = chart.waits + offers[at].wait, chart.items[offers[at].right].start
        open = chart.space.rows + wait.product
        reach = split - open.choice if open.live else 0
        offer(chart, wait.product, times(values[wait.left], values[offers[at].right], chart.walk.modulus), split)
        open.spread = open.spread + reach if open.choice == split else max(open.spread, reach)
        at = offers[at].earlier
    return 0


cdef inline int fill_cell(Items chart, int start, int end, Number* kind) except -1 nogil:
    """Passes values up the sums, lowest row first; costs may go round a cycle until they settle."""
    cdef const Number* factors = <Number*>chart.walk.use_factor
    cdef const Use* uses = chart.walk.uses
    cdef const uint64_t* predicted = predicted_at(chart, start)
    cdef int* listed = chart.space.listed
    cdef int row, use, count = 0
    cdef OpenRow* open
    cdef Number value
    while chart.space.queue.size:
        row = heap_pop(&chart.space.queue).value
        open = chart.space.rows + row
        open.queued = False
        if chart.retracing and row < chart.walk.n_products and led_nowhere(chart, row, start, end):
            open.live = False
            continue
        if not open.listed:
            open.listed = True
            insert(listed, count, row)
            count += 1
        if chart.leaping and row < chart.walk.n_products and leap(chart, chart.n_items + count - 1, row, start, end):
            continue
        value = (<Number*>&open.value)[0]
        if Number is Scaled:
            open.value = value = scaled_normal(value)
        elif Number is int64_t:
            if not -DEAREST < value < DEAREST:
                chart.given_up, (<Number*>&open.value)[0] = True, 0
                continue
        for use in range(chart.walk.first_use[row], chart.walk.first_use[row + 1]):
            if has(predicted, uses[use].row) and may_end(chart, uses[use].row):
                offer(chart, uses[use].row, times(value, factors[use], chart.walk.modulus), uses[use].term)
        chart.steps += 4 + (chart.walk.first_use[row + 1] - chart.walk.first_use[row]) // 2
    return close_cell(chart, count, start, kind)


cdef inline void insert(int* rising, int count, int value) noexcept nogil:
    while count and rising[count - 1] > value:
        rising[count] = rising[count - 1]
        count -= 1
    rising[count] = value


cdef inline int close_cell(Items chart, int count, int start, Number* kind) except -1 nogil:
    """Makes items of the open rows. Each begins the products that are predicted, and completes those that wait."""
    cdef size_t room = <size_t>chart.n_items + count
    cdef Number* values = <Number*>reserve(chart, &chart.value_buffer, room * sizeof(Number))
    cdef const uint64_t* predicted = predicted_at(chart, start)
    cdef int at, row, join, product, wait
    cdef OpenRow* open
    chart.items = <Found*>reserve(chart, &chart.item_buffer, room * sizeof(Found))
    for at in range(count):
        row = chart.space.listed[at]
        open = chart.space.rows + row
        open.live = open.listed = False
        chart.items[chart.n_items] = Found(row, start, open.choice, open.spread)
        values[chart.n_items] = (<Number*>&open.value)[0]
        for join in range(chart.walk.first_join[row], chart.walk.first_join[row + 1]):
            product = chart.walk.join[join]
            if has(predicted, product) and has(chart.lookahead, chart.walk.right[product]):
                add_wait(chart, Wait(chart.walk.right[product], product, start, chart.n_items))
        chart.steps += (chart.walk.first_join[row + 1] - chart.walk.first_join[row]) // 2
        if chart.walk.is_right[row]:
            wait = chart.first_wait(row, start)
            while wait < chart.columns[start + 1].first_wait and chart.waits[wait].goal == row:
                complete(chart, wait, chart.n_items)
                wait += 1
        chart.n_items += 1
    return 0


cdef inline int add_wait(Items chart, Wait wait) except -1 nogil:
    cdef Wait* new = <Wait*>reserve(chart.space, &chart.space.wait_buffer, (chart.n_new_waits + 1) * sizeof(Wait))
    new[chart.n_new_waits] = wait
    chart.n_new_waits += 1
    return 0


cdef inline int complete(Items chart, int wait, int right) except -1 nogil:
    """Puts an offer by, until the cell of the wait's start is opened."""
    cdef int start = chart.waits[wait].start
    cdef Offer* offers
    chart.steps += 1
    if may_end(chart, chart.waits[wait].product):
        if chart.columns[start].offers == NONE:
            heap_push(chart.space, &chart.space.starts, -start, 0, start)
        offers = <Offer*>reserve(chart.space, &chart.space.offer_buffer, (<size_t>chart.n_offers + 1) * sizeof(Offer))
        offers[chart.n_offers] = Offer(wait, right, chart.columns[start].offers)
        chart.columns[start].offers = chart.n_offers
        chart.n_offers += 1
    return 0


cdef inline int close_column(Items chart, int end) except -1 nogil:
    """Sorts the new waits by goal, and predicts from the goals."""
    cdef const Wait* new = <Wait*>chart.space.wait_buffer.block
    cdef OpenRow* rows = chart.space.rows
    cdef int* goals = chart.space.listed
    cdef int at, goal, n_goals = 0
    chart.waits = <Wait*>reserve(chart, &chart.wait_buffer, (<size_t>chart.n_waits + chart.n_new_waits) * sizeof(Wait))
    for at in range(chart.n_new_waits):
        if not rows[new[at].goal].waits:
            heap_push(chart.space, &chart.space.queue, new[at].goal, 0, new[at].goal)
        rows[new[at].goal].waits += 1
    while chart.space.queue.size:
        goals[n_goals] = goal = heap_pop(&chart.space.queue).value
        rows[goal].waits, chart.n_waits = chart.n_waits, chart.n_waits + rows[goal].waits
        n_goals += 1
    for at in range(chart.n_new_waits):
        chart.waits[rows[new[at].goal].waits] = new[at]
        rows[new[at].goal].waits += 1
    for at in range(n_goals):
        rows[goals[at]].waits = 0
    chart.columns[end].predicted = chart.space.predictions.number(goals, n_goals)
    chart.columns[end + 1] = Column(chart.n_items, chart.n_waits, NONE, NONE)
    chart.last_column = end
    chart.completions += chart.n_offers
    chart.steps += chart.n_new_waits
    return 0
