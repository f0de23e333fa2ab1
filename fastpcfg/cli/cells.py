"""Users' text as a cell of a CSV or TSV table."""

import re

# A sign that stands alone is no formula, and nor is a dash. Apostrophes before a sign get one more, so
# that taking one off always gives the text back.
_FORMULA = re.compile(r"'*\s*(?!-+\Z)[-=+@－＝＋＠].", re.DOTALL)


def text_cell(text: str) -> str:
    """With an apostrophe before what a spreadsheet would otherwise run."""
    return f"'{text}" if _FORMULA.match(text) else text
