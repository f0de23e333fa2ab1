"""A tree for a sentence that is too long for one chart, or that the skeleton cannot derive."""

from collections.abc import Sequence
from dataclasses import replace

from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence, Token
from fastpcfg.trees.tree import Tree


def halves(sentence: Sentence) -> list[Sentence]:
    """Cuts near the middle, after a punctuation mark if there is one."""
    tokens, tags, size = sentence.tokens, sentence.tags, len(sentence.tokens)
    cuts = range(max(size // 4, 1), size - size // 4)
    cut = min(cuts, key=lambda at: (_cost_of_cut(tokens[at - 1]), abs(2 * at - size)))
    return [Sentence(tokens[part], tags and tags[part]) for part in (slice(cut), slice(cut, size))]


def _cost_of_cut(token: Token) -> int:
    return 0 if token in (".", "?", "!", "。") else 1 if token in (",", ";", ":") else 2


def joined(parses: Sequence[Parse]) -> Parse:
    """The parts' phrases under one root."""
    tokens = [token for parse in parses for token in parse.tokens]
    trees = [parse.tree for parse in parses if parse.tree is not None]
    if len(trees) < len(parses):
        return replace(next(parse for parse in parses if parse.tree is None), tokens=tokens)
    return Parse(
        tokens,
        Tree(trees[0].label, [child for tree in trees for child in tree.children]),
        sum(parse.logprob for parse in parses),
        items=sum(parse.items for parse in parses),
        in_pieces=True,
    )
