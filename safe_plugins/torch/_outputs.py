"""An op's result, which is a tensor, or a tuple if it has several outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch


def map_outputs(function: Callable[..., Any], result: Any, *others: Iterable[Any]) -> Any:
    """As `map`, but a lone output stays alone."""
    if isinstance(result, tuple):
        return tuple(map(function, result, *others))
    return next(map(function, [result], *others))


def memory_format(rank: int, first: torch.Tensor) -> torch.memory_format:
    """Of an output, which is channels-last if it can be and the first input is only that."""
    is_last = rank == first.dim() == 4 and first.is_contiguous(memory_format=torch.channels_last)
    return torch.channels_last if is_last and not first.is_contiguous() else torch.contiguous_format


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
