"""Joins the object files' functions into one call graph, and finds its deepest chains."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import pydemumble

from evidence.stack.object_files import Function, Name, ObjectFile
from evidence.stack.pointers import POINTERS, TASKS, pointers_called_at

# GCC links these leaves into an aarch64 library, to choose its atomic instructions at run time.
_ATOMIC = re.compile(r"__aarch64_(cas|swp|ld(add|clr|eor|set))\d+_\w+")


class UnboundedError(Exception):
    """No bound can be given. The arguments are the reasons."""


@dataclass(frozen=True)
class Bound:
    chain: Sequence[tuple[Name, int]]  # the deepest calls, each with its frame
    extras: frozenset[str]  # what can be called and is not ours, whose frames come on top

    @property
    def bytes(self) -> int:
        return sum(frame for _, frame in self.chain)


@dataclass(frozen=True)
class Analysis:
    bounds: Mapping[Name, Bound]  # of every function
    tasks: Sequence[Name]  # what the caller's parallel-for is given


def declaration(name: Name) -> str:
    return pydemumble.demangle(name.symbol) or name.symbol


def analyse(objects: Sequence[ObjectFile], imports: Collection[str]) -> Analysis:
    functions = _merged(function for file in objects for function in file.functions)
    taken = sorted({name for file in objects for name in file.address_taken})
    targets = {
        pointer: [name for name in taken if pointer.can_reach(name.symbol)] for pointer in POINTERS
    }
    reasons = [
        f"the address of {declaration(name)} is taken, for no known pointer"
        for name in taken
        if name not in functions or not any(name in reachable for reachable in targets.values())
    ]
    callees: dict[Name, set[Name]] = {}
    extras: dict[Name, set[str]] = {}
    for name, function in functions.items():
        callees[name] = function.callees & functions.keys()
        extras[name] = {callee.symbol for callee in function.callees - functions.keys()}
        unknown = itertools.filterfalse(_ATOMIC.fullmatch, extras[name].difference(imports))
        faults = [f"calls {symbol}, whose frame is unknown" for symbol in unknown]
        if function.frame is None or function.is_variable:
            faults.append("has a variable frame" if function.is_variable else "has no stated frame")
        for site in function.pointer_calls:
            pointers = pointers_called_at(site)
            if not pointers:
                faults.append(f"calls through an unknown pointer at {site.rpartition('/')[2]}")
            callees[name].update(target for pointer in pointers for target in targets[pointer])
            extras[name].update(pointer.extra for pointer in pointers if pointer.extra)
        reasons += [f"{declaration(name)} {fault}" for fault in sorted(faults)]
    try:
        order = list(TopologicalSorter(callees).static_order())
    except CycleError as error:
        reasons.append("recursion: " + " calls ".join(map(declaration, reversed(error.args[1]))))
    if reasons:
        raise UnboundedError(*reasons)

    bounds: dict[Name, Bound] = {}
    for name in order:
        below = [bounds[callee] for callee in sorted(callees[name])]
        deepest = max(below, key=lambda bound: bound.bytes).chain if below else ()
        reached = frozenset(extras[name]).union(*(bound.extras for bound in below))
        bounds[name] = Bound([(name, functions[name].frame or 0), *deepest], reached)
    return Analysis(bounds, targets[TASKS])


def _merged(functions: Iterable[Function]) -> dict[Name, Function]:
    """The linker keeps any one copy of an inline function, so the worst of each is assumed."""
    merged: dict[Name, Function] = {}
    for new in functions:
        old = merged.get(new.name, new)
        merged[new.name] = replace(
            new,
            frame=None if new.frame is None or old.frame is None else max(new.frame, old.frame),
            is_variable=new.is_variable or old.is_variable,
            callees=new.callees | old.callees,
            pointer_calls=new.pointer_calls | old.pointer_calls,
        )
    return merged
