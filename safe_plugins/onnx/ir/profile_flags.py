"""Groups trtexec's shape options into profiles."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.profile import Profile, Request, bind, format_shapes, parse_shapes

if TYPE_CHECKING:
    from safe_plugins.onnx.ir.graph import Input

GivenShapes: TypeAlias = str | Mapping[str, Sequence[int]]

_OPTIONS = ("--shapes", "--minShapes", "--optShapes", "--maxShapes")


@dataclass(frozen=True)
class ProfileFlags:
    requests: Sequence[Request]
    used: int = 0
    """The profile that --shapes belongs to, and that a run uses."""

    def bind(self, inputs: Sequence[Input], shape_tensors: Collection[str] = ()) -> list[Profile]:
        profiles = []
        for index, request in enumerate(self.requests):
            try:
                profiles.append(bind(request, inputs, shape_tensors))
            except ModelError as error:
                if len(self.requests) == 1:
                    raise
                raise ModelError(f"profile {index}: {error}") from None
        return profiles


def parse_flags(flags: Iterable[tuple[str, str]]) -> ProfileFlags:
    """Reads each option with its value, in the order of the command line."""
    groups: dict[int, dict[str, list[str]]] = {}
    ungrouped = group = defaultdict[str, list[str]](list)
    shapes, used = [], 0
    for option, text in flags:
        if option == "--shapes":
            shapes.append(text)
        elif option == "--useProfile":
            used = _index(option, text)
        elif option == "--profile":
            group = defaultdict(list)
            if groups.setdefault(_index(option, text), group) is not group:
                raise ModelError(f"--profile {text} is given twice")
        else:
            group[option].append(text)

    if groups and ungrouped:
        raise ModelError(f"{next(iter(ungrouped))} must come after the --profile that it is for")
    for index in range(len(groups)):
        if not groups.get(index):
            raise ModelError(
                f"profile {index} has no shapes: number the profiles from 0, and follow each "
                "--profile with --minShapes, --optShapes or --maxShapes"
            )
    groups = groups or {0: ungrouped}
    if used not in groups:
        raise ModelError(f"--useProfile: there is no profile {used}")
    groups[used]["--shapes"] = shapes
    requests = [
        {option: parse_shapes(option, groups[index][option]) for option in _OPTIONS}
        for index in range(len(groups))
    ]
    return ProfileFlags(requests, used)


def flags_of(
    shapes: GivenShapes | None,
    only: Mapping[str, GivenShapes | None],
    profiles: Sequence[Mapping[str, GivenShapes]] | None,
) -> ProfileFlags:
    """The same from Python: `only` is the one profile of a caller who gives no `profiles`."""
    flags = [("--shapes", shapes), *((f"--{end}Shapes", given) for end, given in only.items())]
    for index, profile in enumerate(profiles or ()):
        if unknown := sorted(profile.keys() - only.keys()):
            raise ModelError(f"profile {index} has {unknown[0]!r}; the keys are {', '.join(only)}")
        flags += [("--profile", str(index))]
        flags += ((f"--{end}Shapes", given) for end, given in profile.items())
    return parse_flags(
        (option, given if isinstance(given, str) else format_shapes(given))
        for option, given in flags
        if given is not None
    )


def _index(option: str, text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ModelError(f"{option}: {text!r} is not a profile's number, such as 0")
    return int(text)
