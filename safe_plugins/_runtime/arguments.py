"""Turns arguments, as users type them, into values of exactly one type each.

Plans are cached by these values, and Python holds 1, 1.0 and True equal. So nothing may reach a
cache key without passing through here.
"""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import SupportsIndex, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from checkers import Code
from safe_plugins._runtime.torch_checks import has_derivative, is_tensor
from safe_plugins.errors import ConsistencyError, refusal

Integers: TypeAlias = Sequence[SupportsIndex] | NDArray[np.integer]
Pair: TypeAlias = SupportsIndex | Integers


def integer(name: str, value: object) -> int:
    if type(value) is int:
        return value
    if _is_integer(plain := _plain(value)):
        return int(plain)
    raise _expected(name, "an integer", value)


def number(name: str, value: object) -> float:
    if type(value) is float:
        return value
    _require_constant(name, value)
    plain = _plain(value)
    if isinstance(plain, float | np.floating) or (_is_integer(plain) and plain.bit_length() < 1024):
        return float(plain)
    raise _expected(name, "a number", value)


def flag(name: str, value: object) -> bool:
    if type(value) is bool:
        return value
    if isinstance(plain := _plain(value), int) and plain in (0, 1):
        return bool(plain)
    raise _expected(name, "True or False", value)


def pair(name: str, value: object) -> tuple[int, ...]:
    """(height, width). One integer serves for both."""
    if type(value) is int:
        return value, value
    if type(value) is tuple and len(value) == 2 and type(value[0]) is int is type(value[1]):
        return value
    values = _integers(value)
    if values is None or len(values) not in (1, 2):
        raise _expected(name, "an integer or two, (height, width)", value)
    return values * (2 // len(values))


def sides(name: str, value: object) -> tuple[int, ...]:
    """(top, left, bottom, right). One integer serves for all, and a pair for both ends."""
    if type(value) is int:
        return value, value, value, value
    if type(value) is tuple and len(value) == 4:
        top, left, bottom, right = value
        if int is type(top) is type(left) is type(bottom) is type(right):
            return value
    values = _integers(value)
    if values is None or len(values) not in (1, 2, 4):
        raise _expected(name, "an integer, (height, width) or (top, left, bottom, right)", value)
    return values * (4 // len(values))


def extents(name: str, value: object) -> tuple[int, ...]:
    values = _integers(value)
    if values is None:
        raise _expected(name, "a sequence of integers", value)
    return values


def choice(name: str, value: object, options: tuple[str, ...]) -> str:
    if type(value) is str and value in options:
        return value
    if isinstance(plain := _plain(value), str) and plain in options:
        return options[options.index(plain)]
    *others, last = map(repr, sorted(options))
    raise _expected(name, f"{', '.join(others)} or {last}", value)


def numbers(name: str, value: object, labels: tuple[str, ...]) -> tuple[float, ...]:
    """One for each label."""
    _require_constant(name, value)
    value = _plain(value)
    if not isinstance(value, tuple | list) or len(value) != len(labels):
        raise _expected(name, f"{len(labels)} numbers, ({', '.join(labels)})", value)
    return tuple([one if type(one) is float else number(f"each of {name}", one) for one in value])


def _require_constant(name: str, value: object) -> None:
    if is_tensor(value) and has_derivative(value):
        raise refusal(f"{name} is a setting, so its gradient would be lost; detach it")


def _plain(value: object) -> object:
    """Python's own values, in place of an array library's scalar or array."""
    return value.tolist() if hasattr(value, "tolist") else value


def _is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and not isinstance(value, bool)


def _integers(value: object) -> tuple[int, ...] | None:
    if isinstance(value, (tuple, list)):
        for element in value:
            if type(element) is not int:
                break
        else:
            return tuple(value)
    value = _plain(value)
    values = [*map(_plain, value)] if isinstance(value, tuple | list) else [value]
    integers = tuple(int(element) for element in values if _is_integer(element))
    return integers if len(integers) == len(values) else None


def _expected(name: str, wanted: str, value: object) -> ConsistencyError:
    return refusal(f"{name} must be {wanted}, not {reprlib.repr(value)}", Code.ATTRIBUTE_TYPE)
