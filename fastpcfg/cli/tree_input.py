"""What the commands that read trees share."""

from collections.abc import Iterable, Iterator

import click

from fastpcfg.errors import TreeError
from fastpcfg.trees.brackets import SkippedTreeError, check_most_are_read
from fastpcfg.trees.tree import Tree

keep_functions_option = click.option(
    "--keep-functions", is_flag=True, help="Keep the function tags of labels such as NP-SBJ."
)


def show_flaw(error: TreeError) -> None:
    click.echo(f"{error}; skipped", err=True)


class Flaws:
    """An `on_error` that shows each flaw, and counts the trees that are lost."""

    skipped = 0

    def __call__(self, error: TreeError) -> None:
        self.skipped += isinstance(error, SkippedTreeError)
        show_flaw(error)

    def checking(self, trees: Iterable[Tree | None]) -> Iterator[Tree | None]:
        """Passes the trees on, and fails after the last if more were skipped."""
        read = 0
        for tree in trees:
            read += 1
            yield tree
        check_most_are_read(read, self.skipped)
