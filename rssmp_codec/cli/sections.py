"""Help with the options under headings."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import click


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        heading, rows = "Options", []
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "heading", heading)
            if record := isinstance(parameter, click.Option) and parameter.get_help_record(ctx):
                rows.append((heading, record))
        width = max(len(names) for _, (names, _) in rows)
        for heading, group in groupby(rows, lambda row: row[0]):
            with formatter.section(heading):
                formatter.write_dl([(names.ljust(width), text) for _, (names, text) in group])


def section[F: Callable[..., Any]](heading: str, *options: Callable[[F], F]) -> Callable[[F], F]:
    """Gives a `SectionedCommand` these options, in this order."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        vars(command)["__click_params__"][-1].heading = heading
        return command

    return decorate
