"""What a sentence gets when the grammar does not derive it: a reason, or a tree of pieces."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastpcfg import limits
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.lexicon import Encoded
from fastpcfg.exact.pieces import best_pieces
from fastpcfg.grammar.characters import is_character
from fastpcfg.grammar.lexers import line_and_column
from fastpcfg.kernels.chart_reader import ChartReader
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Lattice, Sentence
from fastpcfg.parsing.spans import misfit
from fastpcfg.trees.tree import Tree, from_codes

# A message lists no more words or constituents than this.
SHOWN = 8
# Past this length a failure is explained without a chart of all spans, as it always is for raw text.
PIECES_TOKENS = 100


def failed_parse(engine: Engine, sentence: Sentence, items: int) -> Parse:
    if not engine.word_classes or sentence.has_spans() or isinstance(sentence.tokens, Lattice):
        return Parse(sentence.tokens, error=explain(engine, sentence), items=items)
    encoded = engine.lexicon.encode(sentence)
    chart = engine.viterbi.reader(encoded.batch, exact=True)
    pieces = [_subtree(engine, sentence, encoded, chart, *piece) for piece in _pieces(engine, chart)]
    tree = Tree(_root_label(engine), pieces)
    return Parse(tree.leaves(), tree, items=items, in_pieces=True)


def _root_label(engine: Engine) -> Any:
    """The start symbol's, or if that is hidden, its likeliest child's."""
    grammar, symbol = engine.grammar, engine.grammar.start_id
    if engine.labels[symbol] is None:
        symbol = grammar.rhs[grammar.offsets[(grammar.weights * (grammar.lhs == symbol)).argmax()]]
    return engine.labels[symbol]


def _subtree(
    engine: Engine,
    sentence: Sentence,
    encoded: Encoded,
    chart: ChartReader,
    symbol: int,
    start: int,
    end: int,
) -> Any:
    if symbol < 0:
        word = next((e.token for e in encoded.entries if e.end == end), sentence.tokens[start])
        return Tree("X", [word]) if engine.tags_every_word else word
    found = chart.subtree(symbol, start, end)[0]
    return from_codes(found.codes, engine.labels, encoded.words(found.entries))


def _pieces(engine: Engine, chart: ChartReader) -> list[tuple[int, int, int]]:
    costs = np.full(len(engine.labels), np.inf)
    costs[engine.visible] = 0
    if engine.word_classes:
        costs[engine.grammar.start_id] = np.inf
    return best_pieces(chart, costs)


def explain(engine: Engine, sentence: Sentence) -> str:
    tokens, start = sentence.tokens, _root_label(engine)
    is_text = len(tokens) > PIECES_TOKENS or engine.grammar.lexer
    if is_text and not (sentence.has_spans() or isinstance(tokens, Lattice)):
        if engine.grammar.lexer and (stop := _where_stopped(engine, sentence)):
            return f"no {start} covers the input{stop}"
        if unknown := _unknown(engine, sentence):
            return unknown_words(unknown) + _unquoted(engine, unknown) + _where_stopped(engine, sentence)
        return f"no {start} covers the input" + _where_stopped(engine, sentence)
    if isinstance(tokens, Lattice):
        known = {entry.token for entries in engine.lexicon.entries(sentence) for entry in entries}
        unknown = [arc.token for arcs in tokens for arc in arcs if arc.weight and arc.token not in known]
        return "the grammar derives no path of the lattice" + (
            f"; {unknown_words(unknown)}" if unknown else ""
        )
    if unknown := _unknown(engine, sentence):
        return unknown_words(unknown) + _unquoted(engine, unknown)
    if sentence.is_plain():
        words, batch = tokens, engine.lexicon.batch([sentence])
    else:
        by_position = engine.lexicon.entries(sentence)
        words = [entries[0].token for entries in by_position]
        batch = engine.lexicon.encode_entries(by_position, None).batch
    if sentence.has_spans() and (engine.word_classes or engine.viterbi.recognize(batch)[0]):
        return misfit(sentence)
    chart = engine.viterbi.reader(batch, exact=True)
    pieces = _pieces(engine, chart)
    if len(pieces) == 1 and pieces[0][0] >= 0:
        whole = [
            engine.labels[s] for s in engine.visible.tolist() if chart.cost(s, 0, len(tokens)) < math.inf
        ]
        verb = "covers" if len(set(whole)) == 1 else "cover"
        names = _listed(list(map(str, dict.fromkeys(whole))))
        return f"{names} {verb} the input, but the start symbol is {start}" + _where_stopped(engine, sentence)
    shown = [
        _phrase(words[first:end], None if symbol < 0 else engine.labels[symbol])
        for symbol, first, end in pieces
    ]
    return (
        f"no {start} covers the input; the widest constituents found are {_listed(shown, ' ')}"
        + _where_stopped(engine, sentence)
    )


def _unknown(engine: Engine, sentence: Sentence) -> list[Any]:
    """The tokens without any entry."""
    first = engine.lexicon.first.data
    return [
        token
        for token, word in zip(sentence.tokens, _words(engine, sentence))
        if (not word if isinstance(word, tuple) else first[word] == first[word + 1])
    ]


def _words(engine: Engine, sentence: Sentence) -> Sequence[int | tuple[int, ...]]:
    """The terminal of each plain token; or else, at each position, the leaves that may stand there."""
    if sentence.is_plain():
        return list(engine.lexicon.terminals(sentence.tokens))
    leaf = engine.network.leaf.tolist()
    return [tuple(leaf[entry.tag] for entry in entries) for entries in engine.lexicon.entries(sentence)]


def _where_stopped(engine: Engine, sentence: Sentence) -> str:
    """A clause with the first token that no sentence can have, unless finding it is too much work."""
    if engine.word_classes:
        return ""
    tokens, reader = sentence.tokens, engine.recognizer
    places = reader.follow(_words(engine, sentence), limits.SPARE_STEPS / 10, limits.STEPS_A_TOKEN)
    at, (column, _) = deque(enumerate(places), maxlen=1)[0]
    if column is None:
        return ""
    names = [*(_short(repr(word)) for word in reader.expected(column)), *["the end"] * column.can_end]
    if not names:
        return ""
    choice = (
        _listed(names)
        if len(names) > SHOWN
        else " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    )
    if at == len(tokens):
        return f"; the input ends where {choice} could come next"
    place, token = _place(engine, tokens, at), tokens[at]
    shown = _short(repr(str(token) if isinstance(token, str) else token))
    return f"; parsing stopped at {place}, {shown}, where {choice} could have come"


def _place(engine: Engine, tokens: Sequence[Any], at: int) -> str:
    """Characters spell their own lines, and Lark's tokens know theirs."""
    line, column = getattr(tokens[at], "line", None), getattr(tokens[at], "column", None)
    if engine.grammar.reads_characters and all(map(is_character, tokens[:at])):
        line, column = line_and_column("".join(tokens[:at]), at)
    return f"line {line:,}, column {column:,}" if line and column else f"token {at + 1:,}"


def unknown_words(tokens: Sequence[Any]) -> str:
    names = list(dict.fromkeys(_short(repr(token)) for token in tokens))
    return f"the grammar has no rule for the word{'s' * (len(names) > 1)} {_listed(names)}"


def _unquoted(engine: Engine, unknown: Sequence[Any]) -> str:
    """Advice, if the grammar has one of these words as a symbol without rules."""
    grammar = engine.grammar
    word = next((word for word in unknown if isinstance(word, str) and word in grammar.symbol_ids), None)
    if word is None or grammar.symbol_ids[word] in grammar.lhs:
        return ""
    return f"; it has {_short(word)} as a symbol without rules, since a word needs quotes"


def _phrase(tokens: Sequence[Any], label: Any) -> str:
    words = [_short(str(token)) for token in tokens]
    text = " ".join(words if len(words) <= SHOWN else [*words[:4], "...", *words[-3:]])
    return text if label is None else f"({label} {text})"


def _listed(names: list[str], separator: str = ", ") -> str:
    return separator.join(names[:SHOWN]) + (f" and {len(names) - SHOWN} more" if len(names) > SHOWN else "")


def _short(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."
