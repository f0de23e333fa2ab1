"""English tokens as the Penn Treebank's newer corpora have them: most hyphens stand alone."""

import re
import unicodedata
from typing import NamedTuple


class Token(NamedTuple):
    """`start` and `end` count characters of the input, whose spelling may differ from `text`."""

    text: str
    start: int
    end: int


_PLAIN = str.maketrans(
    {
        **dict.fromkeys("“”„‟«»", '"'),
        **dict.fromkeys("‘’‚‛ʼ", "'"),
        **dict.fromkeys("‐‑", "-"),
        "…": "...",
        "\xad": "",
    }
)


class _Skeleton(dict[int, str]):
    """Gives each kind of character that `re` has no name for a stand-in that the pattern can name."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in "\ufe0e\ufe0f\u20e3" or 0x1F3FB <= code <= 0x1F3FF or 0xE0020 <= code <= 0xE007F:
            return "\x01"  # changes the emoji before it
        if character == "\u200d":
            return "\x02"  # joins two emoji
        if 0x1F1E6 <= code <= 0x1F1FF:
            return "\x03"  # half a flag
        if category[0] == "M" or character in "\xad\u200c":
            return "ª"  # part of a word
        if category in ("Cc", "Cf"):
            return " "
        return character if character == "…" else character.translate(_PLAIN)


_SKELETON = _Skeleton({code: chr(code) for code in range(32, 127)})

# No part looks far ahead and then fails, so that time is linear in the line.
_TOKEN = re.compile(
    r"""
    (?=[^\s\x01\x02]) (?:  # so that a space does not try every kind of token
      (?P<simple>  # plain words in a row, or a mark after one
        [A-Za-z]++ (?! [^\s,.] | [,.]\S ) (?: \ [A-Za-z]++ (?! [^\s,.] | [,.]\S ) )*+
      | (?: , | (?<=\w)\. ) (?!\S)
      )
    | (?: (?:https?|ftp):// | www\. ) (?: [\w/=#&%~+@$*-] | [.,;:!?']{1,3}(?=[\w/]) | \(\w{1,64}\) )++
    | \w[\w.+-]{0,63}+ @ \w[\w-]{0,63}+ (?:\.\w[\w-]*+)++
    | (?<!\w) (?: @\d*+ | \#(?:\d++(?=\w{3}))? ) [^\W\d]\w*+
    | & (?: [A-Za-z]{2,8}\d{0,2} | \#\d{1,7} | \#[xX][\dA-Fa-f]{1,6} ) ;
    | (?: [A-Za-z]\. ){2,8}+ (?!\w) | Ph\.D\.
    | (?<!\w) ' (?i: s | m | d | re | ve | ll | em | til | tis | cause | \d\ds? ) (?![\w'])
    | (?: US | HK | [ACS] )? \$++ | C\+\+ | C\#
    | (?P<word>
        (?: (?<!\S) [-.](?=\d) )? \w++
        (?: (?: [-'] | (?<=\d)[,:/](?=\d) | (?<=[A-Z])&(?:amp;)?(?=[A-Z])
              # Not a period before the next sentence, a closing underscore or a footnote's number.
              | \.(?! [A-Z][a-z] | _{1,3}(?!\w) | [⁰¹²³⁴-⁹]
                    | (?<=[a-z]{4}\.) \d{1,3}(?:,\d{1,3}){0,8} (?:\s[A-Z]|\s*+$) )
            ) \w++ )*+
      )
    | (?<!\S) (?: [:;=]-?[()DPp/|] | <3 ) (?![\w/])
    | (?<=\w)\.(?!\.) | \.(?:\ \.){2,}+ | [.?!]++ | `` | '' | (?P<run>[-*=~<>+|\#^]) (?P=run)*+
    | \x03\x03 | [^\s\x01\x02] (?: \x01 | \x02[^\s\w] )*+
    )
    """,
    re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,32}m")  # as text copied from a terminal has
_CLITIC = re.compile(r"(?i)(?:n't|'(?:s|m|d|re|ve|ll))$")
_FUSED = {
    **dict.fromkeys(["cannot", "gonna", "gotta", "wanna", "lemme", "gimme"], 3),
    **{f"{verb}nt": len(verb) for verb in ["ai", "are", "could", "did", "do", "does", "is", "was", "would"]},
}
# Hyphens that do not split a word.
_BOUND = re.compile(
    r"""(?ix)
      (?: [a-z] | anti | bi | co | counter | cross | de | eco | ex | extra | inter | intra | macro | micro
        | mid | mini | mm | multi | neo | non | over | pan | post | pre | pro | pseudo | quasi | re | semi
        | sub | super | tri | uh | ultra | um | un | vice ) - \w++
    | [a-z]++ - \d\w*+
    | \d{3} - \d{4} | \d++ (?: - \d++ ){2,}+ | \d{5} - \d{4}
    | .* \. [a-z]{2,} (?:\W.*)?
    """
)


def tokenize(line: str, offset: int = 0) -> list[Token]:
    """The tokens of one line that starts at `offset`. An abbreviation's last period is still apart."""
    plain = line.isascii()
    skeleton = line
    if not (plain and line.rstrip("\r\n").isprintable()):
        skeleton = _COLOUR.sub(lambda code: " " * len(code[0]), line).translate(_SKELETON)
    tokens: list[Token] = []
    for match in _TOKEN.finditer(skeleton):
        text, kind, (start, end) = match[0], match.lastgroup, match.span()
        if kind == "simple":
            start += offset
            for word in text.split(" "):
                end = start + len(word)
                if cut := _FUSED.get(word.lower()):
                    tokens.append(Token(word[:cut], start, start + cut))
                    word, start = word[cut:], start + cut
                # Most tokens come this way, and Token's own constructor would take a third of their time.
                tokens.append(tuple.__new__(Token, (word, start, end)))
                start = end + 1
            continue
        for length in _parts(text) if kind == "word" else [end - start]:
            text = line[start : start + length]
            if not plain:
                text = _normalized(text)
            if text:
                tokens.append(Token(text.replace(" ", ""), offset + start, offset + start + length))
            start += length
    return tokens


def _normalized(text: str) -> str:
    # Normalizing is quadratic in a run of combining marks.
    return (unicodedata.normalize("NFC", text) if len(text) < 100 else text).translate(_PLAIN)


def _parts(word: str) -> list[int]:
    """The lengths of the tokens in a word with its hyphens and clitics."""
    ending: list[int] = []
    while len(ending) < 4 and (clitic := _CLITIC.search(word, max(1, len(word) - 3))):
        word, ending = word[: clitic.start()], [len(clitic[0]), *ending]
    if cut := _FUSED.get(word.lower()):
        return [cut, len(word) - cut, *ending]
    if word.find("-", 1) < 0 or _BOUND.fullmatch(word):
        return [len(word), *ending]
    return [len(part) for part in re.split("(?<=.)(-)", word)] + ending
