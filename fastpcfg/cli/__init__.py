"""The `fastpcfg` command. Each subcommand is the `command` of the module with its name."""

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from fastpcfg.errors import FastpcfgError

COMMANDS = [
    "parse",
    "score",
    "train",
    "distill",
    "rerank",
    "em",
    "eval",
    "evalb",
    "search",
    "generate",
    "inspect",
    "convert",
]


class LazyGroup(click.Group):
    """Imports only the subcommand that runs, and ends every expected failure without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # Work is shared out by --threads. NumPy's own pool would reserve memory for every core, and spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Modules last as long as the process, so collecting among them only slows its start and its end.
        gc.disable()
        try:
            return import_module(f"fastpcfg.cli.{cmd_name}").command if cmd_name in COMMANDS else None
        finally:
            gc.freeze()
            gc.enable()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except BrokenPipeError:
            sys.exit(141)
        except KeyboardInterrupt:
            sys.exit(130)
        except FastpcfgError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError as error:
            raise click.ClickException(f"out of memory: {error}") from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
        finally:
            try:
                sys.stdout.flush()
            except OSError:
                # Python flushes standard output again at exit, and would report the same fault.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fastpcfg")
def main() -> None:
    """Parse, score and generate sentences with probabilistic grammars.

    \b
    Examples:
      echo "The cat sat on the mat." | fastpcfg parse
      fastpcfg train treebank/ -o my.model
    """
    warnings.formatwarning = lambda message, *place, **more: f"Warning: {message}\n"
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
