"""The option that names a user's own feature functions for a reranker."""

import os
from typing import Any

import click

# The key under which a command's context lists the files that were run.
FEATURE_FILES = "fastpcfg.feature_files"


def _load(ctx: click.Context, parameter: click.Parameter, references: tuple[str, ...]) -> dict[str, Any]:
    functions: dict[str, Any] = {}
    files: dict[str, dict[str, Any]] = {}
    for reference in references:
        path, _, name = reference.rpartition(":")
        if not (os.path.isfile(path) and name.isidentifier()):
            raise click.BadParameter(
                f"{reference} is not a Python file and a function in it, as in mine.py:depth"
            )
        if path not in files:
            import runpy

            try:
                files[path] = runpy.run_path(path)
            except Exception as error:
                raise click.BadParameter(f"running {path} raised {error!r}") from None
        if not callable(files[path].get(name)):
            raise click.BadParameter(f"{path} has no function {name}")
        if functions.setdefault(name, files[path][name]) is not files[path][name]:
            raise click.BadParameter(f"two feature functions are named {name}")
    ctx.meta[FEATURE_FILES] = list(files)
    return functions


feature_option = click.option(
    "--feature",
    "features",
    metavar="FILE.py:NAME",
    multiple=True,
    callback=_load,
    help="A feature function of your own, for a reranker. The file is run.",
)
