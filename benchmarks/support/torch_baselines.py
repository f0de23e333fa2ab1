"""Inside passes in plain PyTorch, as matrix products, for sentences of one length. Autograd goes back.

Both keep ordinary weights with one log scale for each span, so nothing is exponentiated twice. Neither writes
into a chart, for autograd would copy all of it for every slice. Neither checks its range.
"""

import torch


class SplitStack:
    """The left and right children of the spans of one width, as [batch, start, split, ...]."""

    def __init__(self, least):
        self.least, self.left, self.right = least, None, None

    def widen(self, spans):
        """Goes on to the next width, given the spans that are `least` words narrower than it."""
        left, right = spans[:, : -self.least, None], spans[:, self.least :, None]
        if self.left is not None:
            left, right = torch.cat((self.left[:, :-1], left), 2), torch.cat((right, self.right[:, 1:]), 2)
        self.left, self.right = left, right
        return left, right


def weights_of(scores):
    greatest = scores.detach().amax(-1)
    return (scores - greatest[..., None]).exp(), greatest


def normalized(cells, scales):
    greatest = cells.detach().amax(-1)
    return cells / greatest[..., None], scales + greatest.log()


def split_factors(left, right):
    """The log scale that the splits of each span share, and each split's factor."""
    factors, shared = weights_of(left + right)
    return shared, factors[..., None]


def total(top, scale, roots):
    return (top[:, 0] * roots.exp()).sum(-1).log() + scale[:, 0]


def rule_baseline(terms, rules, roots):
    """Each word is folded into the rules once, which keeps the preterminals out of the loop over spans."""
    (batch, words, tags), size = terms.shape, roots.shape[-1]
    terms, scale = weights_of(terms)
    # [..., left, right, parent]
    phrase_first, word_first = rules.exp().movedim(-3, -1).split([size, tags], -3)
    phrases, phrase_word = phrase_first.split([size, tags], -2)
    word_phrase, word_word = word_first.split([size, tags], -2)
    phrases = phrases.flatten(-3, -2)

    def fold(block):
        return (terms @ block.flatten(-2)).view(batch, words, -1, size)

    def join(sisters, folded):
        return (sisters[..., None] * folded).sum(2)

    word_left, word_right = fold(word_phrase), fold(phrase_word.transpose(-3, -2))
    cells, scales, children = {}, SplitStack(1), SplitStack(2)
    for width in range(2, words + 1):
        shared, factors = split_factors(*scales.widen(scale))
        if width == 2:
            new = join(terms[:, 1:], fold(word_word)[:, :-1])
        else:
            spans, shorter = words - width + 1, cells[width - 1]
            word_left, word_right = word_left[:, :spans], word_right[:, -spans:]
            new = join(shorter[:, 1:] * factors[:, :, 0], word_left)
            new = new + join(shorter[:, :-1] * factors[:, :, -1], word_right)
        if width > 3:
            left, right = children.widen(cells[width - 2])
            new = new + ((left * factors[:, :, 1:-1]).mT @ right).flatten(2) @ phrases
        cells[width], scale = normalized(new, shared)
    return total(cells[words], scale, roots)


def factored_baseline(terms, parents, lefts, rights, roots):
    """Each span is projected onto the ranks once, as a left and as a right child (Yang, Zhao and Tu 2021)."""
    terms, scale = weights_of(terms)
    parents = parents.exp().T
    (phrase_lefts, word_lefts), (phrase_rights, word_rights) = (
        factor.exp().split([len(roots), terms.shape[2]]) for factor in (lefts, rights)
    )
    left, right, scales = [terms @ word_lefts], [terms @ word_rights], SplitStack(1)
    for _ in range(1, terms.shape[1]):
        shared, factors = split_factors(*scales.widen(scale))
        # Stacking the splits is slower: at this size, the stacks do not fit the cache.
        left, right = [spans[:, :-1] for spans in left], [spans[:, 1:] for spans in right]
        pairs = sum(first * factor * second for first, factor, second in zip(left, factors.unbind(2), right))
        cells, scale = normalized(pairs @ parents, shared)
        left, right = [*left, cells @ phrase_lefts], [cells @ phrase_rights, *right]
    return total(cells, scale, roots)
