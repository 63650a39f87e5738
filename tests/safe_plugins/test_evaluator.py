import numpy as np
import onnx
import pytest

from safe_plugins import ConsistencyError
from safe_plugins.evaluator import load_model
from tests.kernels import tester
from tests.safe_plugins.onnx.rewrite.test_rewriting import rewritten
from tests.safe_plugins.tensorrt.support import SAMPLES, model_of
from tests.support.models import POOL3, proto


def feed(case):
    return {f"x{index}": array for index, array in enumerate(case.features + case.boxes)}


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_every_plugin_at_changing_shapes(sample):
    evaluator = load_model(model_of(sample.case(1), sample.case(2), namespace=""))
    for case in map(sample.case, (1, 2, 2)):
        (output,) = evaluator.run(None, feed(case))
        tester.verify(case, output, case.faults)


def test_a_bad_shape_is_refused_and_bad_data_is_a_warning():
    (sample,) = (one for one in SAMPLES if str(one) == "ROIAlign_TRT-2-float32")
    evaluator, inputs = load_model(model_of(sample.case(1))), feed(sample.case(1))
    with pytest.raises(ConsistencyError):
        evaluator.run(None, inputs | {"x2": inputs["x2"][:1]})
    with pytest.warns(RuntimeWarning, match="batch index"):
        (output,) = evaluator.run(None, inputs | {"x2": inputs["x2"] + 1})
    assert not output.any()


PLUGIN = "trt.plugins.MaxPoolPlugin <strides = [1, 1], pads = [0, 0], "
ONES = {"x": np.ones((1, 1, 5, 5), np.float32)}


def test_plugin_nodes_inside_functions():
    header = '<domain: "local", opset_import: ["trt.plugins" : 1]>'
    function = f"{header} Pool <k> (a) => (b) {{ b = {PLUGIN} kernel_shape: ints = @k> (a) }}"
    body = "p = local.Pool <k = [2, 2]> (x) y = local.Pool <k = [1, 3]> (x)"
    model = proto("float[1, 1, 5, 5] x", body, functions=function)
    assert load_model(model).run(None, ONES)[0].shape == (1, 1, 5, 3)


def test_a_plugin_node_needs_no_opset():
    """TensorRT's parser asks for none, so such models are common."""
    model = proto("float[1, 1, 5, 5] x", f"y = {PLUGIN} kernel_shape = [2, 2]> (x)")
    del model.opset_import[1:]
    before = model.SerializeToString()
    assert load_model(model).run(None, ONES)[0].shape == (1, 1, 4, 4)
    assert model.SerializeToString() == before


def test_another_librarys_plugin_is_not_run_as_ours():
    body = f'y = {PLUGIN} kernel_shape = [2, 2], plugin_namespace = "acme"> (x)'
    with pytest.raises(ConsistencyError, match="acme"):
        load_model(proto("float[1, 1, 5, 5] x", body)).run(None, ONES)


@pytest.mark.parametrize(("first", "is_same"), [("Identity", True), ("Neg", False)])
def test_as_a_runner_in_a_polygraphy_comparison(first, is_same):
    pytest.importorskip("polygraphy")
    pytest.importorskip("onnxruntime")
    from polygraphy.backend.onnxrt import OnnxrtRunner, SessionFromOnnx
    from polygraphy.comparator import Comparator

    from safe_plugins.polygraphy import CpuRunner

    original, other = (
        proto("float[2, 3, 6, 7] x", f"t = {op} (x) y = {POOL3} (t)", outputs="float[2,3,4,5] y")
        for op in ("Identity", first)
    )
    runners = [
        CpuRunner(rewritten(original).proto),
        OnnxrtRunner(SessionFromOnnx(other.SerializeToString())),
    ]
    results = Comparator.run(runners)
    assert np.shape(results[runners[0].name][0]["y"]) == (2, 3, 4, 5)
    assert bool(Comparator.compare_accuracy(results)) == is_same


def test_an_old_dequantize_linear_takes_a_zero_point_and_a_scale_for_each_channel():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 13]>
        g (int8[2, 2] q) => (y) <float[2] step = {0.5, 2}, int8[2] zero = {100, -1}> {
            y = DequantizeLinear <axis = 0> (q, step, zero) }""")
    (y,) = load_model(model).run(None, {"q": np.int8([[-128, 102], [127, 0]])})
    assert (y.dtype, y.tolist()) == (np.float32, [[-114, 1], [256, 2]])
