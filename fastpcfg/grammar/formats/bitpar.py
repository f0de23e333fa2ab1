"""BitPar's pair of files: `count parent child...` in one, `word<TAB>tag count<TAB>...` in the other."""

from collections.abc import Iterator

import numpy as np

from fastpcfg.arrays import owners
from fastpcfg.errors import GrammarError
from fastpcfg.grammar.formats.lines import (
    NUMBER,
    NamedRule,
    at_line,
    named_rules,
    plain_names,
    read_weight,
    refuse_rules,
)
from fastpcfg.grammar.table import RuleTable


def read_lexicon(text: str) -> list[tuple[str, str, float]]:
    """Each tag, word and count."""
    entries = []
    for number, line in enumerate(text.split("\n"), 1):
        word, _, rest = line.partition("\t")
        fields = rest.split()
        if "#" in line:
            # The mark is also a Penn tag and a word, but then counts follow it.
            if word.lstrip().startswith("#") and not (fields[1:] and NUMBER.fullmatch(fields[1])):
                continue
            for at in range(2, len(fields), 2):
                if fields[at][0] == "#" and not (fields[at + 1 :] and NUMBER.fullmatch(fields[at + 1])):
                    del fields[at:]
                    break
        try:
            if not (word and fields) or len(fields) % 2:
                if line.strip():
                    raise GrammarError("expected a word, a tab, and pairs of a tag and its count")
                continue
            for at in range(0, len(fields), 2):
                entries.append((fields[at], word.strip(" "), read_weight(fields[at + 1])))
        except GrammarError as error:
            raise at_line(number, line, error) from None
    return entries


def lexical_rules(grammar: RuleTable) -> np.ndarray:
    """Which rules go in the lexicon. Refuses those that fit neither file."""
    lengths = np.diff(grammar.offsets)
    lexical = np.zeros(len(lengths), bool)
    lexical[owners(grammar.offsets)[grammar.rhs < 0]] = True
    refuse_rules(grammar, lengths == 0, "an empty rule")
    refuse_rules(grammar, lexical & (lengths > 1), "a word beside other symbols")
    return lexical


def phrasal_rules(grammar: RuleTable) -> Iterator[NamedRule]:
    return named_rules(grammar, ~lexical_rules(grammar), plain_names(grammar.symbols, "symbol"))


def write(grammar: RuleTable) -> str:
    return "".join(
        "\t".join([repr(weight), parent, *children]) + "\n"
        for weight, parent, children in phrasal_rules(grammar)
    )


def write_lexicon(grammar: RuleTable) -> str:
    words = plain_names(grammar.terminals, "word", forbidden="")
    lexical = lexical_rules(grammar)
    if not lexical.any():
        raise GrammarError("a grammar without words")
    entries: dict[str, list[str]] = {}
    for tag, word, weight in zip(
        grammar.lhs[lexical].tolist(),
        (~grammar.rhs[grammar.offsets[:-1][lexical]]).tolist(),
        grammar.weights[lexical].tolist(),
    ):
        if words[word].strip(" ") != words[word]:
            raise GrammarError(f"the word {words[word]!r}")
        entries.setdefault(words[word], []).append(f"{grammar.symbols[tag]} {weight!r}")
    return "".join("\t".join([word, *tags]) + "\n" for word, tags in entries.items())
