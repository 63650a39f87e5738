"""Tensor descriptors, for native/host/tensors.hpp."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from checkers import Tensor
from safe_plugins._host._errors import Unsupported
from safe_plugins._host._wire import Encoded, encode

_INT64_MAX = 2**63 - 1


class TensorRange(NamedTuple):
    """A tensor as the builder describes it. Its optimal shape is the largest."""

    smallest: Tensor
    largest: tuple[int, ...]
    varies: tuple[bool, ...]
    """For each axis, whether the plugin sees -1 there."""


Descriptors: TypeAlias = Sequence[Tensor | TensorRange]


def write_tensors(inputs: Descriptors, outputs: Descriptors) -> Encoded:
    return encode(len(inputs), len(outputs), *map(_descriptor, (*inputs, *outputs)))


@lru_cache(maxsize=256)
def _descriptor(given: Tensor | TensorRange) -> Encoded:
    if isinstance(given, Tensor):
        given = TensorRange(given, given.extents, (False,) * len(given.shape))
    tensor, largest, varies = given
    if math.prod(max(extent, 1) for extent in (*tensor.physical_shape, 8)) > _INT64_MAX:
        raise Unsupported("describe", "a tensor's size does not fit 64 bits")
    dims = [-1 if is_open else extent for extent, is_open in zip(largest, varies, strict=True)]
    layout = bytes(encode(*_layout(tensor)))
    shapes = dims, tensor.extents, largest, largest
    return encode(tensor.dtype.code, tensor.format.code, *shapes, tensor.nbytes, layout)


class _Layout(NamedTuple):
    component_bytes: int
    width: int
    vectorised_axis: int
    shape: list[int]
    strides: list[int]
    order: list[int]


def have_same_layout(one: Tensor, other: Tensor) -> bool:
    """Then a safe plugin need not tell their formats apart, as with HWC and one channel."""
    first, second = _layout(one), _layout(other)
    if (first.width, first.vectorised_axis) != (second.width, second.vectorised_axis):
        return False
    steps = zip(first.shape, first.strides, second.strides, strict=True)
    return 0 in first.shape or all(extent == 1 or a == b for extent, a, b in steps)


def _layout(tensor: Tensor) -> _Layout:
    """The safe runtime has no formats. It splits a vectorised axis in two, and gives strides."""
    shape, axis = list(tensor.extents), tensor.channel_axis
    width = tensor.format.vector_width(tensor.dtype)
    moved = []  # the axes that are stored last
    if axis is not None and width > 1:
        shape[axis : axis + 1] = -(-shape[axis] // width), width
        moved = [axis + 1] if tensor.format.is_blocked else [axis, axis + 1]
    elif axis is not None:
        moved = [axis]
    fastest_first = [*(at for at in range(len(shape)) if at not in moved), *moved][::-1]
    order = [fastest_first.index(at) for at in range(len(shape))]
    strides = [math.prod(max(shape[at], 1) for at in fastest_first[:rank]) for rank in order]
    vectorised = axis if axis is not None and width > 1 else -1
    return _Layout(-(-tensor.dtype.bits // 8), width, vectorised, shape, strides, order)
