"""A latent grammar with every state written out as a symbol, for the exact engine to sum in float64."""

import numpy as np

from fastpcfg.arrays import ints, offsets_of, owners
from fastpcfg.exact.language_model import GrammarLanguageModel
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.models.latent.grammar import child_states


def written_out_language_model(model):
    grammar = plain_grammar(model.skeleton, model.lexicon, model.first_blocks)
    return GrammarLanguageModel(grammar, model.lexicon.word_classes)


def _states(counts):
    """The symbol and the state of each, in order."""
    return (np.arange(counts.max()) < counts[:, None]).nonzero()


def plain_grammar(skeleton, lexicon, blocks):
    """A grammar whose symbols come in three runs.

    The *lower* ones take a word or a binary rule, and the *upper* ones a unary rule or none. Each of
    these has the states, and then one for any state of each symbol, which a rule's floor leads to.
    The third run is pairs of upper symbols, so that all rules with the same children share a product.
    """
    symbol, state = _states(blocks.states)
    first, each = offsets_of(blocks.states), np.arange(len(symbol))
    any_state = len(symbol)
    upper = any_state + len(blocks.states)

    # Each rule's rows, and then a row for its floor.
    rule = ints(np.append(owners(blocks.offsets), np.arange(len(skeleton.left))))
    pairs, weights = blocks.pairs[blocks.offsets[0] :], blocks.weights[blocks.offsets[0] :]
    left, right = (
        np.append(first[child[rule[: len(pairs)]]] + pairs[:, side], any_state + child)
        for side, child in enumerate((skeleton.left, skeleton.right))
    )
    floors = blocks.floors * child_states(blocks.states, skeleton).prod(1)
    weights = np.concatenate((weights, floors[:, None].repeat(weights.shape[1], 1)))
    parent, binary = skeleton.parent[rule], skeleton.right[rule] >= 0
    distinct, pair = np.unique(left[binary].astype(np.int64) * upper + right[binary], return_inverse=True)
    child = left.copy()
    child[binary] = 2 * upper + pair
    row, column = ((weights > 0) & (np.arange(weights.shape[1]) < blocks.states[parent, None])).nonzero()

    share, tags = 1 / blocks.states[symbol], each[symbol < skeleton.tags]
    terminal, tag = np.indices((len(lexicon.word_classes), len(tags))).reshape(2, -1)
    entry, given_tag = lexicon.look_up(terminal, symbol[tag])
    unary = [
        (first[parent[row]] + column + upper * ~binary[row], child[row], weights[row, column]),
        (upper + each, each, blocks.stays[symbol, state]),
        (any_state + symbol, each, share),
        (upper + any_state + symbol, upper + each, share),
        (tag, ~terminal, given_tag * blocks.weights[entry, state[tag]]),
    ]
    lhs, rhs, weight = map(np.concatenate, zip(*unary))
    return Grammar.from_arrays(
        range(2 * upper + len(distinct)),
        lexicon.word_classes.terminals,
        upper + int(first[skeleton.root]),
        np.append(lhs, 2 * upper + np.arange(len(distinct))),
        np.append(np.arange(len(lhs)), len(lhs) + 2 * np.arange(len(distinct) + 1)),
        np.append(rhs, upper + np.column_stack(np.divmod(distinct, upper))),
        np.append(weight, np.ones(len(distinct))),
    )
