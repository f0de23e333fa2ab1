"""Whether a line break ends a sentence that has no stop, or is only where the text was wrapped."""

import re

from fastpcfg.text.words import LABELLED, OPENERS, UNFINISHED

_BULLET = re.compile(r"(?:[-*+•·‣◦▪]|\(?\d{1,2}[.)]|\(?[a-z]\)|\[\d{1,3}\])\s")
_MARKED_HEADING = re.compile(r"#{1,6}\s|={2,6}.*={2,6}$")
_ENTITY = re.compile(r"&\w{2,8};")
_FIRST_WORD = re.compile(r"[\"'“‘(\[_*]{0,3}(\w+)")
# A name or a line of verse, though its first word also opens sentences.
_MAY_GO_ON = re.compile(
    r"\W|(?:The|An?|One|Two|First|Last|No)\W++[^a-z]|(?:Mrs?|Ms|Dr|And|Or|Nor|Of|That|Which)\b"
)
_MINOR_WORDS = UNFINISHED | {"over", "under", "after", "up", "off", "out", "vs.", "v.", "de", "von", "van"}
# Text is hardly wrapped at fewer characters than this.
_NARROWEST = 30


def is_rule(content: str) -> bool:
    """Whether a line is blank, or only marks such as =====."""
    return not any(map(str.isalnum, content))


def is_plainly_wrapped(line: str, following: str) -> bool:
    """A quick answer for most lines."""
    return "a" <= following[0] <= "z" and following[1:2] != ")" and line[0] not in "#="


def stands_apart(lines: list[str], following: str, begin_sentence: bool) -> bool:
    """Whether the last of the lines is a title or a list item. `begin_sentence`: the first line does."""
    line, after = lines[-1].strip(), following.strip()
    alone = begin_sentence and len(lines) == 1
    if _MARKED_HEADING.match(after) or (alone and _MARKED_HEADING.match(line)):
        return True
    bullet = _BULLET.match(after)
    if bullet and (line[-1] == ":" or after[0] in "•‣◦▪" or _BULLET.match(lines[0].lstrip())):
        return True
    first = _FIRST_WORD.match(after)
    word = first[1] if first else ""
    indented = _indent(following) > _indent(lines[-1])
    if begin_sentence and all(map(_is_capitals, lines)) and _ends_headline(line, after, word, indented):
        return True
    if not bullet and not word[:1].isupper() and not (word[:1].isdigit() and alone and _is_title_case(line)):
        return False
    opens = word in OPENERS and word != "I" and word.istitle()
    last = line.rsplit(None, 1)[-1]
    needed = len(lines[-1].rstrip()) + 1 + len(after.split(None, 1)[0])
    # Wrapping would have moved the next word up, with room to spare for letters of unequal widths.
    room = needed < 0.85 * max(len(each.rstrip()) for each in [*lines, following])
    if last in UNFINISHED or line[-1] in ",;-":
        return alone and room and opens and line[-1] not in ";-"
    if not alone:
        return room and (opens or line[-1] == ":")
    if room or line[-1] == ".":
        return room
    if len(line) > 1.3 * len(after) > 2 * _NARROWEST and after[-1].isalnum():
        return True  # the text below is wrapped, and this line is too long to be part of it
    if _is_title_case(line):
        return opens or indented or (needed < _NARROWEST and not after.isupper())
    return opens and line[-1].isalnum() and last not in LABELLED and not _MAY_GO_ON.match(after)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_capitals(line: str) -> bool:
    """Allows for a few small letters, as in McDONALD and 3rd."""
    line = _ENTITY.sub("", line)
    return line.isupper() or sum(map(str.isupper, line)) > 6 * sum(map(str.islower, line))


def _ends_headline(line: str, following: str, word: str, indented: bool) -> bool:
    if _is_capitals(following):
        return indented and line[-1] != "," and not _BULLET.match(line)
    is_unfinished = word.islower() or line.rsplit(None, 1)[-1].lower() in UNFINISHED or len(line) < 5
    return line[-1] != "," and (indented or not is_unfinished)


def _is_title_case(line: str) -> bool:
    words = [word for word in line.split() if word[0].isalpha()]
    if not words or (line[0] in '"“' and line[-1] not in '"”'):
        return False
    return words[-1][0].isupper() and all(word[0].isupper() or word in _MINOR_WORDS for word in words)
