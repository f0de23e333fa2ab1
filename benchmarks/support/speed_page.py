"""Writes docs/speed.md and its plot, and keeps their figures in figures.json for runs of only some."""

import json
import re
from collections import defaultdict
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1]
STORE = BENCHMARKS / "figures.json"
PAGE = BENCHMARKS.parent / "docs" / "speed.md"
BEGIN, END = "<!-- Written by pytest benchmarks --write-docs -->\n", "<!-- End of the figures -->\n"
# The page's parts in order, each with a pattern for its measures. The rest are only printed.
PARTS = {
    "Treebank grammars": r"(parse_many|logprobs) on h|(parse|two threads|an EM iteration) on h2v2|coarse-to",
    "Trained models": r"(default|bundled).* model, (parsing|training|peak)|.* of one sentence|markov: r",
    "Beside NLTK": r"ViterbiParser.parse, |a new Viterbi|CommandTalk's|from_string, Comm|read_trees",
    "Long input": r"parse, [\d,]+ tokens of|a million tokens, JSON, left|next_words|allowed, |RNA, 1,",
    "Hidden Markov models": r"(forward-backward|Viterbi), \d+ states",
    "PyTorch": r"(30 nonterminals|250 nonterminals|tree CRF, 30 labels).*, 40 words",
    "Corpora": r"search, geometric mean|splitting and|`fastpcfg evalb`|surprisal with the English",
}


def show(figure):
    """Three significant digits, without an exponent."""
    value = float(f"{figure['value']:.3g}")
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:g}"
    return f"{digits} {figure['unit']}".replace(" %", "%")


def by_measure(figures):
    """Each measure, with its figures on one line."""
    shown = defaultdict(list)
    for figure in figures:
        shown[figure["measure"]].append(show(figure))
    return [(measure, "; ".join(values)) for measure, values in shown.items()]


def update(results, is_gone):
    """`results` maps a benchmark's id to its run, line and figures. The others keep what they had."""
    stored = json.loads(STORE.read_text("utf-8")) if STORE.exists() else {}
    kept = [
        (name, result | {"figures": figures})
        for name, result in (stored | results).items()
        if not is_gone(name) and (figures := list(filter(_is_shown, result["figures"])))
    ]
    kept.sort(key=lambda item: (item[0].split("::")[0], item[1]["line"]))
    lines = (f"{json.dumps(name)}: {json.dumps(result)}" for name, result in kept)
    STORE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    before, rest = PAGE.read_text("utf-8").split(BEGIN)
    PAGE.write_text(f"{before}{BEGIN}\n{_table(kept)}\n\n{END}{rest.split(END)[1]}", "utf-8")
    if _points(results.items()):
        from length_plot import draw

        draw(_points(kept), PAGE.with_suffix(".svg"))


def _is_shown(figure):
    return "words" in figure or any(re.match(pattern, figure["measure"]) for pattern in PARTS.values())


def _points(results):
    return [figure for _, result in results for figure in result["figures"] if "words" in figure]


def _table(results):
    runs = dict.fromkeys(result["run"] for _, result in results)
    rows = by_measure(figure for _, result in results for figure in result["figures"])
    lines = [f"Measured on {'; and on '.join(runs)}."]
    for title, pattern in PARTS.items():
        lines += ["", f"### {title}", "", "| Job | Figures |", "|---|---|"]
        lines += [f"| {measure} | {shown} |" for measure, shown in rows if re.match(pattern, measure)]
    return "\n".join(lines)
