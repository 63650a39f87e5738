"""Verdicts over a range equal those found by trying every shape in it."""

import itertools
import os
import random

import numpy as np
import onnx
import pytest

from tests.safe_plugins.onnx.analysis.random_graphs import random_graph, run_twin
from tests.support.models import checked, proto

GRAPHS = int(os.environ.get("SAFE_PLUGINS_RANDOM_GRAPHS", "150"))


def _case(seed):
    rng = random.Random(seed)
    layers = random_graph(rng)
    model = proto(
        "float[n, 1, h, w] x", "\n".join(one.text for one in layers.values()), outputs="v0"
    )
    lows = [rng.choice((0, 1, 1, 1, 2)), 1, rng.randint(0, 12), rng.randint(1, 12)]
    highs = [
        low + rng.choice(widths)
        for low, widths in zip(lows, ([0, 1], [0], *[[0, 2, 7]] * 2), strict=True)
    ]
    shapes = list(itertools.product(*map(range, lows, np.add(highs, 1))))
    return layers, model, shapes


def _spell(shape):
    return "x:" + "x".join(map(str, shape))


@pytest.mark.verifies("CHK-4")
@pytest.mark.parametrize("seed", range(GRAPHS))
def test_verdicts_equal_enumeration(seed):
    layers, model, shapes = _case(seed)
    outcomes = [run_twin(layers, shape)[0] for shape in shapes]
    result = checked(model, _spell(shapes[0]), _spell(shapes[-1]))

    assert [node.name for node in result.results] == [n for n in layers if layers[n].is_site]
    if any("the plugin needs" in node.reason for node in result.declined):
        assert any("fails" in outcome.values() for outcome in outcomes)
        return  # the twin has the plugin's limits, and the standard node has fewer
    for node in result.results:
        seen = [outcome[node.name] for outcome in outcomes]
        if node.verdict == "declined":  # which may be for a shape at which the add fails as well
            assert "broadcasts" in seen or "fails" in seen
        elif "fails" in seen:
            assert node.verdict == "violated"
            assert node.counterexample == {"x": shapes[seen.index("fails")]}
        else:
            assert "broadcasts" not in seen
            assert node.verdict == ("unproved" if "unreached" in seen else "proved")
    fails = any("fails" in outcome.values() for outcome in outcomes)
    assert result.verdict == ("violated" if fails else "proved")


def test_the_twin_has_the_shapes_of_onnx_runtime():
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level, compared = 1, 4, 0
    for seed in range(GRAPHS):
        layers, model, shapes = _case(seed)
        _, expected = run_twin(layers, shapes[-1])
        if len(expected) <= len(layers) or not all(map(all, expected.values())):
            continue
        model.opset_import[0].version = 22  # from which ONNX's inference has the plugin's ceil mode
        del model.graph.output[:]
        model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, layers))
        session = runtime.InferenceSession(model.SerializeToString(), options)
        arrays = session.run(None, {"x": np.ones(shapes[-1], np.float32)})
        assert [array.shape for array in arrays] == [expected[name] for name in layers], seed
        compared += 1
    assert compared > GRAPHS / 4
