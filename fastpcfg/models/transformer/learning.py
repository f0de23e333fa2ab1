"""Fits a span network to lessons, resumably."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from fastpcfg.arrays import offsets_of
from fastpcfg.models.encoders.lessons import SpanLesson, Sparse
from fastpcfg.models.encoders.scorer import WordSpans
from fastpcfg.models.transformer.network import EncoderNetwork
from fastpcfg.parallel import Progress
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.spans import cell_count
from fastpcfg.training.stages import Stages

HEAD_RATE = 1.5e-3
WARM_UP_STEPS = 80
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@contextmanager
def torch_settings(threads: int, seed: int) -> Iterator[None]:
    """Leaves PyTorch's threads and random state as the caller had them."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


def batches(lengths: Sequence[int], size: int, random: np.random.Generator) -> list[list[int]]:
    """Shuffled batches of about `size` in all, each of like lengths, so that little is padding."""
    found: list[list[int]] = [[]]
    for index in np.lexsort((random.random(len(lengths)), np.array(lengths))).tolist():
        if found[-1] and (len(found[-1]) + 1) * lengths[index] > size:
            found.append([])
        found[-1].append(index)
    return [found[at] for at in random.permutation(len(found))]


def fit(
    network: EncoderNetwork,
    passes: Sequence[Sequence[SpanLesson]],
    rate: float,
    batch_pieces: int,
    seed: int,
    stages: Stages,
    progress: Progress,
) -> None:
    """One step for each batch of each pass. The encoder's `rate` rises, and then falls to nothing."""
    random = np.random.default_rng(seed)
    steps = [
        [lessons[index] for index in batch]
        for lessons in passes
        for batch in batches([network.reader.size(each.words) for each in lessons], batch_pieces, random)
    ]
    learned = {name: weights for name, weights in network.named_parameters() if weights.requires_grad}
    encoder = [weights for name, weights in learned.items() if name.startswith("encoder.")]
    head = [weights for name, weights in learned.items() if not name.startswith("encoder.")]
    optimizer = torch.optim.AdamW([{"params": encoder}, {"params": head}], betas=(0.9, 0.98), fused=True)
    done = _resume(learned, optimizer, stages.get("encoder"))
    warm_up = min(WARM_UP_STEPS, math.ceil(len(steps) / 10))
    for step in range(done, len(steps)):
        progress("training the encoder", step, len(steps))
        share = min((step + 1) / warm_up, (len(steps) - step) / (len(steps) - warm_up + 1))
        for group, peak in zip(optimizer.param_groups, (rate, HEAD_RATE)):
            group["lr"] = peak * share
        (_loss(network, steps[step]) / batch_pieces).backward()
        nn.utils.clip_grad_norm_(learned.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if stages.is_due:
            stages.put("encoder", _state(learned, optimizer, step + 1))
    progress("training the encoder", len(steps), len(steps))


def _loss(network: EncoderNetwork, lessons: Sequence[SpanLesson]) -> Tensor:
    lengths = [len(lesson.words) for lesson in lessons]
    odds, tags = network([lesson.words for lesson in lessons], WordSpans.all_in(lengths))
    cells = [cell_count(length) for length in lengths]
    # Cross-entropy, of each bracket against its absence and of each word's tags.
    return (
        nn.functional.softplus(odds).sum()
        - _dot(odds, [lesson.brackets for lesson in lessons], cells)
        - _dot(tags, [lesson.tags for lesson in lessons], lengths)
    )


def _dot(table: Tensor, parts: Sequence[Sparse], rows: Sequence[int]) -> Tensor:
    firsts = offsets_of(rows).astype(np.int64) * table.shape[1]
    places = np.concatenate([part.places + first for part, first in zip(parts, firsts)])
    values = torch.as_tensor(np.concatenate([part.values for part in parts]), device=table.device)
    return table.flatten().index_select(0, torch.as_tensor(places, device=table.device)) @ values


def _state(learned: dict[str, nn.Parameter], optimizer: torch.optim.Optimizer, done: int) -> Archive:
    tensors: dict[str, Tensor] = dict(learned)
    for name, weights in learned.items():
        tensors |= {f"{name}/{moment}": value for moment, value in optimizer.state[weights].items()}
    return Archive({"done": done}, {name: value.detach().cpu().numpy() for name, value in tensors.items()})


def _resume(learned: dict[str, nn.Parameter], optimizer: torch.optim.Optimizer, state: Archive | None) -> int:
    """The number of steps that are done."""
    if state is None:
        return 0
    for name, weights in learned.items():
        weights.data.copy_(torch.tensor(state.arrays[name]))
        if moments := {
            key: state.arrays[f"{name}/{key}"] for key in _MOMENTS if f"{name}/{key}" in state.arrays
        }:
            optimizer.state[weights] = {
                key: torch.tensor(value, device=weights.device) for key, value in moments.items()
            }
    return state.value("done", int)
