"""Options and progress bars that several commands share."""

import codecs
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fastpcfg.parallel import Progress

MOST_THREADS = 1024


def _usable_cores() -> int:
    """Those that the process may run on, as `taskset` or a batch system has set them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def _known_encoding(ctx: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    if name is None:
        return None
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name} is not a text encoding") from None
    return None if codecs.lookup(name).name == "utf-8" else name


encoding_option = click.option(
    "--encoding", callback=_known_encoding, help="Text encoding of the input files.  [default: utf-8]"
)
model_option = click.option(
    "-m", "--model", metavar="FILE", help="A trained model or a grammar file.  [default: the English model]"
)
model_encoding_option = click.option(
    "--model-encoding", callback=_known_encoding, help="Text encoding of a grammar file.  [default: utf-8]"
)
start_option = click.option(
    "--start", metavar="SYMBOL", help="The start symbol of a grammar file.  [default: the file's own]"
)
heads_option = click.option(
    "--heads",
    metavar="TABLE",
    default="english",
    show_default=True,
    help="Head rules: english, left, right, or a file.",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MOST_THREADS),
    default=_usable_cores,
    help="Threads to work on.  [default: one for each core]",
)
memory_limit_option = click.option(
    "--memory-limit", metavar="SIZE", help="The most for one chart on each thread, such as 4G.  [default: 1G]"
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Random seed."
)


def _named_values(
    ctx: click.Context, parameter: click.Parameter, settings: tuple[str, ...]
) -> dict[str, str]:
    values = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter(f"{setting} is not NAME=VALUE")
        values[name.replace("-", "_")] = value
    return values


def settings_option(help: str) -> Any:
    return click.option(
        "--option", "settings", metavar="NAME=VALUE", multiple=True, callback=_named_values, help=help
    )


def typed_setting(name: str, value: str, kind: type) -> Any:
    try:
        return click.types.convert_type(kind)(value)
    except click.BadParameter as error:
        raise click.BadParameter(error.message, param_hint=f"--option {name}") from None


@contextmanager
def progress_bar(unless: bool = False) -> Iterator["Progress"]:
    """Shows long work on standard error, if that is a terminal. A total of 0 means unknown."""
    if unless or not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from tqdm import tqdm

    with tqdm(delay=1, leave=False) as bar:

        def report(stage: str, done: int, total: int) -> None:
            if stage != bar.desc:
                bar.set_description_str(stage, refresh=False)
                bar.n = bar.last_print_n = 0
            bar.total = total or None
            bar.update(done - bar.n)

        yield report
