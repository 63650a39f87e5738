"""The profile options of the commands that take a model."""

from __future__ import annotations

from typing import Any

import click

from safe_plugins.onnx.ir.profile_flags import ProfileFlags, parse_flags

_KEY = "safe_plugins.profile_flags"
_OPTIONS = [
    click.Option([name], multiple=True, expose_value=False, metavar=metavar, help=text)
    for name, metavar, text in (
        ("--shapes", "SHAPES", "Such as images:1x3x224x224,boxes:9x5."),
        ("--minShapes", "SHAPES", "A profile's smallest shapes."),
        ("--optShapes", "SHAPES", "Its usual shapes."),
        ("--maxShapes", "SHAPES", "Its largest shapes."),
        ("--profile", "N", "The three options above, after this, are profile N's."),
        ("--useProfile", "N", "The profile of --shapes. Default: 0."),
    )
]


class ProfileCommand(click.Command):
    """Adds the profile options, and keeps their order, which a function's arguments would lose."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.params = [*_OPTIONS, *self.params]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_KEY] = [
            (option.opts[0], values[option.name].pop(0)) for option in order if option in _OPTIONS
        ]
        return super().parse_args(ctx, args)


def profile_flags() -> ProfileFlags:
    """Those of the `ProfileCommand` that is running."""
    return parse_flags(click.get_current_context().meta[_KEY])
