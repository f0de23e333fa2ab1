"""Trees drawn with box characters."""

import shutil
from collections import defaultdict

from fastpcfg.trees.drawing.layout import Outline, Place, lay_out, width_of

# Deeper levels are indented no further, so that output stays proportional to the tree.
INDENTED_LEVELS = 200


def draw(tree: Outline, width: int | None = None) -> str:
    """The tree from the top down or, if that needs more columns than `width`, as an outline.

    The default width is the terminal's.
    """
    places = lay_out(tree)
    if places[0].left + places[0].right > (width or shutil.get_terminal_size().columns):
        return _outline(places[0])
    # Even lines hold labels, and odd lines the branches between them.
    lines: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for place in places:
        lines[2 * place.row].append((place.column - (max(width_of(place.text), 1) - 1) // 2, place.text))
        if place.children:
            lines[2 * place.row + 1].append((place.children[0].column, _branches(place)))
        for child in place.children:
            for line in range(2 * place.row + 2, 2 * child.row):
                lines[line].append((child.column, "│"))
    return "\n".join(_line(lines[number]) for number in range(len(lines)))


def _branches(place: Place) -> str:
    if len(place.children) == 1:
        return "│"
    first = place.children[0].column
    marks = ["─"] * (place.children[-1].column - first + 1)
    for child in place.children:
        marks[child.column - first] = "┬"
    marks[0], marks[-1] = "┌", "┐"
    marks[place.column - first] = "┼" if marks[place.column - first] == "┬" else "┴"
    return "".join(marks)


def _line(pieces: list[tuple[int, str]]) -> str:
    parts, used = [], 0
    for column, text in sorted(pieces):
        parts.append(" " * (column - used) + text)
        used = column + width_of(text)
    return "".join(parts)


def _outline(root: Place) -> str:
    lines = []
    pending = [(root, "", "")]
    while pending:
        place, lead, indent = pending.pop()
        if place.is_tag:
            lines.append(f"{lead}{place.text}  {place.children[0].text}")
            continue
        lines.append(lead + place.text)
        indent = indent[: 3 * INDENTED_LEVELS]
        for child in reversed(place.children):
            branch, below = ("└─ ", "   ") if child is place.children[-1] else ("├─ ", "│  ")
            pending.append((child, indent + branch, indent + below))
    return "\n".join(lines)
