import doctest
import re
from pathlib import Path

import api_page
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = ["dask", "distributed", "lark", "pandas", "spacy", "torch", "transformers"]


def anchors(page):
    """Those that GitHub makes of headings, and those that the page names."""
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    made = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    return made + re.findall(r'<a name="(.*?)"', text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for package in OPTIONAL:
        if re.search(rf"^>>> (import|from) {package}\b", text, re.MULTILINE):
            pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.testfile(str(page), module_relative=False, optionflags=flags, encoding="utf-8").failed == 0


@pytest.mark.skipif(
    not (ROOT / "fastpcfg").is_dir(), reason="links lead into the source, which a wheel's tests lack"
)
@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_api_reference_is_current():
    assert api_page.PAGE.read_text("utf-8") == api_page.page(), "run tests/support/api_page.py"
