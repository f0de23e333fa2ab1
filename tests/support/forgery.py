"""Model files that are wrong in one place and yet have a right checksum."""

import json
from contextlib import suppress
from itertools import islice

import numpy as np
from every_kind import TREES, model_of, sentences_for

from fastpcfg import FastpcfgError, Parser
from fastpcfg.models.kinds import load_model
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.model_file import write_archive

VALUES = [
    None,
    True,
    0,
    1,
    -1,
    2,
    64,
    2**31 - 1,
    2**31,
    2**70,
    -0.5,
    1e308,
    float("nan"),
    "",
    "S",
    [],
    [[]],
    {},
]


def forged(kind, random):
    """The archive, and the name of what was changed. `random` is a `random.Random`."""
    whole = model_of(kind).packed()
    archive = Archive(json.loads(json.dumps(whole.meta)), dict(whole.arrays))
    if archive.arrays and random.random() < 0.7:
        name = random.choice(sorted(archive.arrays))
        archive.arrays[name] = _changed_array(archive.arrays[name].copy(), random)
        return archive, name
    holder, key, name = archive.meta, "model", "model"
    while isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.85:
        holder = holder[key]
        key = random.choice(sorted(holder) if isinstance(holder, dict) else range(len(holder)))
        name += f"/{key}"
    holder[key] = _changed_value(holder[key], random)
    return archive, name


def _changed_value(value, random):
    if value and isinstance(value, list | str) and random.random() < 0.7:
        at = random.randrange(len(value))
        return random.choice([value[:at], value[1:], value[::-1], value + value[at:], value[:1] * len(value)])
    if type(value) is int and random.random() < 0.5:
        return value + random.choice([-1, 1, value])
    return random.choice(VALUES)


def _changed_array(array, random):
    if not array.size or not array.ndim or random.random() < 0.15:
        rows = np.atleast_1d(array)
        return random.choice(
            [rows[:0], rows[1:], rows[..., :-1], rows[None], np.concatenate([rows, rows]), rows.astype("f8")]
        )
    flat = array.reshape(-1)
    if random.random() < 0.15:
        flat[:] = np.roll(flat, 1) if random.random() < 0.5 else flat[::-1].copy()
        return array
    if array.dtype.kind == "f":
        bounds = np.finfo(array.dtype)
        values = [0, -1, 1, 2, 1000, -1000, bounds.tiny, bounds.max, bounds.min]
    elif array.dtype.kind == "b":
        values = [False, True]
    else:
        bounds, most = np.iinfo(array.dtype), int(flat.max())
        values = [
            0,
            1,
            -1,
            most,
            most + 1,
            *flat[random.choices(range(flat.size), k=4)],
            bounds.max,
            bounds.min,
        ]
        values = [value for value in values if bounds.min <= value <= bounds.max]
    at = random.randrange(flat.size)
    flat[random.choice([at, at, at, slice(at, None), slice(None)])] = random.choice(values)
    return array


def load_and_use(archive, path, kind):
    """Whether it loaded. Only a FastpcfgError may stop a call, and every tree has its sentence's words."""
    write_archive(archive, path)
    try:
        model = load_model(path)
    except FastpcfgError:
        return False
    sentences = sentences_for(kind)
    for search in model.searches:
        with suppress(FastpcfgError):
            for parse in Parser(model, search).parse_many(sentences):
                assert parse.error or (str(parse.tree) and parse.tree.leaves() == list(parse.tokens))
    for call in (
        lambda parser: parser.logprobs(sentences),
        lambda parser: list(islice(parser.chart(sentences[0]).kbest(), 3)),
        lambda parser: parser.chart(sentences[0]).mbr(),
        lambda parser: parser.surprisal(sentences[0]),
        lambda parser: parser.model.tree_logprob(TREES[0]),
    ):
        with suppress(FastpcfgError):
            call(Parser(model))
    return True
