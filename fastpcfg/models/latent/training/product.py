"""Training a latent model: a network and several grammars, each on its own, a stage at a time."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastpcfg.errors import FastpcfgError
from fastpcfg.files import StrPath
from fastpcfg.models.latent.model import MAX_GRAMMARS, LatentModel
from fastpcfg.models.latent.network import RoundedNetwork
from fastpcfg.models.latent.training.counts import StateCounts
from fastpcfg.models.latent.training.network import Examples, Trainer, initial_state, network_of
from fastpcfg.models.latent.training.split_merge import Round
from fastpcfg.parallel import Executor, Progress, shared_map
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.options import check_number
from fastpcfg.training.binarized_treebank import BinarizedTreebank
from fastpcfg.training.checkpoints import Checkpoint
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.tree import Tree

# A stage is one round of each grammar, which at most doubles its states, and a share of the network's passes.
STAGES = 5
HELD_OUT_TREES = 500
# By default the network reads about this many tokens, within these bounds on its passes.
TOKENS_READ = 2_500_000
PASSES = (4, 40)


@dataclass(frozen=True)
class NetworkLearner:
    examples: Examples
    passes: int
    seed: int
    state: Archive

    def advance(self, stage: int) -> Archive:
        trainer = Trainer(self.examples, self.state.arrays, np.random.default_rng([self.seed, 0, stage]))
        passes = range(self.passes * stage // STAGES, self.passes * (stage + 1) // STAGES)
        return Archive(arrays=trainer.run(passes, self.passes))


@dataclass(frozen=True)
class GrammarLearner:
    """Each grammar holds out other trees, and keeps the round that makes them likeliest."""

    treebank: BinarizedTreebank
    number: int
    seed: int
    threads: int
    state: Archive

    def advance(self, stage: int) -> Archive:
        size = min(len(self.treebank) // 10, HELD_OUT_TREES)
        if not size:
            return self.state
        first = self.number * size % (len(self.treebank) - size + 1)
        random = np.random.default_rng([self.seed, 1 + self.number, stage])
        training = Round(self.treebank, range(first, first + size), random, self.threads)
        latest, best = (
            StateCounts.from_archive(self.state.part(name), self.treebank) for name in ("latest", "best")
        )
        require(latest.states.max() <= 2**stage, "the checkpoint has too many states")
        latest = training.run(latest)
        return _grammar_state(latest, max(best, latest, key=training.held_out_likelihood))


def _grammar_state(latest: StateCounts, best: StateCounts) -> Archive:
    state = Archive()
    state.put("latest", Archive(arrays=vars(latest)))
    state.put("best", Archive(arrays=vars(best)))
    return state


@dataclass(eq=False)
class Team:
    """What a cluster's workers keep, so that only the learners' states travel at each stage."""

    learners: list[NetworkLearner | GrammarLearner]

    def advance(self, job: tuple[int, Archive, int]) -> Archive:
        number, state, stage = job
        return replace(self.learners[number], state=state).advance(stage)


def prepare(trees: list[Tree], min_count: int = 2) -> tuple[BinarizedTreebank, Examples]:
    """Shuffles the trees, so that any range of them is a fair sample."""
    FlatTreebank.from_trees(trees)  # a fault is reported with the number that the caller knows its tree by
    flat = FlatTreebank.from_trees(trees[at] for at in np.random.default_rng(0).permutation(len(trees)))
    treebank = BinarizedTreebank.from_flat(flat, min_count)
    return treebank, Examples.from_treebank(flat, treebank)


def train(
    trees: list[Tree],
    *,
    threads: int,
    seed: int,
    progress: Progress,
    grammars: int = 3,
    passes: int | None = None,
    min_count: int = 2,
    checkpoint: StrPath | None = None,
    executor: Executor | None = None,
) -> LatentModel:
    """A product of so many `grammars`, with a network that makes so many `passes` over the trees."""
    if not 1 <= grammars <= MAX_GRAMMARS or (passes is not None and passes < 1):
        raise FastpcfgError(f"grammars must be from 1 to {MAX_GRAMMARS}, and passes at least 1")
    check_number("min_count", min_count, 1, int)
    treebank, examples = prepare(trees, min_count)
    passes = passes or int(np.clip(TOKENS_READ // len(examples.tags), *PASSES))
    network = Archive(arrays=initial_state(treebank, np.random.default_rng(seed)))
    unsplit = _grammar_state(StateCounts.unsplit(treebank), StateCounts.unsplit(treebank))
    learners: list[Any] = [NetworkLearner(examples, passes, seed, network)]
    learners += [
        GrammarLearner(treebank, number, seed, max(threads // grammars, 1), unsplit)
        for number in range(grammars)
    ]

    run = [seed, grammars, passes, zlib.crc32(treebank.forest.edges.data), zlib.crc32(examples.ids.tobytes())]
    team, store = Team(learners), Checkpoint(checkpoint, run)
    saved = store.load() or _progress_of(0, [learner.state for learner in learners])
    done, states = saved.value("done", int), [saved.part(str(number)) for number in range(len(learners))]
    states[0].arrays = {
        name: states[0].array(name, np.float32, *like.shape) for name, like in network.arrays.items()
    }
    for stage in range(done, STAGES):
        jobs = [(number, state, stage) for number, state in enumerate(states)]
        progress("training", stage * len(jobs), STAGES * len(jobs))
        for number, state in enumerate(shared_map(Team.advance, team, jobs, threads, executor)):
            states[number] = state
            progress("training", stage * len(jobs) + number + 1, STAGES * len(jobs))
        store.save(_progress_of(stage + 1, states))

    skeleton, lexicon = treebank.skeleton, treebank.lexicon
    rounded = RoundedNetwork.from_archive(network_of(states[0].arrays).to_archive(), skeleton, lexicon)
    product = [
        StateCounts.from_archive(state.part("best"), treebank).grammar(treebank) for state in states[1:]
    ]
    return LatentModel(skeleton, lexicon, rounded, product)


def _progress_of(done: int, states: list[Archive]) -> Archive:
    archive = Archive({"done": done})
    for number, state in enumerate(states):
        archive.put(str(number), state)
    return archive
