"""The shape rules against ONNX's own node tests, whose expected outputs have the true shapes."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest

from checkers.expressions import evaluate, symbol
from safe_plugins.onnx import shapes
from safe_plugins.onnx.constants import DTYPES, Constant
from safe_plugins.onnx.errors import UnknownShapeError
from safe_plugins.onnx.graph import Node
from safe_plugins.onnx.shapes.step import Step
from safe_plugins.onnx.sizes import Sizes
from safe_plugins.onnx.values import Real, Value


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases()
    return [case for case in found if _is_plain(case)]


def _is_plain(case):
    graph = case.model.graph
    return (
        len(graph.node) == 1
        and not graph.node[0].domain
        and case.model.opset_import[0].version >= 7
        and graph.node[0].op_type not in ("Constant", "If", "Loop")
        and all(info.type.tensor_type.elem_type in DTYPES for info in (*graph.input, *graph.output))
        and all(isinstance(a, np.ndarray | np.generic) for side in case.data_sets[0] for a in side)
    )


def _apply(case, is_symbolic):
    """The step, its outputs, and the symbols' true values."""
    (proto,), point, values = case.model.graph.node, {}, {}
    for info, array in zip(case.model.graph.input, case.data_sets[0][0], strict=True):
        value = Value.of(Constant.of(np.asarray(array)))
        if is_symbolic and array.ndim > 1:
            dims = {f"{info.name}_{axis}": extent for axis, extent in enumerate(array.shape)}
            value, point = Value(value.dtype, tuple(map(symbol, dims))), point | dims
        values[info.name] = value
    attributes = {attribute.name: attribute for attribute in proto.attribute}
    bodies = {a.name: None for a in proto.attribute if a.type == onnx.AttributeProto.GRAPH}
    opset = case.model.opset_import[0].version
    sides = tuple(proto.input), tuple(proto.output)
    node = Node(case.name, "", proto.op_type, opset, *sides, attributes, bodies)
    sizes = Sizes({name: (0, extent + 2) for name, extent in point.items()})
    step = Step(node, [values.get(name) for name in node.inputs], sizes, Path())
    outputs = [value for name, value in zip(node.outputs, shapes.infer(step), strict=False) if name]
    return step, outputs, point


def _covers(sizes, claim, truth, point):
    if isinstance(claim, Real):
        return claim.low <= truth <= claim.high
    if sizes.reasons(claim):
        return sizes.may_be(claim, truth)
    return evaluate(claim, point) == truth


@pytest.mark.parametrize("is_symbolic", [False, True], ids=["concrete", "symbolic"])
def test_no_rule_contradicts_onnx_node_tests(cases, is_symbolic):
    wrong, exact = [], 0
    for case in cases:
        try:
            step, outputs, point = _apply(case, is_symbolic)
        except UnknownShapeError:
            continue
        claims = [(holds, 1) for holds in step.requirements]
        for value, array in zip(outputs, case.data_sets[0][1], strict=True):
            if value.shape is not None:
                claims += [(len(value.shape), array.ndim), (value.dtype == array.dtype.name, 1)]
                claims += zip(value.shape, array.shape, strict=False)
                exact += not step.sizes.reasons(*value.shape)
            if value.elements is not None:
                claims += zip(value.elements.flat, array.ravel().tolist(), strict=True)
        if not all(_covers(step.sizes, *claim, point) for claim in claims):
            wrong.append(case.name)
    assert not wrong
    assert exact > 0.8 * len(cases)
