"""The options of a search."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from numbers import Real
from types import UnionType
from typing import get_args

from fastpcfg.errors import FastpcfgError


@dataclass(eq=False, repr=False)
class Options:
    """None, or the fields of a subclass."""

    @classmethod
    def types(cls) -> dict[str, type]:
        """What each option is read as from a command line."""
        return {field.name: simple_type(field.type) for field in fields(cls)}


def simple_type(annotation: object) -> type:
    choices = get_args(annotation) or (annotation,)
    return next((kind for kind in (bool, float, int) if kind in choices), str)


def check_option_names(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise FastpcfgError(f"{owner} has no option {name}; it has {', '.join(known) or 'none'}")


def check_number(name: str, value: float, least: float, kind: type | UnionType = int | float) -> None:
    if not (isinstance(value, kind) and least <= value < math.inf):
        noun = "whole number" if kind is int else "finite number"
        raise FastpcfgError(f"{name} must be a {noun} of at least {least}, not {value!r}")


def check_breadth(breadth: object) -> None:
    if not (isinstance(breadth, Real) and float(breadth) > 0):
        raise FastpcfgError(f"breadth must be a number above 0, not {breadth!r}")
