import numpy as np
import pytest

import safe_plugins as sp
from checkers import Call, Tensor, Tolerance, Weights
from safe_plugins import reference
from safe_plugins.verification import compare, verify_call

MAP, BOXES = (2, 19, 12, 17), Tensor("float32", (9, 5))
WEIGHTS = dict.fromkeys(["gamma", "beta", "bias"], Weights("float16", (1, 1, 70)))
SCALES = {"input_scale": 0.02, "skip_scale": 0.03, "output_scale": 0.04}
NORM = "CustomSkipLayerNormPluginDynamic"
WINDOW = {"kernel_shape": (3, 2), "strides": (2, 3), "pads": (1, 0), "dilations": (1, 2)}
BINS = {"output_height": 3, "output_width": 2, "spatial_scale": 0.25}
POOLED = {"pooled_height": 3, "pooled_width": 2, "spatial_scale": 0.25, "xdiff_shape": MAP}
CALLS = [
    Call("MaxPoolPlugin", "1", (Tensor("int8", MAP, "CHW32"),), WINDOW | {"ceil_mode": 1}),
    Call("ROIAlign_TRT", "2", (Tensor("float16", MAP, "HWC8"), BOXES), BINS),
    Call(
        "ROIAlign_TRT",
        "2",
        (Tensor("float32", MAP), Tensor("float32", (9, 4)), Tensor("int64", (9,))),
        BINS | {"mode": 2, "coordinate_transformation_mode": 0, "sampling_ratio": 3},
        "safe_plugins",
    ),
    Call("ROI_Pool", "1", (Tensor("float32", MAP), BOXES), {"size": (3, 2), "scale": 0.25}),
    Call("ROIAlignGrad", "1", (Tensor("float32", (9, 19, 3, 2)), BOXES), POOLED),
    Call(NORM, "5", (Tensor("float16", (3, 2, 70, 1, 1)),) * 2, WEIGHTS | {"type_id": 1, "ld": 70}),
    Call(
        NORM, "6", (Tensor("int8", (3, 70, 1, 1), "CHW4"),) * 2, WEIGHTS | SCALES | {"type_id": 2}
    ),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.plugin)
def test_a_sound_plugin_passes(call, device):
    result = verify_call(call, device=device)
    assert result.passed
    assert result.elements > 100
    assert result.seconds > 0
    assert result.backend == ("cuda" if device == "cuda" else sp.backends()[0])


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.plugin)
def test_a_result_that_differs_from_the_reference_fails(call, monkeypatch):
    evaluate = reference.evaluate
    monkeypatch.setattr(reference, "evaluate", lambda *call: (evaluate(*call)[0][::-1],))
    result = verify_call(call)
    assert not result.passed
    assert result.max_error > 0.1


def test_the_seed_decides_the_data():
    first, again, other = (verify_call(CALLS[1], seed=seed).max_error for seed in (1, 1, 2))
    assert first == again != other


def test_given_weights_are_used():
    zeros = np.zeros(70, np.float16)
    assert verify_call(CALLS[5]).max_error > 0
    assert verify_call(CALLS[5], {"gamma": zeros}).max_error == 0
    with pytest.raises(sp.ConsistencyError, match="no weights named 'delta'"):
        verify_call(CALLS[5], {"delta": zeros})


def test_an_empty_output_is_reported_as_such():
    call = Call("ROIAlign_TRT", "2", (Tensor("float32", MAP), Tensor("float32", (0, 5))))
    assert verify_call(call).elements == 0


@pytest.mark.parametrize(
    ("result", "expected", "verdict"),
    [
        (np.nan, np.nan, (True, 0)),
        (np.inf, np.inf, (True, 0)),
        (np.nan, 1, (False, np.inf)),
        (1, np.inf, (False, np.inf)),
        (101, 100, (True, 1)),
        (102, 100, (False, 2)),
    ],
)
def test_compare(result, expected, verdict):
    assert compare(np.float32([result]), np.float64([expected]), Tolerance(0.5, 0.01)) == verdict


def test_an_overflow_that_the_callers_weights_cause_is_no_failure():
    x, gamma = Tensor("float16", (4, 64)), np.full(64, 60_000, np.float16)
    fields = {"gamma": Weights("float16", (64,)), "epsilon": 1e-5}
    result = verify_call(Call("SkipRMSNorm", "1", (x, x), fields), {"gamma": gamma})
    assert result.passed
    assert 0 < result.elements < 256
