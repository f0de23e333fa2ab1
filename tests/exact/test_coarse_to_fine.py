import math
import random
from functools import cache

import numpy as np
import pytest

from fastpcfg import Grammar, Parser, Rule, Sentence, Terminal
from fastpcfg.exact.searches import CoarseToFine
from fastpcfg.exact.searches.flow import Usage
from fastpcfg.exact.searches.projection import Projector
from fastpcfg.grammar.compile.closures import best_costs
from fastpcfg.grammar.compile.network import build_network
from fastpcfg.kernels.vector import coarse_splits, lanes


def binary_grammar(seed, phrases, tags, rules_each, mirrored=False):
    """Most rules start with a tag, and a word has few tags, as in a treebank."""
    rng = random.Random(seed)
    upper, lower = [f"P{at}" for at in range(phrases)], [f"T{at}" for at in range(tags)]
    sides = {tag: {(Terminal(f"w{(at + step) % tags}"),) for step in (0, 1)} for at, tag in enumerate(lower)}
    for symbol in upper:
        pairs = [(rng.choice(lower * 3 + upper[:12]), rng.choice(upper + lower)) for _ in range(rules_each)]
        sides[symbol] = {pair[:: -1 if mirrored else 1] for pair in pairs}
    rules = []
    for symbol in upper + lower:
        weights = [rng.random() ** 4 + 1e-3 for _ in sides[symbol]]
        ordered = sorted(sides[symbol], key=repr)
        rules += [Rule(symbol, rhs, weight / sum(weights)) for rhs, weight in zip(ordered, weights)]
    return Grammar(rules)


def sentences_of(grammar, lengths, seed=0):
    rng = random.Random(seed)
    return [rng.choices(list(grammar.terminals), k=length) for length in lengths]


def kept_spans(grammar, tokens, least):
    engine = Parser(grammar).model.engine
    search, batch = CoarseToFine(engine, 0, None), engine.lexicon.batch([Sentence(tokens)])
    splits, _ = coarse_splits.likely_splits(
        search.coarse, batch.with_lexicon(search.lexicon), np.array([least])
    )
    return {(start, end) for start, _, end in splits.tolist()}


@pytest.mark.parametrize("seed", range(4))
def test_a_grammar_that_needs_no_classes_is_pruned_by_its_own_posteriors(seed):
    grammar, least = binary_grammar(seed, 14, 5, 25), 0.01
    (tokens,) = sentences_of(grammar, [14], seed)
    posteriors = Parser(grammar).chart(tokens).span_posteriors()
    wide = {span: posteriors[span] for span in np.ndindex(posteriors.shape) if span[1] - span[0] > 1}
    kept = kept_spans(grammar, tokens, least)
    assert {span for span in wide if wide[span] > 3 * least} <= kept < set(wide)
    assert min(wide[span] for span in kept) > 0.999 * least


def test_single_precision_holds_a_long_sentence():
    grammar = Grammar.from_string("S -> 'a' S [1e-6] | 'a' B [0.999999] \n B -> 'b' [1]")
    assert kept_spans(grammar, ["a"] * 299 + ["b"], 0.5) == {(start, 300) for start in range(299)}


def best_over(grammar, tokens, spans):
    by_parent = {}
    for rule in grammar.rules:
        by_parent.setdefault(rule.lhs, []).append(rule)

    @cache
    def best(symbol, start, end):
        if end - start == 1:
            return max(
                (r.weight for r in by_parent[symbol] if r.rhs == (Terminal(tokens[start]),)), default=0
            )
        middles = [at for at in range(start + 1, end) if {(start, at), (at, end)} <= spans]
        rules = [rule for rule in by_parent[symbol] if len(rule.rhs) == 2]
        return max(
            (r.weight * best(r.rhs[0], start, at) * best(r.rhs[1], at, end) for at in middles for r in rules),
            default=0,
        )

    return best(grammar.start, 0, len(tokens))


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_fine_pass_finds_the_best_tree_over_any_spans(mirrored):
    grammar, rng = binary_grammar(1, 90, 16, 30, mirrored), random.Random(2)
    engine, sentences = Parser(grammar).model.engine, sentences_of(grammar, sorted([*range(1, 11)] * 2))
    search, viterbi = CoarseToFine(engine, 0, None), engine.viterbi
    assert viterbi.schedule.mirrored == mirrored
    assert any(stretch.gate >= 0 for stretch in search.records.stretches)
    splits, offsets, expected = [], [0], []
    for tokens in sentences:
        every = [(start, end) for start in range(len(tokens)) for end in range(len(tokens), start, -1)]
        spans = [span for span in every if span[1] - span[0] in (1, len(tokens)) or rng.random() < 0.85]
        splits += [(start, middle, end) for start, end in spans for middle in range(start + 1, end)]
        offsets.append(len(splits))
        expected.append(best_over(grammar, tokens, set(spans)))
    tables = lanes.RecordTables(viterbi.scaled_program(128), viterbi.bounds_graph, search.records)
    batch = engine.lexicon.batch(list(map(Sentence, sentences)))
    found = lanes.best_within(tables, batch, np.array(splits, np.int32), np.array(offsets))
    assert [0 if each.is_undecided else math.exp(each.logprob) for each in found] == pytest.approx(
        expected, rel=1e-9, abs=0
    )
    assert np.count_nonzero(expected) >= 5


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_large_grammar(mirrored):
    grammar = binary_grammar(3, 150, 20, 30, mirrored)
    sentences = sentences_of(grammar, [*range(1, 20)] * 4 + [45])
    exact = list(Parser(grammar).parse_many(sentences))
    wide = Parser(grammar, "coarse-to-fine", threshold=1000).parse_many(sentences)
    assert [parse.tree for parse in wide] == [parse.tree for parse in exact]
    pruned = Parser(grammar, "coarse-to-fine", threshold=2)
    together = list(pruned.parse_many(sentences))
    assert [parse.tree for parse in together] == [pruned.parse(tokens).tree for tokens in sentences]
    assert together[-1].items < exact[-1].items / 2


def test_the_projection_finds_classes_without_reading_labels(monkeypatch):
    monkeypatch.setattr("fastpcfg.exact.searches.projection.TAG_CLASSES", 2)
    rules = "S -> " + " | ".join(f"{first} {second}" for first in "PQR" for second in "XYZ")
    grammar = Grammar.from_string(rules + "".join(f"\n {tag} -> '{tag.lower()}'" for tag in "PXQYRZ"))
    network = build_network(grammar, hooks=False)
    classes = Projector(Usage(best_costs(network))).classes()
    of_tag = {tag: classes[network.leaf[grammar.symbol_ids[tag]]] for tag in "PQRXYZ"}
    assert {"".join(tag for tag in of_tag if of_tag[tag] == one) for one in of_tag.values()} == {"PQR", "XYZ"}


def test_a_treebank_grammar(data):
    folder = data / "grammars" / "masc"
    sentences = [line.split() for line in (folder / "test40.sents").read_text("utf-8").splitlines()]
    best = [float(line.split()[0]) for line in (folder / "h2v2.expected").read_text().splitlines()]
    parses = Parser(Grammar.load(folder / "h2v2.rules"), "coarse-to-fine").parse_many(sentences)
    assert np.mean([parse.logprob > score - 1e-6 for parse, score in zip(parses, best)]) >= 0.98
