from numpy import ndarray

def aligned(shape: tuple[int, ...], dtype: type, zeroed: bool = False) -> ndarray: ...
def matmul(out: ndarray, left: ndarray, right: ndarray) -> None: ...
def padded(size: int, dtype: type) -> int: ...
def to_weights(scores: ndarray) -> None: ...
def pack_rules(rules: ndarray, greatest: float, phrases: ndarray, word_rules: ndarray) -> None: ...
def add_rule_counts(
    counts: ndarray,
    weight: float,
    phrases: ndarray,
    phrases_outside: ndarray,
    word_rules: ndarray,
    word_rules_outside: ndarray,
) -> None: ...
def rules_inside(
    by_pair: ndarray,
    terms: ndarray,
    folded: ndarray,
    cells: ndarray,
    exponents: ndarray,
    faint: float,
    upper: bool,
) -> bool: ...
def rules_outside(
    phrases: ndarray,
    phrases_outside: ndarray,
    terms: ndarray,
    terms_outside: ndarray,
    folded: ndarray,
    folded_outside: ndarray,
    cells: ndarray,
    outside: ndarray,
    exponents: ndarray,
) -> None: ...
def join_ranks(
    sides: ndarray, pairs: ndarray, exponents: ndarray, first: ndarray, lengths: ndarray, width: int
) -> None: ...
def spread_ranks(
    sides: ndarray,
    sides_outside: ndarray,
    pairs_outside: ndarray,
    exponents: ndarray,
    first: ndarray,
    lengths: ndarray,
    width: int,
) -> None: ...
def settle_rows(cells: ndarray, exponents: ndarray, shifts: ndarray, faint: float, upper: bool) -> bool: ...
def unsettle_rows(outside: ndarray, cells: ndarray, shifts: ndarray) -> None: ...
def sum_spans(
    scores: ndarray, lengths: ndarray, greatest_score: float, counted: bool
) -> tuple[ndarray, ndarray, ndarray]: ...
def set_span_counts(
    counts: ndarray, weights: ndarray, scores: ndarray, lengths: ndarray, labels: ndarray
) -> None: ...
def span_scores(tables: ndarray, words: int) -> ndarray: ...
def span_slopes(inside: ndarray, words: int, direction: ndarray) -> tuple[float, ndarray, ndarray]: ...
