"""Matches a node that names another vendor's plugin to the one of ours that can stand in for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from checkers import Registry, Spec, Tensor
from checkers.attributes import check_attributes
from safe_plugins._registry.stand_ins import stand_in
from safe_plugins._registry.vendor_forms import VendorForm
from safe_plugins._runtime.native import NAMESPACE
from safe_plugins.onnx.ir.errors import DeclinedError
from safe_plugins.onnx.match.matches import Match, PluginArgs, Values, tensor_of
from safe_plugins.onnx.match.plugin_nodes import explicit_match


def served(match: Match, registry: Registry) -> Match:
    """Our plugin's match, with `match` as its fallback. Or `match`, if we have none for it."""
    theirs = match.contract(registry)
    if theirs is None or (found := stand_in(theirs)) is None:
        return match
    ours, form = found
    bind = partial(_bind, match, theirs, form)
    moved = explicit_match(match.node, ours.name, ours.version, bind, NAMESPACE)
    return replace(moved, fallback=match)


def _bind(match: Match, theirs: Spec, form: VendorForm, values: Values) -> PluginArgs:
    args = match.bind(values)
    if args.warnings:
        raise DeclinedError("it has shape inputs")
    valid, faults = check_attributes(theirs, args.attributes)
    dropped = {*theirs.ignored_attributes, *args.weights}
    fields = {name: one for name, one in {**args.fields, **valid}.items() if name not in dropped}
    if form.fields is None:  # our contract may allow what theirs does not
        return replace(args, fields=fields)
    if faults:
        raise DeclinedError(f"its attributes do not suit {theirs}")
    return replace(args, fields=form.fields(fields, _Context(args, values)))


@dataclass
class _Context:
    """A `VendorContext`."""

    args: PluginArgs
    values: Values

    @property
    def inputs(self) -> Sequence[Tensor]:
        return [tensor_of(self.values, name) for name in self.args.inputs]

    def decline(self, reason: str) -> NoReturn:
        raise DeclinedError(reason)
