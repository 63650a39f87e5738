"""Makers for If, Loop and Scan."""

import onnx
from onnx import helper

from tests.safe_plugins.onnx.differential.arithmetic import condition, near, some_size
from tests.safe_plugins.onnx.differential.builder import BOOL, F32, I64, code_of, makes
from tests.safe_plugins.onnx.differential.tensor_makers import partner, replaced


def _graph(g, nodes, inputs, outputs):
    """`inputs` have a type, and a rank where ONNX Runtime wants one."""
    declared = [helper.make_tensor_value_info(n, code_of(t), shape) for n, t, shape in inputs]
    return helper.make_graph(
        nodes, g.name(), declared, [onnx.ValueInfoProto(name=n) for n in outputs]
    )


def _branch(g, x):
    with g.body() as nodes:
        result = g.one_of(
            lambda: g.add("Identity", x),
            lambda: g.add("Add", x, partner(g, x)),
            lambda: g.add("Concat", x, x, axis=0),
            lambda: g.add("Gather", x, g.ints([some_size(g)]), axis=x.rank - 1),
            lambda: g.add("Reshape", x, g.ints([-1, *[1] * (x.rank - 2), 2][: x.rank])),
        )()
    return _graph(g, nodes, [], [result])


@makes("If", since=11)
def _if(g, operator):
    x = g.tensor()
    return g.add(operator, condition(g), then_branch=_branch(g, x), else_branch=_branch(g, x))


@makes("Loop", since=11)
def _loop(g, operator):
    x, (index, going, carried) = g.tensor(dtypes=[F32]), (g.name() for _ in range(3))
    with g.body() as nodes:
        goes_on = g.add("Identity", going)
        if g.chance(0.15):
            goes_on = g.add("Less", index, g.scalar(some_size(g)))
        updated = g.one_of(
            lambda: g.add("Relu", carried),
            lambda: g.add("Add", carried, partner(g, x)),
            lambda: g.add("Add", carried, x),
            lambda: g.add("Concat", carried, x, axis=0),
        )()
        stacked = g.one_of(
            lambda: [], lambda: [g.add("Gather", x, index)], lambda: [g.add("Neg", x)]
        )()
    inputs = [(index, I64, []), (going, BOOL, []), (carried, x.dtype, None)]
    body = _graph(g, nodes, inputs, [goes_on, updated, *stacked])
    trips = g.scalar(g.one_of(some_size(g), near(g, g.dim(x, 0))))
    return g.add(operator, trips, g.constant(True, BOOL), x, body=body, outputs=1 + len(stacked))


@makes("Scan", since=11)
def _scan(g, operator):
    x, names = g.tensor(2, 3, dtypes=[F32]), [g.name() for _ in range(g.one_of(2, 2, 3))]
    axis = g.axis(x.rank)
    with g.body() as nodes:
        total = g.add("Sum", *names)
        stacked = g.add("Concat", names[1], names[1], axis=0)
    body = _graph(g, nodes, [(name, x.dtype, None) for name in names], [total, stacked])
    state = g.filled(replaced(g.dims(x), axis))
    others = [g.filled(replaced(g.dims(x), axis, near(g, g.dim(x, axis)))) for _ in names[2:]]
    return g.add(
        operator,
        state,
        x,
        *others,
        outputs=2,
        body=body,
        num_scan_inputs=len(names) - 1,
        scan_input_axes=[axis] * (len(names) - 1),
        scan_output_axes=g.maybe([g.axis(x.rank)]),
    )
