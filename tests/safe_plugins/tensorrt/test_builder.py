"""Both adapters under TensorRT's real parser and builder."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from checkers import DType
from safe_plugins import BackendError
from tests.kernels import cases
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.tensorrt.support import SAMPLES, Sample, model_of, profile_of

POOL = Sample("MaxPoolPlugin", "1", "float32")
NORM = Sample("CustomSkipLayerNormPluginDynamic", "6", "float16")


@pytest.mark.parametrize("sizes", [(2, 2, 2), (1, 2, 7)], ids=["static", "dynamic"])
@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_tensorrt_derives_the_checkers_shapes(build, sample, sizes):
    corners = list(map(sample.case, sizes))
    model = model_of(*corners)
    model.graph.node[0].output[0] = "result"
    model.graph.node.append(onnx.helper.make_node("Probe", ["result"], ["y"], domain="trt.plugins"))
    engine, seen = build(model, profile_of(*corners))

    shapes = [support.outputs_by_contract(case)[0].shape for case in corners]
    assert seen == {(DType(sample.dtype).code, *shapes)}
    stored = [sample.plugin, "safe_plugins_format", *corners[0].attributes]
    assert all(name.encode() in engine for name in stored)
    weights = [one for one in corners[0].attributes.values() if isinstance(one, np.ndarray)]
    assert all(values.tobytes() in engine for values in weights)


def test_every_profile_reaches_the_engine(build):
    first, second = ([POOL.case(size) for size in sizes] for sizes in ((1, 2, 3), (5, 5, 7)))
    model = model_of(*first, *second)
    model.graph.node[0].output[0] = "result"
    model.graph.node.append(onnx.helper.make_node("Probe", ["result"], ["y"], domain="trt.plugins"))
    _, seen = build(model, profile_of(*first), profile_of(*second))
    assert {tuple(shapes) for _, *shapes in seen} == {
        tuple(support.outputs_by_contract(case)[0].shape for case in corners)
        for corners in (first, second)
    }


def test_a_profile_that_starts_too_small_is_refused(build, capfd):
    """The second node is cloned and dropped unused, which the bindings would free twice."""
    small, large = (np.zeros((1, 1, height, 4), np.float32) for height in (8, 16))
    corners = [cases.max_pool(x, kernel=(3, 3), stride=(1, 1)) for x in (small, large)]
    model = model_of(*corners)
    model.graph.node[0].output[0] = "pooled"
    window = {"kernel_shape": [1, 1], "strides": [1, 1], "pads": [0, 0]}
    second = onnx.helper.make_node(
        POOL.plugin, ["pooled"], ["y"], plugin_namespace="safe_plugins", **window
    )
    model.graph.node.append(second)
    build(model, {"x0": [(1, 1, height, 4) for height in (3, 8, 16)]})
    with pytest.raises(BackendError, match="builder refused"):
        build(model, {"x0": [(1, 1, height, 4) for height in (2, 8, 16)]})
    assert "window" in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("sample", "change", "words"),
    [
        (POOL, {"pType": 1}, "pType"),
        (POOL, {"strides": (1.0, 1.0)}, "int32"),
        (POOL, {"strides": "two"}, "strides"),
        (POOL, {"strides": np.array([2, 2], np.int64)}, "strides"),
        (NORM, {"beta": np.ones(3, np.float16)}, "beta"),
    ],
)
def test_bad_fields_are_refused_at_creation(build, capfd, sample, change, words):
    case = replace(sample.case(1), attributes=sample.case(1).attributes | change)
    with pytest.raises(BackendError, match="parser refused"):
        build(model_of(case), {})
    assert words in "".join(capfd.readouterr())
