"""The ops under `torch.vmap`: one call for all examples where an axis can hold them, else a loop.

Each rule takes the op, the number of examples, the axis that they lie along in each argument (None
where they share it), and the arguments. It returns the result and that axis in it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

Axes: TypeAlias = Sequence[Any]
Result: TypeAlias = tuple[Tensor, int]

_MAX_RANK = 8


def register(op: Any, rule: Callable[..., Result]) -> None:
    torch.library.register_vmap(op, functools.partial(_apply, op, rule))


def _apply(op: Any, rule: Callable[..., Result], info: Any, axes: Axes, *arguments: Any) -> Result:
    # A list of settings comes with a list of Nones.
    axes = [axis if isinstance(axis, int) else None for axis in axes]
    return rule(op, info.batch_size, axes, *arguments)


def pool(op: Any, count: int, axes: Axes, x: Tensor, *settings: Any) -> Result:
    """The examples join the batch."""
    if x.dim() != 5:
        return _loop(op, count, axes, x, *settings)  # for the refusal to name an example's shape
    x = x.movedim(axes[0], 0)
    return op(x.flatten(0, 1), *settings).unflatten(0, x.shape[:2]), 0


def regions(
    op: Any, count: int, axes: Axes, x: Tensor, rois: Tensor, indices: Tensor | None, *settings: Any
) -> Result:
    """Examples that share boxes join the channels, and those that share maps join the boxes.

    Those that share neither are not joined, since a stray batch index would then read another
    example's map and raise no fault.
    """
    if _only_maps_vary(axes, x):
        x = x.movedim(axes[0], 1)
        return op(x.flatten(1, 2), rois, indices, *settings).unflatten(1, x.shape[1:3]), 1
    if axes[0] is None:
        boxes = _examples_first(count, axes[1], rois)
        images = None if indices is None else _examples_first(count, axes[2], indices)
        if boxes.dim() == 3 and (images is None or images.shape == boxes.shape[:2]):
            images = None if images is None else images.flatten()
            return op(x, boxes.flatten(0, 1), images, *settings).unflatten(0, boxes.shape[:2]), 0
    return _loop(op, count, axes, x, rois, indices, *settings)


def region_gradients(op: Any, count: int, axes: Axes, *arguments: Any) -> Result:
    """Examples that share boxes join the channels."""
    grad, rois, indices, shape, *settings = arguments
    if not _only_maps_vary(axes, grad) or len(shape) != 4:
        return _loop(op, count, axes, *arguments)
    joined = (shape[0], count * shape[1], *shape[2:])
    dx = op(grad.movedim(axes[0], 1).flatten(1, 2), rois, indices, joined, *settings)
    return dx.unflatten(1, (count, shape[1])), 1


def rows(op: Any, count: int, axes: Axes, x: Tensor, skip: Tensor, *rest: Any) -> Result:
    """Examples that share weights become a leading axis."""
    if all(axis is None for axis in axes[2:]):
        xs, skips = _examples_first(count, axes[0], x), _examples_first(count, axes[1], skip)
        # Trailing axes of 1 are ignored, so with no others the examples would form one row.
        if xs.dim() <= _MAX_RANK and any(size != 1 for size in xs.shape[1:]):
            return op(xs, skips, *rest), 0
    return _loop(op, count, axes, x, skip, *rest)


def _only_maps_vary(axes: Axes, maps: Tensor) -> bool:
    return maps.dim() == 5 and all(axis is None for axis in axes[1:])


def _examples_first(count: int, axis: int | None, tensor: Tensor) -> Tensor:
    return tensor.expand(count, *tensor.shape) if axis is None else tensor.movedim(axis, 0)


def _loop(op: Any, count: int, axes: Axes, *arguments: Any) -> Result:
    def example(index: int) -> list[Any]:
        pairs = zip(arguments, axes, strict=True)
        return [value if axis is None else value.select(axis, index) for value, axis in pairs]

    return torch.stack([op(*example(index)) for index in range(count)]), 0
