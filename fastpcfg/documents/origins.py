"""What CoNLL-U says about where a sentence is from."""

import re
from itertools import pairwise
from unicodedata import normalize

from fastpcfg.documents.passages import Passage
from fastpcfg.trees.conllu import Origin, field

_NOT_IN_AN_ID = re.compile(r"[\s/]")


def origin_of(passage: Passage, opens_document: bool, last_numbers: dict[str, int] | None) -> Origin:
    """No two sentences may share an id, so documents that do are numbered on from `last_numbers`."""
    name = "stdin" if passage.document == "-" else normalize("NFC", str(passage.document))
    comments = {"newdoc id": name} if opens_document else {}
    stem, number = _NOT_IN_AN_ID.sub("_", name), passage.number
    if last_numbers is not None:
        number = last_numbers[stem] = last_numbers.get(stem, 0) + 1
    comments["sent_id"] = f"{stem}-{number}"
    if not passage.spans:
        return Origin(comments)
    forms = [passage.written(start, end) for start, end in passage.spans]
    forms = [form if form.isascii() and form.isalnum() else field(normalize("NFC", form)) for form in forms]
    spaces = [end < start for (_, end), (start, _) in pairwise(passage.spans)]
    return Origin(comments, forms, [*spaces, not passage.touches_next])
