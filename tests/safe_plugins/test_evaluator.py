import numpy as np
import pytest

from safe_plugins import ConsistencyError
from safe_plugins.evaluator import load_model
from tests.kernels import tester
from tests.safe_plugins.onnx.models import POOL3, proto
from tests.safe_plugins.onnx.test_rewriting import rewritten
from tests.safe_plugins.tensorrt.support import SAMPLES, model_of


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
