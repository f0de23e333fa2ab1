"""Keeps each benchmark's latest figures in figures.json, and writes docs/speed.md and its plot from them."""

import json
from collections import defaultdict
from itertools import groupby
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1]
STORE = BENCHMARKS / "figures.json"
PAGE = BENCHMARKS.parent / "docs" / "speed.md"
BEGIN, END = "<!-- Written by pytest benchmarks --write-docs -->\n", "<!-- End of the figures -->\n"
# The table's parts in order, by file. A file that is not here comes last.
TOPICS = {
    "exact": "Exact parsing",
    "sums": "Sums over trees",
    "latent": "Latent models",
    "encoders": "The English model's accuracy",
    "scaling": "Small and large",
    "shapes": "Other grammars",
    "limits": "Ten times the size",
    "features": "Each call",
    "interfaces": "Each interface",
    "adapters": "NLTK and spaCy",
    "searches": "Searches",
    "scores": "Surprisal and EM",
    "clusters": "Clusters",
    "dense": "Dense scores",
    "hmm": "Hidden Markov models",
    "training": "Trained models",
    "tig": "Tree adjoining grammars",
    "discriminative": "Log-linear models and rerankers",
    "grammars": "Grammars",
    "trees": "Trees",
    "search": "Tree search",
    "evalb": "Evaluation",
    "text": "Running text",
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
    kept = [(name, result) for name, result in (stored | results).items() if not is_gone(name)]
    ranks = {topic: rank for rank, topic in enumerate(TOPICS)}
    kept.sort(key=lambda item: (ranks.get(_topic(item), len(ranks)), _topic(item), item[1]["line"]))
    lines = (f"{json.dumps(name)}: {json.dumps(result)}" for name, result in kept)
    STORE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    before, rest = PAGE.read_text("utf-8").split(BEGIN)
    PAGE.write_text(f"{before}{BEGIN}\n{_table(kept)}\n\n{END}{rest.split(END)[1]}", "utf-8")
    if _points(results.items()):
        from length_plot import draw

        draw(_points(kept), PAGE.with_suffix(".svg"))


def _topic(item):
    return Path(item[0].split("::")[0]).stem.removeprefix("test_")


def _points(results):
    return [figure for _, result in results for figure in result["figures"] if "words" in figure]


def _table(results):
    runs = list(dict.fromkeys(result["run"] for _, result in results))
    lines = [f"Run {number}: {run}.\n" for number, run in enumerate(runs, 1)]
    lines += ["| Measure | Figures | Run |", "|---|---|--:|"]
    for topic, items in groupby(results, _topic):
        lines.append(f'| <a name="{topic}"></a>**{TOPICS.get(topic, topic)}** | `test_{topic}.py` | |')
        for _, result in items:
            run = runs.index(result["run"]) + 1
            lines += [f"| {measure} | {shown} | {run} |" for measure, shown in by_measure(result["figures"])]
    return "\n".join(lines)
