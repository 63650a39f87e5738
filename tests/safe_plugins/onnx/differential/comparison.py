"""Compares the verdict on a graph with what ONNX Runtime does at each shape of its profile."""

import re
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from checkers import Code, Severity
from safe_plugins.onnx.ir.profile import parse_shapes
from tests.safe_plugins.onnx.differential.deviations import DEVIATIONS, Call
from tests.safe_plugins.onnx.differential.runtime import RunError
from tests.support.models import checked

_IGNORED = (Code.PARSER_REFUSAL, Code.NO_IMPORTER)  # these speak of TensorRT alone
UNPROVED_CAUSES = {  # each with the words by which a finding shows it
    "a size depends on data": "depends on data",
    "runtimes disagree": "runtimes disagree|up to the runtime|scans nothing",
    "a rank, or a shape that a loop carries, varies, which TensorRT does not allow": (
        "different ranks|rank is not settled|carries a size that"
    ),
    "a loop ends on a condition of its own": "its iteration count|as it has iterations",
}


class DisagreementError(AssertionError):
    pass


@dataclass(frozen=True)
class Outcome:
    verdict: str
    note: str = ""
    """The cause of an unproved verdict, or the deviation that accounts for ONNX Runtime."""


def compare(g, runtime):
    model, points = g.model(), g.points()
    errors, unproved = _findings(g, model, points[0], points[-1])
    if unproved and not errors:
        if _casts_a_nan(g, runtime):
            return Outcome("unproved", "a NaN is cast to an integer, which ONNX leaves undefined")
        if any("not confirmed" in one.message for one in unproved):  # single shapes say why
            unproved = [one for at in points for one in _findings(g, model, at, at)[1]] or unproved
        return Outcome("unproved", _cause(unproved))

    smallest = min((_counterexample(g, one) for one in errors), default=None)
    blamed = {one.place.node for one in errors if _counterexample(g, one) == smallest}
    serialised, note = model.SerializeToString(), ""
    for index, point in enumerate(points):
        error = _error(runtime, serialised, g.feeds_at(point))
        is_claimed = index == smallest
        if bool(error) != is_claimed:
            # A violation at larger shapes may stand beside a node that is left open here.
            if error and errors and (unproved := _findings(g, model, point, point)[1]):
                return Outcome("unproved", _cause(unproved))
            note = _deviation(g, runtime, point, blamed if is_claimed else set())
            if not note:
                claim = "\n".join(map(str, errors)) or "proved"
                raise DisagreementError(f"at {_spell(g, point)}: {error or 'it runs'}\n{claim}")
        if is_claimed:
            return Outcome("violated", note)
    return Outcome("proved", note)


def _findings(g, model, low, high):
    """Those that are violations, and those that are unproved."""
    found = checked(model, _spell(g, low), _spell(g, high)).findings
    return [
        [one for one in found if one.severity is severity and one.code not in _IGNORED]
        for severity in (Severity.ERROR, Severity.UNPROVED)
    ]


def _spell(g, point):
    shapes = g.shapes_at(point).items()
    return ",".join(f"{name}:{'x'.join(map(str, shape))}" for name, shape in shapes if shape)


def _counterexample(g, finding):
    """Its place among the points. A finding that names no shapes holds for all of them."""
    named = parse_shapes("--shapes", [finding.actual.get("--shapes", "")]).items()
    return next(i for i, point in enumerate(g.points()) if named <= g.shapes_at(point).items())


def _cause(findings):
    causes = []
    for finding in findings:
        found = [
            cause for cause, words in UNPROVED_CAUSES.items() if re.search(words, str(finding))
        ]
        if not found:
            raise DisagreementError(f"unproved, for no stated cause:\n{finding}")
        causes += found
    return causes[0]


def _casts_a_nan(g, runtime):
    return any(
        call.op_type == "Cast"
        and call.attributes["to"] == TensorProto.INT64
        and call.inputs[0].shape == (1,)  # a size
        and np.isnan(call.inputs[0]).any()
        for point in g.points()
        for _, call in _calls(g, runtime, point)
    )


def _error(runtime, model, feeds):
    try:
        runtime.run(model, feeds)
    except RunError as error:
        return str(error)
    return ""


def _deviation(g, runtime, point, blamed):
    """The listed case that covers the node which failed, or else each node that is `blamed`."""
    note = ""
    for name, call in _calls(g, runtime, point):
        for deviation in DEVIATIONS:
            if deviation.covers(call):
                if call.error or deviation.changes_shape:
                    return deviation.name
                if name in blamed:
                    note, blamed = deviation.name, blamed - {name}
    return "" if blamed else note


def _calls(g, runtime, point):
    """Runs the graph one node further at a time, until a node fails."""
    feeds, error = g.feeds_at(point), ""
    arrays = feeds | {tensor.name: numpy_helper.to_array(tensor) for tensor in g.constants}
    for count, node in enumerate(g.nodes, 1):
        try:
            arrays |= runtime.run(g.model(count).SerializeToString(), feeds)
        except RunError as failure:
            error = str(failure)
        attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
        yield node.name, Call(node.op_type, attributes, list(map(arrays.get, node.input)), error)
        if error:
            return
