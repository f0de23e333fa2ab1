"""Where the nodes of a tree go in a picture, measured in terminal cells."""

import re
from dataclasses import dataclass, field

GAP = 2

# A tree's nodes and words in preorder: the depth, the label or the word, and whether it is a word.
Outline = list[tuple[int, object, bool]]

# Controls could steer a terminal or break XML, and direction overrides would scramble the rest of a line.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(atom: object) -> str:
    """A label or word as pictures show it."""
    return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], str(atom)).strip() or "_"


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)


@dataclass(slots=True)
class Place:
    text: str
    is_word: bool
    row: int
    children: list["Place"] = field(default_factory=list)
    column: int = 0  # of the middle of the text
    # How far the node and everything under it reach on either side of `column`.
    left: int = 0
    right: int = 0

    @property
    def is_tag(self) -> bool:
        return len(self.children) == 1 and self.children[0].is_word


def lay_out(tree: Outline) -> list[Place]:
    """A place for each node and word, in preorder. Words share the last row, and tags the one above."""
    places: list[Place] = []
    path: list[Place] = []
    for depth, atom, is_word in tree:
        del path[depth:]
        place = Place(visible(atom), is_word, depth)
        places.append(place)
        if path:
            path[-1].children.append(place)
        if not is_word:
            path.append(place)
    for place in reversed(places):
        _centre_over_children(place)
    places[0].column = places[0].left
    last_row = max(place.row for place in places)
    for place in places:
        if place.is_word or place.is_tag:
            place.row = last_row - place.is_tag
        for child in place.children:
            child.column += place.column
    return places


def _centre_over_children(place: Place) -> None:
    """Sets the node's reach, and its children's columns relative to its own."""
    width = max(width_of(place.text), 1)
    place.left, place.right = (width - 1) // 2, width - (width - 1) // 2
    if not place.children:
        return
    edge = 0
    for child in place.children:
        child.column = edge + child.left
        edge = child.column + child.right + GAP
    middle = (place.children[0].column + place.children[-1].column) // 2
    for child in place.children:
        child.column -= middle
    place.left, place.right = max(place.left, middle), max(place.right, edge - GAP - middle)
