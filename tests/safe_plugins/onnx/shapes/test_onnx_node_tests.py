"""The shape rules against ONNX's own node tests, whose expected outputs have the true shapes.

`pytest -s` prints the counts.
"""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from checkers import Code
from checkers.expressions import evaluate, symbol
from safe_plugins.onnx import shapes
from safe_plugins.onnx.ir.constants import DTYPES, Constant
from safe_plugins.onnx.ir.errors import UnknownShapeError
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.ir.reading import OLDEST_OPSET
from safe_plugins.onnx.parser import IMPORTERS
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.operators import control_flow
from safe_plugins.onnx.shapes.sizes import Sizes
from safe_plugins.onnx.shapes.values import Real, Value
from tests.support.models import checked

RULED = shapes.OPERATORS | control_flow.RULES.keys()
OPEN_CAUSES = "depends on data|runtimes disagree|up to the runtime"
# The cases that are left open for another cause. bfloat16 values and Scan-8 are not followed.
NOT_FOLLOWED = ("test_range_bfloat16_type_positive_delta", "test_scan_sum")


def test_each_operator_that_the_parser_imports_has_a_rule():
    # That one holds a serialised plugin, whose shapes only its own code knows.
    assert {"TRT_PluginV2"} == IMPORTERS - RULED


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases()
    return [case for case in found if _is_comparable(case.model)]


def _is_comparable(model):
    """One node that has a rule, on tensors whose types have a descriptor."""
    graph = model.graph
    return (
        len(graph.node) == 1
        and graph.node[0].op_type in RULED
        and all(info.type.tensor_type.elem_type in DTYPES for info in (*graph.input, *graph.output))
    )


def _op_type(case):
    return case.model.graph.node[0].op_type


def _arrays(case):
    """The inputs, and the outputs."""
    return [
        [
            numpy_helper.to_array(a) if isinstance(a, onnx.TensorProto) else np.asarray(a)
            for a in side
        ]
        for side in case.data_sets[0]
    ]


def _apply(case, is_symbolic):
    """The step, its outputs, and the symbols' true values."""
    (proto,), point, values = case.model.graph.node, {}, {}
    for info, array in zip(case.model.graph.input, _arrays(case)[0], strict=True):
        value = Value.of(Constant.of(array))
        if is_symbolic and array.ndim > 1:
            dims = {f"{info.name}_{axis}": extent for axis, extent in enumerate(array.shape)}
            if proto.op_type.endswith("ND") and info.name == proto.input[1]:
                dims.popitem()  # it decides the output's rank
            shape = (*map(symbol, dims), *array.shape[len(dims) :])
            value, point = Value(value.dtype, shape, is_data=True), point | dims
        values[info.name] = value
    attributes = {attribute.name: attribute for attribute in proto.attribute}
    opset = max(case.model.opset_import[0].version, OLDEST_OPSET)
    sides = tuple(proto.input), tuple(proto.output)
    node = Node(case.name, "", proto.op_type, opset, *sides, attributes, {})
    sizes = Sizes({name: (0, extent + 2) for name, extent in point.items()})
    ctx = InferenceContext(node, [values.get(name) for name in node.inputs], sizes, Path())
    outputs = [value for name, value in zip(node.outputs, shapes.infer(ctx), strict=False) if name]
    return ctx, outputs, point


def _covers(sizes, claim, truth, point):
    if isinstance(claim, Real):
        return claim.low <= truth <= claim.high
    if sizes.reasons(claim):
        return sizes.may_be(claim, truth)
    return evaluate(claim, point) == truth


def _compare(case, is_symbolic):
    """Whether the rule agrees with the case, and why it leaves any size open."""
    try:
        ctx, outputs, point = _apply(case, is_symbolic)
    except UnknownShapeError as error:
        return True, [str(error)]
    claims, reasons = [(holds, 1) for holds in ctx.requirements], []
    for value, array in zip(outputs, _arrays(case)[1], strict=True):
        claims += [(len(value.shape), array.ndim), (value.dtype == array.dtype.name, 1)]
        claims += zip(value.shape, array.shape, strict=False)
        reasons += ctx.sizes.reasons(*value.shape)
        if value.elements is not None:
            claims += zip(value.elements.flat, array.ravel().tolist(), strict=True)
    return all(_covers(ctx.sizes, *claim, point) for claim in claims), reasons


@pytest.mark.parametrize("is_symbolic", [False, True], ids=["concrete", "symbolic"])
def test_the_rules_agree_with_onnx_node_tests(cases, is_symbolic):
    plain = [case for case in cases if _op_type(case) in shapes.OPERATORS]
    results = {case.name: _compare(case, is_symbolic) for case in plain}
    reasons = {name: reasons[0] for name, (_, reasons) in results.items() if reasons}
    print(
        f"\n{len(plain)} node tests of {len(set(map(_op_type, plain)))} operators:",
        f"{len(plain) - len(reasons)} exact, {len(reasons)} with a size left open",
    )
    assert [name for name, (agrees, _) in results.items() if not agrees] == []
    assert {name for name, why in reasons.items() if not re.search(OPEN_CAUSES, why)} <= {
        *NOT_FOLLOWED
    }


def test_the_node_tests_reach_all_but_five_of_onnxs_operators_that_have_a_rule(cases):
    untested = {name for name in RULED if onnx.defs.has(name)} - set(map(_op_type, cases))
    random = {f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")}
    assert untested == {"MaxRoiPool", *random}


def _with_true_outputs(case):
    """The case's inputs as initializers, and its outputs declared as they turned out."""
    model, (inputs, outputs) = onnx.ModelProto(), _arrays(case)
    model.CopyFrom(case.model)
    graph = model.graph
    for info, array in zip(graph.input, inputs, strict=True):
        graph.initializer.append(numpy_helper.from_array(array, info.name))
    del graph.input[:]
    for info, array in zip(graph.output, outputs, strict=True):
        code = helper.np_dtype_to_tensor_dtype(array.dtype)
        info.CopyFrom(helper.make_tensor_value_info(info.name, code, array.shape))
    return model


def test_control_flow_agrees_with_onnx_node_tests(cases):
    flows = [case for case in cases if _op_type(case) in control_flow.RULES]
    print(f"\n{len(flows)} node tests of If, Loop and Scan")
    faults = [
        f"{case.name}: {finding}"
        for case in flows
        for finding in checked(_with_true_outputs(case)).findings
        if finding.code not in (Code.PARSER_REFUSAL, Code.NO_IMPORTER)
        and not (case.name in NOT_FOLLOWED and finding.code is Code.UNPROVED)
    ]
    assert faults == []
