"""A chart as a triangle: the words along the bottom, and each row one word wider than the one below.

`marginals[start, end, k]` belongs to `labels[k]`. A cell lists its likeliest labels, and always those
that the best tree has there, which are marked.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastpcfg import limits
from fastpcfg.errors import LimitError
from fastpcfg.trees.drawing import svg
from fastpcfg.trees.drawing.layout import visible, width_of
from fastpcfg.trees.tree import Tree

LABELS_IN_CELL = 3
FAINTEST = 0.005
LINE = 17  # pixels


class _Entry(NamedTuple):
    text: str
    marginal: float
    in_best: bool


def check_chart_size(tokens: Sequence[Any]) -> None:
    """Refuses a chart that is too large to draw, before its marginals are computed."""
    if len(tokens) > limits.PICTURED_CHART_TOKENS:
        raise LimitError(
            f"a chart of {len(tokens)} tokens is too large to draw; "
            f"the limit is {limits.PICTURED_CHART_TOKENS}"
        )


def _rows(
    tokens: Sequence[Any], labels: Sequence[Hashable], marginals: np.ndarray, best: Tree | None
) -> list[list[list[_Entry]]]:
    """The entries of each cell, the widest span's row first."""
    check_chart_size(tokens)
    numbers = {label: number for number, label in enumerate(labels)}
    chosen = defaultdict(set)
    for label, start, end in best.spans() if best else []:
        if label in numbers:
            chosen[start, end].add(numbers[label])

    def cell(start: int, end: int) -> list[_Entry]:
        values, marked = marginals[start, end], chosen[start, end]
        likeliest = np.argsort(-values, kind="stable")[:LABELS_IN_CELL].tolist()
        shown = marked.union(number for number in likeliest if values[number] >= FAINTEST)
        return [
            _Entry(f"{visible(labels[number])} {values[number]:.2f}", values[number], number in marked)
            for number in sorted(shown, key=lambda number: (-values[number], number))
        ]

    size = len(tokens)
    return [[cell(start, start + width) for start in range(size - width + 1)] for width in range(size, 0, -1)]


def draw_chart(
    tokens: Sequence[Any], labels: Sequence[Hashable], marginals: np.ndarray, best: Tree | None = None
) -> str:
    """For a terminal. A span's cell stands above its first word, and * marks the best tree."""
    rows = [
        [[("*" if entry.in_best else " ") + entry.text for entry in cell] for cell in row]
        for row in _rows(tokens, labels, marginals, best)
    ]
    words = [f" {visible(token)}" for token in tokens]
    widths = [
        1 + max(map(width_of, [word, *(text for row in rows[start:] for text in row[start])]))
        for start, word in enumerate(words)
    ]

    def padded(texts: list[str]) -> list[str]:
        return [text + " " * (width - width_of(text)) for text, width in zip(texts, widths)]

    rules = ["─" * width for width in widths]
    lines = []
    for above, row in enumerate(rows):
        lines.append(("├" if above else "┌") + "┼".join(rules[: above + 1]) + "┐")
        for level in range(max(1, *map(len, row))):
            lines.append(f"│{'│'.join(padded([cell[level] if level < len(cell) else '' for cell in row]))}│")
    return "\n".join([*lines, f"└{'┴'.join(rules)}┘", f" {' '.join(padded(words))}".rstrip()]) if rows else ""


def chart_svg(
    tokens: Sequence[Any], labels: Sequence[Hashable], marginals: np.ndarray, best: Tree | None = None
) -> str:
    """A span's cell is centred over its words and shaded by its marginal. The best tree's are outlined."""
    rows = _rows(tokens, labels, marginals, best)
    words = [visible(token) for token in tokens]
    texts = words + [entry.text for row in rows for cell in row for entry in cell]
    width = (max(map(width_of, texts), default=0) + 2) * svg.CELL
    elements, top = [], 0
    for row in rows:
        height = LINE * max(1, *map(len, row)) + 12
        for start, cell in enumerate(row):
            elements += _cell_svg(cell, (start + (len(rows) - len(row)) / 2) * width, top, width, height)
        top += height
    for start, word in enumerate(words):
        elements.append(svg.text_element((start + 0.5) * width, top + LINE, word, svg.INK))
    return svg.document(len(rows) * width, top + LINE + 4, " ".join(words), elements)


def _cell_svg(cell: list[_Entry], left: float, top: int, width: float, height: int) -> list[str]:
    shade = 0.3 * min(cell[0].marginal, 1) if cell else 0
    marked = any(entry.in_best for entry in cell)
    outline = f'stroke="{svg.BLUE}" stroke-width="2"' if marked else 'stroke="#d8dde3"'
    return [
        f'<rect x="{left + 2:.1f}" y="{top + 2}" width="{width - 4:.1f}" height="{height - 4}" rx="4" '
        f'fill="#3d8be8" fill-opacity="{shade:.2f}" {outline}/>',
        *(
            svg.text_element(left + width / 2, top + 2 + LINE * level, entry.text, svg.INK, entry.in_best)
            for level, entry in enumerate(cell, 1)
        ),
    ]
