"""Ranges as NVIDIA writes them: `=` makes a bound inclusive, and `pinf` and `ninf` remove it."""

from __future__ import annotations

import math

from checkers.dialect.document import Log, Node
from checkers.findings import Code, SpecError
from checkers.spec import Bounds
from checkers.tensors import DType, round_to

_INFINITIES = {"pinf": math.inf, "ninf": -math.inf}


def read_ranges(node: Node, log: Log, dtype: DType = DType.INT64) -> tuple[Bounds, ...]:
    """One range for each position. A lone bound on one side serves every position."""
    sides = node.record(("min", "max"), log)
    if not sides:
        raise node.malformed("a range with min and max")
    lows = sides.get("min", Node("ninf", node.place)).parts()
    highs = sides.get("max", Node("pinf", node.place)).parts()
    if len(lows) == 1:
        lows *= len(highs)
    elif len(highs) == 1:
        highs *= len(lows)
    if len(lows) != len(highs) or not lows:
        message = f"The range has {len(lows)} lower bounds and {len(highs)} upper bounds."
        raise SpecError(node.finding(Code.RANK_MISMATCH, message))
    return tuple(_bounds(low, high, dtype, log) for low, high in zip(lows, highs, strict=True))


def _bounds(low_node: Node, high_node: Node, dtype: DType, log: Log) -> Bounds:
    low, includes_low = _bound(low_node, dtype, log)
    high, includes_high = _bound(high_node, dtype, log)
    if dtype.is_float:
        bounds = Bounds(round_to(dtype, low), round_to(dtype, high), includes_low, includes_high)
    else:
        if math.isfinite(low):
            low = math.ceil(low) if includes_low else math.floor(low) + 1
        if math.isfinite(high):
            high = math.floor(high) if includes_high else math.ceil(high) - 1
        bounds = Bounds(low, high)
    if bounds.low >= bounds.high and not (math.isfinite(bounds.low) and bounds.holds(bounds.low)):
        message = f"No value lies between {low_node.text()!r} and {high_node.text()!r}."
        fix = "A bound includes its number only if it starts with '='."
        raise SpecError(low_node.finding(Code.UNSATISFIABLE, message, fix))
    return bounds


def _bound(node: Node, dtype: DType, log: Log) -> tuple[int | float, bool]:
    is_inclusive = node.text().startswith("=")
    text = node.text().removeprefix("=").strip()
    if text in _INFINITIES:
        return _INFINITIES[text], True
    value = Node(text, node.place).number()
    if value and not is_inclusive and not dtype.is_float:
        message = f"The bound {text!r} excludes {text} itself."
        log.append(node.finding(Code.EXCLUSIVE_BOUND, message, f"Write '={text}' to include it."))
    return value, is_inclusive
