import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "fastpcfg"
pytestmark = pytest.mark.skipif(not PACKAGE.is_dir(), reason="needs the source")

# Each may import only from those in earlier layers.
LAYERS = [
    ["errors", "limits"],
    ["arrays"],
    ["files", "kernels"],
    ["parallel", "trees"],
    ["grammar", "evaluation", "text", "dense"],
    ["earley"],
    ["parsing", "documents"],
    ["exact", "forest"],
    ["training"],
    ["models"],
    ["reranking", "parser"],
    ["nltk", "spacy", "torch"],
    ["cli", "spacy_factory"],
    ["__main__", ""],
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
IMPORT = re.compile(r"^\s*(?:from ([\w.]+) c?import (\([^)]*\)|.*)|c?import (fastpcfg[\w.]*))", re.MULTILINE)


def sources():
    """Each module's files. A package's stub lists its exports, and a .pxi is part of what includes it."""
    files = {}
    for path in PACKAGE.rglob("*"):
        if path.suffix in (".py", ".pyx", ".pxd") or path.name == "__init__.pyi":
            name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
            included = re.findall(r'^include "(.*)"', path.read_text("utf-8"), re.MULTILINE)
            files.setdefault(name, []).extend([path, *(path.parent / each for each in included)])
    return files


def imports():
    """Wherever they stand: at the top, inside a function, or under TYPE_CHECKING."""
    files, graph = sources(), {}
    for module, paths in files.items():
        found = set()
        for source, names, plain in IMPORT.findall("\n".join(path.read_text("utf-8") for path in paths)):
            source = (module + source).rstrip(".") if source.startswith(".") else source or plain
            for name in re.findall(r"(\w+)(?: as \w+)?", names.partition("#")[0]) or [""]:
                found.add(f"{source}.{name}" if f"{source}.{name}" in files else source)
        graph[module] = found & files.keys() - {module}
    return graph


def test_imports_point_one_way():
    def home(module):
        return module.removeprefix("fastpcfg").lstrip(".").partition(".")[0]

    pairs = [(module, other) for module, others in imports().items() for other in others]
    assert len(pairs) > 1000
    assert [(a, b) for a, b in pairs if home(a) != home(b) and HEIGHT[home(b)] >= HEIGHT[home(a)]] == []


def test_no_module_is_on_a_circle_of_imports():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_no_export_hides_a_module():
    files = sources()
    for stub in PACKAGE.rglob("__init__.pyi"):
        package = ".".join(stub.parent.relative_to(PACKAGE.parent).parts)
        lines = [node for node in ast.parse(stub.read_text("utf-8")).body if getattr(node, "module", None)]
        assert [
            alias.name for line in lines for alias in line.names if f"{package}.{alias.name}" in files
        ] == []


def test_no_two_classes_share_a_name():
    paths = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".pyx", ".pxi")]
    text = "\n".join(path.read_text("utf-8") for path in paths)
    names = Counter(re.findall(r"^(?:cdef )?class (\w+)", text, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
