"""What a sentence gets when the grammar does not derive it: a reason, or a tree of pieces."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastpcfg.exact.lexicon import Encoded, Entry
from fastpcfg.exact.pieces import best_pieces
from fastpcfg.kernels.chart_reader import ChartReader
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Lattice, Sentence
from fastpcfg.trees.tree import Tree, from_codes

if TYPE_CHECKING:
    from fastpcfg.exact.model import GrammarModel

# A message lists no more words or constituents than this.
SHOWN = 8
# Past this length a linear grammar's failure is explained without a chart of all spans.
PIECES_TOKENS = 100


def failed_parse(model: "GrammarModel", sentence: Sentence, items: int) -> Parse:
    if not model.word_classes or sentence.brackets or isinstance(sentence.tokens, Lattice):
        return Parse(sentence.tokens, error=explain(model, sentence), items=items)
    encoded = model.lexicon.encode(sentence)
    forest = model.viterbi.forest(encoded.batch, exact=True)
    pieces = [_subtree(model, sentence, encoded, forest, *piece) for piece in _pieces(model, forest)]
    tree = Tree(model.labels[model.grammar.start_id], pieces)
    return model.restore(Parse(tree.leaves(), tree, items=items))


def _subtree(
    model: "GrammarModel",
    sentence: Sentence,
    encoded: Encoded,
    forest: ChartReader,
    symbol: int,
    start: int,
    end: int,
) -> Tree:
    if symbol < 0:
        return Tree("X", [next((e.token for e in encoded.entries if e.end == end), sentence.tokens[start])])
    _, codes, entries, _ = forest.subtree(symbol, start, end)[0]
    return from_codes(memoryview(codes).cast("i"), model.labels, encoded.words(entries))


def _pieces(model: "GrammarModel", forest: ChartReader) -> list[tuple[int, int, int]]:
    costs = np.full(len(model.labels), np.inf)
    costs[model.visible] = 0
    if model.word_classes:
        costs[model.grammar.start_id] = np.inf
    return best_pieces(forest, costs)


def explain(model: "GrammarModel", sentence: Sentence) -> str:
    tokens, start = sentence.tokens, model.labels[model.grammar.start_id]
    if len(tokens) > PIECES_TOKENS and model.takes_linear_time(sentence, model.viterbi):
        return _explain_linear(model, sentence)
    by_position = model.lexicon.entries(sentence)
    if isinstance(tokens, Lattice):
        known = {entry.token for entries in by_position for entry in entries}
        unknown = [arc.token for arcs in tokens for arc in arcs if arc.weight and arc.token not in known]
        return "the grammar derives no path of the lattice" + (
            f"; {unknown_words(unknown)}" if unknown else ""
        )
    if unknown := [token for token, entries in zip(tokens, by_position) if not entries]:
        return unknown_words(unknown) + _unquoted(model, unknown)
    if sentence.brackets and model.recognize(Sentence(tokens, sentence.tags)):
        return "every tree of the sentence crosses one of the given brackets"
    encoded = model.lexicon.encode_entries(by_position, None)
    forest = model.viterbi.forest(encoded.batch, exact=True)
    pieces = _pieces(model, forest)
    if len(pieces) == 1 and pieces[0][0] >= 0:
        whole = [model.labels[s] for s in model.visible.tolist() if forest.cost(s, 0, len(tokens)) < math.inf]
        verb = "covers" if len(set(whole)) == 1 else "cover"
        names = _listed(list(map(str, dict.fromkeys(whole))))
        return f"{names} {verb} the input, but the start symbol is {start}"
    shown = [
        _phrase(by_position[first:end], None if symbol < 0 else model.labels[symbol])
        for symbol, first, end in pieces
    ]
    return f"no {start} covers the input; the widest constituents found are {_listed(shown, ' ')}"


def _explain_linear(model: "GrammarModel", sentence: Sentence) -> str:
    tokens, lexicon = sentence.tokens, model.lexicon
    batch = lexicon.batch([sentence]) if sentence.is_plain() else lexicon.encode(sentence).batch
    words = list(lexicon.terminals(tokens)) if sentence.is_plain() else range(len(tokens))
    if unknown := [tokens[at] for at in (np.diff(batch.lexicon.arrays[0])[words] == 0).nonzero()[0]]:
        return unknown_words(unknown) + _unquoted(model, unknown)
    forest, from_end = model.viterbi.forest(batch, exact=False), model.viterbi.linear == "right"

    def is_dead(width: int) -> bool:
        span = (len(tokens) - width, len(tokens)) if from_end else (0, width)
        return all(forest.cost(symbol, *span) == math.inf for symbol in range(model.network.rules.n_symbols))

    message = f"no {model.labels[model.grammar.start_id]} covers the input"
    covered = bisect_left(range(1, len(tokens) + 1), True, key=is_dead)
    if covered == len(tokens):
        return f"{message}: it cannot {'begin' if from_end else 'end'} as this one does"
    at = len(tokens) - 1 - covered if from_end else covered
    side = "after" if from_end else "before"
    return f"{message}: token {at + 1:,}, {_short(repr(tokens[at]))}, does not fit what comes {side} it"


def unknown_words(tokens: Sequence[Any]) -> str:
    names = list(dict.fromkeys(_short(repr(token)) for token in tokens))
    return f"the grammar has no rule for the word{'s' * (len(names) > 1)} {_listed(names)}"


def _unquoted(model: "GrammarModel", unknown: Sequence[Any]) -> str:
    """Advice, if the grammar has one of these words as a symbol without rules."""
    grammar = model.grammar
    word = next((word for word in unknown if isinstance(word, str) and word in grammar.symbol_ids), None)
    if word is None or grammar.symbol_ids[word] in grammar.lhs:
        return ""
    return f"; it has {_short(word)} as a symbol without rules, since a word needs quotes"


def _phrase(positions: list[list[Entry]], label: Any) -> str:
    words = [_short(str(entries[0].token)) for entries in positions]
    text = " ".join(words if len(words) <= SHOWN else [*words[:4], "...", *words[-3:]])
    return text if label is None else f"({label} {text})"


def _listed(names: list[str], separator: str = ", ") -> str:
    return separator.join(names[:SHOWN]) + (f" and {len(names) - SHOWN} more" if len(names) > SHOWN else "")


def _short(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."
