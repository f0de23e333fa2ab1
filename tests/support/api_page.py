"""docs/api.md, from the exports and their docstrings. Run this file to write the page."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
PACKAGES = ["", ".grammar", ".trees", ".text", ".evaluation", ".reranking", ".dense", ".parsing", ".models"]
HEAD = """# API reference

Each package's names, with the first paragraph of each docstring; `help()` has the rest. A name stands
once, under its shortest path. The adapters have pages of their own: [NLTK](from-nltk.md),
[spaCy](spacy.md) and [PyTorch](dense.md). `python tests/support/api_page.py` writes this page.
"""


def summary(value):
    text = (inspect.getdoc(value) or "").split("\n\n")[0]
    is_automatic = text.startswith(f"{getattr(value, '__name__', '')}(")
    return "" if is_automatic else " ".join(text.split()).replace("|", "\\|")


def call(name, function):
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        return name
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    text = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))
    return name + re.sub(r"<[\w.]+ object at \w+>", "...", text)


def members(cls):
    """The documented calls and properties, its bases' in this package included."""
    own = [base for base in reversed(cls.__mro__) if base.__module__.startswith("fastpcfg")]
    for name, member in {name: each for base in own for name, each in vars(base).items()}.items():
        is_property = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_property or inspect.isroutine(getattr(cls, name))):
            value = member if is_property else getattr(cls, name)
            if text := summary(value):
                yield f"| `{name if is_property else call(name, value)}` | {text} |"


def page():
    lines, seen = [HEAD], set()
    for package in map(import_module, [f"fastpcfg{name}" for name in PACKAGES]):
        lines.append(f"## `{package.__name__}`\n")
        exports = {name: getattr(package, name) for name in sorted(package.__all__)}
        new = {name: value for name, value in exports.items() if id(value) not in seen}
        seen |= set(map(id, new.values()))
        if functions := [name for name, value in new.items() if inspect.isroutine(value)]:
            rows = [f"| `{call(name, new[name])}` | {summary(new[name])} |" for name in functions]
            lines += ["| Function | |", "|---|---|", *rows, ""]
        if constants := [f"`{name}`" for name in new if name.isupper() and not inspect.isclass(new[name])]:
            lines.append(f"Constants: {', '.join(constants)}.\n")
        for name, cls in new.items():
            if inspect.isclass(cls):
                takes_arguments = not (inspect.isabstract(cls) or hasattr(cls, "__members__"))
                lines.append(f"### `{name}`\n")
                lines.append(f"`{call(name, cls)}`: " * takes_arguments + f"{summary(cls)}\n")
                if rows := list(members(cls)):
                    lines += ["| Member | |", "|---|---|", *rows, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
