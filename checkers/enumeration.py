"""Solves conditions by trying every case.

Values of a symbol that the conditions cannot tell apart are one case. After five strided layers a
height of up to 4096 has only 128.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from checkers.expressions import Compound, Dim, Operation, fold
from checkers.value_tables import Integers, Tables, on_arrays, values_of

_MAX_WORK = 2**25  # cases times operations
_MAX_AXES = 32  # NumPy allows few more


@dataclass(frozen=True)
class Grid:
    """An axis for each symbol, which holds the least value of each of its cases."""

    axes: Mapping[str, Integers]
    conditions: Sequence[Dim]
    operands: Mapping[Dim, Integers]
    """The values of the conditions' largest parts in one symbol, along that symbol's axis."""

    def first_solution(self) -> dict[str, int] | None:
        """The least for the first axis, then for the second, and so on."""
        holds = np.ones([axis.size for axis in self.axes.values()], bool)
        known = dict(self.operands)
        for condition in self.conditions:
            holds &= fold(condition, np.array, self.axes.__getitem__, on_arrays, known) != 0
        if not holds.any():
            return None
        cases = np.unravel_index(holds.argmax(), holds.shape)
        return {
            name: int(axis[case])
            for (name, axis), case in zip(self.axes.items(), cases, strict=True)
        }


def grid_of(conditions: Iterable[Dim], order: Iterable[str], tables: Tables) -> Grid | None:
    """None if there are too many cases. Symbols that are not in `order` come last."""
    filters: dict[str, list[Integers]] = defaultdict(list)
    joint, used = [], set[str]()
    for condition in _conjuncts(conditions):
        names, _, table = tables[condition]
        if len(names) > _MAX_AXES or len(used := used | names) > _MAX_AXES:
            return None
        if table is None:
            joint.append(condition)
        else:
            filters[min(names)].append(table)
    if (found := _parts(joint, tables)) is None:
        return None
    parts, operations = found

    ordered = [name for name in dict.fromkeys((*order, *sorted(used))) if name in used]
    cases = {name: _cases(filters[name], [*parts[name].values()]) for name in ordered}
    if math.prod(picks.size for picks in cases.values()) * (operations + 1) > _MAX_WORK:
        return None
    operands = {
        part: table[picks].reshape([-1 if other == name else 1 for other in ordered])
        for name, picks in cases.items()
        for part, table in parts[name].items()
    }
    axes = {name: int(tables.ranges[name].low) + picks for name, picks in cases.items()}
    return Grid(axes, joint, operands)


def _conjuncts(conditions: Iterable[Dim]) -> Iterator[Dim]:
    pending, seen = list(conditions), set[Dim]()
    while pending:
        top = pending.pop()
        if top in seen:
            continue
        seen.add(top)
        if isinstance(top, Compound) and top.operation is Operation.MIN and top.is_truth:
            pending += (top.left, top.right)
        else:
            yield top


def _parts(
    conditions: Sequence[Dim], tables: Tables
) -> tuple[dict[str, dict[Dim, Integers]], int] | None:
    """The largest parts that have tables, by symbol, and the number of operations above them."""
    parts: dict[str, dict[Dim, Integers]] = defaultdict(dict)
    pending, above = list(conditions), set[Dim]()
    while pending:
        top = pending.pop()
        summary = tables[top]
        if summary.table is not None:
            parts[min(summary.symbols)][top] = summary.table
        elif isinstance(top, Compound) and summary.fits:
            if top not in above:
                above.add(top)
                pending += (top.left, top.right)
        elif values_of(summary) is None:
            return None
    return parts, len(above)


def _cases(filters: Sequence[Integers], parts: Sequence[Integers]) -> Integers:
    """The first position of each combination of `parts`, among those that pass the filters."""
    is_allowed = np.all(filters, axis=0) if filters else np.ones(parts[0].size, bool)
    positions = np.flatnonzero(is_allowed)
    if not parts or not positions.size:
        return positions[:1]
    columns = np.stack(parts)[:, positions]
    order = np.lexsort(columns)  # stable, so each run of equal columns starts at its least
    is_new = np.any(columns[:, order[1:]] != columns[:, order[:-1]], axis=0)
    return np.sort(positions[order[np.append(True, is_new)]])
