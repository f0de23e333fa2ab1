"""Training a lexicalized model: a guide, a lexicon, and five interpolated distributions."""

import numpy as np

from fastpcfg.arrays import ints
from fastpcfg.exact.model import GrammarModel
from fastpcfg.files import StrPath
from fastpcfg.models.lexicalized.distributions import OUTCOMES
from fastpcfg.models.lexicalized.event_tables import Field
from fastpcfg.models.lexicalized.guide import Guide
from fastpcfg.models.lexicalized.model import LexicalizedModel
from fastpcfg.models.lexicalized.training.events import dependent_events, phrase_events, word_events
from fastpcfg.models.lexicalized.training.headed_treebank import HeadedTreebank
from fastpcfg.models.lexicalized.training.interpolation import interpolate
from fastpcfg.models.lexicalized.training.words import learn_lexicon
from fastpcfg.models.markov import training as markov
from fastpcfg.parallel import Progress
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.vocabulary import LearnedWords
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree

# What each choice depends on, from the widest context to the narrowest. The search keeps DISTANCE
# up to date only for DEPENDENT, and a class or a word must depend on the tag or class that it is in.
CONTEXTS = {
    Field.HEAD_CHILD: [
        "LABEL",
        "LABEL PARENT ROLE TAG",
        "LABEL PARENT ROLE CLASS",
        "LABEL PARENT ROLE WORD",
    ],
    Field.DEPENDENT: [
        "LABEL SIDE SISTER",
        "LABEL SIDE SISTER HEAD_CHILD DISTANCE OLDER_SISTER TAG",
        "LABEL SIDE SISTER HEAD_CHILD DISTANCE OLDER_SISTER SISTER_CLASS",
        "LABEL SIDE SISTER HEAD_CHILD DISTANCE OLDER_SISTER TAG PARENT ROLE",
        "LABEL SIDE SISTER HEAD_CHILD DISTANCE OLDER_SISTER SISTER_CLASS CLASS PARENT ROLE",
        "LABEL SIDE SISTER HEAD_CHILD DISTANCE WORD",
    ],
    Field.DEPENDENT_TAG: [
        "DEPENDENT LABEL SIDE",
        "DEPENDENT LABEL SIDE HEAD_CHILD SISTER OLDER_SISTER TAG",
        "DEPENDENT LABEL SIDE HEAD_CHILD SISTER SISTER_CLASS PARENT ROLE",
        "DEPENDENT LABEL SIDE HEAD_CHILD SISTER CLASS",
        "DEPENDENT LABEL SIDE HEAD_CHILD SISTER WORD",
    ],
    Field.DEPENDENT_CLASS: [
        "DEPENDENT_TAG DEPENDENT LABEL SIDE",
        "DEPENDENT_TAG DEPENDENT LABEL SIDE HEAD_CHILD SISTER SISTER_CLASS PARENT",
        "DEPENDENT_TAG DEPENDENT LABEL SIDE HEAD_CHILD SISTER CLASS",
        "DEPENDENT_TAG DEPENDENT LABEL SIDE WORD",
    ],
    Field.DEPENDENT_WORD: [
        "DEPENDENT_CLASS DEPENDENT LABEL SIDE",
        "DEPENDENT_CLASS DEPENDENT LABEL SIDE HEAD_CHILD SISTER CLASS",
        "DEPENDENT_CLASS DEPENDENT LABEL SIDE WORD",
    ],
}
# The guide is a markov model with fewer symbols than the default, since its sums take half the time.
GUIDE = {"horizontal": 2, "vertical": 2, "max_rules": 3_200, "rule_price": 18}
# Runs of trees are held out, not single ones, since a text repeats its own words.
RUNS, HELD_OUT_EVERY = 60, 6


def train(
    trees: list[Tree], *, threads: int, seed: int, progress: Progress, heads: StrPath | HeadRules = "english"
) -> LexicalizedModel:
    """`heads` is a head table, its file, or one of english, left and right."""
    table = HeadRules.load(heads)
    headed = HeadedTreebank.of(FlatTreebank.from_trees(trees), table)
    tree = headed.tree
    guide, vocabulary = _train_guide(headed, progress)
    lexicon, entry = learn_lexicon(headed, vocabulary)

    words = lexicon.entries[entry]
    phrases = phrase_events(headed, words)
    dependents = dependent_events(headed, words, phrases)
    tokens = word_events(headed, words, dependents)
    # A dependent that is a tag has no other tag to choose.
    tagged = tokens.where(tokens.rows[:, Field.DEPENDENT] >= headed.tags)
    sources = [
        (phrases, 1 / len(tree.labels)),
        (dependents, 1 / (len(tree.labels) + 1)),
        (tagged, 1 / headed.tags),
        (tokens, lexicon.shares[entry[tokens.token], 0]),
        (tokens, lexicon.shares[entry[tokens.token], 1]),
    ]
    run = np.arange(len(trees)) * min(RUNS, len(trees)) // len(trees)
    held_out = (run % HELD_OUT_EVERY == HELD_OUT_EVERY - 1).repeat((tree.end - tree.start)[tree.roots])
    distributions = []
    for done, (outcome, (events, base)) in enumerate(zip(OUTCOMES, sources)):
        progress("smoothing", done, len(OUTCOMES))
        contexts = [[Field[name] for name in context.split()] for context in CONTEXTS[outcome]]
        bases = np.broadcast_to(base, len(events.rows))
        distributions.append(interpolate(events.rows, outcome, contexts, bases, held_out[events.token]))
    return LexicalizedModel(table, guide, lexicon, distributions)


def _train_guide(headed: HeadedTreebank, progress: Progress) -> tuple[Guide, LearnedWords]:
    binary, skeleton = headed.binarized()
    estimate = markov.estimate(binary, progress=progress, **GUIDE)
    category = ints(estimate.labels)  # type: ignore[arg-type]
    labels = [skeleton.labels[index] if index < len(skeleton.labels) else None for index in category]
    model = GrammarModel(estimate.grammar, "markov", labels, estimate.word_classes)
    return Guide(model, category, skeleton), estimate.vocabulary
