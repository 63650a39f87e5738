"""What the command lines of the benchmarks and the evidence share."""

from typing import Any

import click

_INTERRUPTED = 130


class Command(click.Command):
    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, context_settings={"show_default": True}, **settings)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:  # Click's status for it is 1, which means a failure was found
            ctx.exit(_INTERRUPTED)
