"""The profile options of the commands that take a model."""

from __future__ import annotations

from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from safe_plugins.onnx.ir.profile_flags import ProfileFlags, parse_flags

_KEY = "safe_plugins.profile_flags"

Texts = list[str] | None


def _shapes(name: str, text: str) -> object:
    return typer.Option(name, metavar="SHAPES", help=text)


def _index(name: str, text: str) -> object:
    return typer.Option(name, metavar="N", help=text)


def _declare(
    shapes: Annotated[Texts, _shapes("--shapes", "Such as images:1x3x224x224,boxes:9x5.")] = None,
    minimum: Annotated[Texts, _shapes("--minShapes", "A profile's smallest shapes.")] = None,
    optimum: Annotated[Texts, _shapes("--optShapes", "Its usual shapes.")] = None,
    maximum: Annotated[Texts, _shapes("--maxShapes", "Its largest shapes.")] = None,
    profile: Annotated[
        Texts, _index("--profile", "The three options above, after this, are profile N's.")
    ] = None,
    used: Annotated[Texts, _index("--useProfile", "The profile of --shapes. Default: 0.")] = None,
) -> None:
    """Only its parameters are used."""


@cache
def _options() -> list[Any]:
    app = typer.Typer(add_completion=False)
    app.command()(_declare)
    options = typer.main.get_command(app).params
    for option in options:
        option.expose_value = False
    return options


class ProfileCommand(TyperCommand):
    """Adds the profile options, and keeps their order, which a function's arguments would lose."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.params = [*_options(), *self.params]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_KEY] = [
            (option.opts[0], values[option.name].pop(0)) for option in order if option in _options()
        ]
        return super().parse_args(ctx, args)


def profile_flags(context: typer.Context) -> ProfileFlags:
    return parse_flags(context.meta[_KEY])
