"""Trees as SVG, and the pieces that charts share with them."""

from collections.abc import Iterable
from html import escape

from fastpcfg.trees.drawing.layout import Outline, lay_out

CELL = 8.5  # pixels across one character of the font
MARGIN = 14
ROW = 40
INK, BLUE, GREEN, GREY = "#1f2328", "#0b57b0", "#17703a", "#8a929c"


def document(width: float, height: float, title: str, elements: Iterable[str]) -> str:
    """A picture on its own white card, which reads on dark pages too.

    It has no style sheet or ids, which would reach other pictures on a notebook's page.
    """
    width, height = round(width) + 2 * MARGIN, round(height) + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-size="14" text-anchor="middle" '
        'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace">'
        f'<title>{_as_text(title)}</title><rect width="{width}" height="{height}" rx="8" fill="#fff"/>'
        f'<g transform="translate({MARGIN} {MARGIN})">{"".join(elements)}</g></svg>'
    )


def text_element(x: float, y: float, text: str, colour: str, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.1f}" y="{y:.0f}" fill="{colour}"{weight}>{_as_text(text)}</text>'


def _as_text(text: str) -> str:
    return escape(text, quote=False)


def to_svg(tree: Outline) -> str:
    """The tree as a complete SVG document, on one line."""
    places = lay_out(tree)
    texts, edges = [], []
    for place in places:
        x, y = (place.column + 1) * CELL, place.row * ROW + 12
        colour = INK if place.is_word else GREEN if place.is_tag else BLUE
        texts.append(text_element(x, y, place.text, colour, bold=colour == BLUE))
        for child in place.children:
            edges.append(f"M{x:.1f} {y + 5}L{(child.column + 1) * CELL:.1f} {y + ROW - 14}")
            if child.row > place.row + 1:
                edges.append(f"V{child.row * ROW - 2}")
    return document(
        (places[0].left + places[0].right + 1) * CELL,
        max(place.row for place in places) * ROW + 16,
        " ".join(place.text for place in places if place.is_word),
        [f'<path d="{"".join(edges)}" fill="none" stroke="{GREY}" stroke-width="1.2"/>', *texts],
    )
