"""What all our command lines share, the benchmarks' and the evidence's included."""

from typing import Any

import click

_INTERRUPTED = 130


class Command(click.Command):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.context_settings["show_default"] = True

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:  # Click's status for it is 1, which means a failure was found
            ctx.exit(_INTERRUPTED)
