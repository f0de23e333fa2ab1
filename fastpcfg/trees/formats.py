"""The table of tree formats that commands write, and the reading of those that can be read back."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastpcfg.files import StrPath
from fastpcfg.trees.brackets import scan_file
from fastpcfg.trees.dependencies import to_conllu
from fastpcfg.trees.drawing.layout import visible
from fastpcfg.trees.drawing.terminal import INDENTED_LEVELS
from fastpcfg.trees.heads import ENGLISH, HeadRules
from fastpcfg.trees.json_trees import to_json
from fastpcfg.trees.tree import END, Tree, escape, walk

NO_TREE = "(())"
_FAILURES = [Tree(""), Tree("", [Tree("")]), Tree("null")]

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        # The default font encoding has a straight double quote only in its typewriter face.
        '"': r"\texttt{\char34}",
    }
)
_LATEX_LIGATURE = re.compile(r"([-,])(?=\1)")


def to_indented(tree: Tree) -> str:
    """Brackets with one phrase a line. A phrase of only words and tags stays on its line."""
    lines: list[str] = []
    pending: list[tuple[object, int, int]] = [(tree, 0, 0)]
    while pending:
        item, depth, closers = pending.pop()
        indent = "  " * min(depth, INDENTED_LEVELS)
        if type(item) is not Tree:
            lines.append(indent + escape(item) + ")" * closers)
        elif not any(type(child) is Tree and Tree in map(type, child.children) for child in item.children):
            lines.append(indent + str(item) + ")" * closers)
        else:
            lines.append(f"{indent}({escape(item.label) if item.label != '' else ''}")
            pending.append((item.children[-1], depth + 1, closers + 1))
            pending += [(child, depth + 1, 0) for child in reversed(item.children[:-1])]
    return "\n".join(lines)


def _latex_text(text: object) -> str:
    return _LATEX_LIGATURE.sub(r"\1{}", visible(text).translate(_LATEX_ESCAPES))


def to_latex(tree: Tree) -> str:
    """One line for LaTeX's `forest` package."""
    parts = []
    for item in walk(tree):
        if item is END:
            parts.append("]")
        elif type(item) is Tree:
            parts.append(f" [{{{_latex_text(item.label)}}}")
        else:
            parts.append(f" [{{{_latex_text(item)}}}]")
    return rf"\begin{{forest}}{''.join(parts)} \end{{forest}}"


class Format(NamedTuple):
    """Call it with a tree, or None for a sentence without one. The text lacks its last line end."""

    write: Callable[[Tree], str]
    without_tree: str
    ending: str = ""
    needs_words: bool = False

    def __call__(self, tree: Tree | None) -> str:
        return self.lines(tree).removesuffix("\n")

    def lines(self, tree: Tree | None) -> str:
        """The text with its last line end, or nothing if the format has no sentence without words."""
        text = self.without_tree if tree is None else self.write(tree)
        return "" if self.needs_words and not text else f"{text}{self.ending}\n"


def conllu_format(heads: HeadRules | None = None) -> Format:
    """Dependencies by these head rules, or else by the English ones."""

    def write(tree: Tree) -> str:
        return to_conllu(tree, heads or ENGLISH).removesuffix("\n\n")

    return Format(write, "", "\n", needs_words=True)


FORMATS = {
    "ptb": Format(str, NO_TREE),
    "indented": Format(to_indented, NO_TREE, "\n"),
    "json": Format(to_json, "null"),
    "latex": Format(to_latex, "% no tree"),
    "text": Format(Tree.draw, "(no tree)", "\n"),
    "svg": Format(Tree.svg, "<!-- no tree -->"),
    "tokens": Format(lambda tree: " ".join(map(escape, tree.leaves())), ""),
    "conllu": conllu_format(),
}


def scan_any(path: StrPath, encoding: str | None = None) -> Iterator[tuple[int, Tree | str | None]]:
    """As `scan_file`, but a sentence that is marked as having no tree gives None."""
    for line, found in scan_file(path, encoding):
        yield line, None if found in _FAILURES else found
