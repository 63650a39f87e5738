"""Our own plugins pass, and each check that is made of them can fail."""

import ctypes

import numpy as np
import pytest

from checkers import Call, Code, Tensor, Tolerance, Weights, builtin_specs, check
from checkers.generation.tensor_data import call_data
from safe_plugins._runtime.native import NativeError, NativePlugin
from safe_plugins.fuzz import _job
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._native import kernels, launcher
from safe_plugins.fuzz._native.guarded_buffers import Buffer
from safe_plugins.fuzz._native.life_cycle import run_life_cycle
from safe_plugins.fuzz._native.target import NativeTarget
from safe_plugins.fuzz._sandbox import Sandbox
from safe_plugins.fuzz._settings import Settings
from safe_plugins.verification import compare

NORM = "CustomSkipLayerNormPluginDynamic"
WINDOW = {"kernel_shape": (2, 3), "strides": (1, 2), "pads": (0, 0)}
POOL = Call("MaxPoolPlugin", "1", (Tensor("float32", (1, 2, 5, 7)),), WINDOW)


def norm(dtype, shape, **attributes):
    x, weights = Tensor(dtype, shape), Weights("float32", shape[-1:])
    attributes |= {"type_id": x.dtype.code, "gamma": weights, "beta": weights}
    return Call(NORM, "6", (x, x), attributes)


def failure(call, seed=0, trouble="none"):
    return kernels.run_kernels(Case(Kind.KERNELS, call, seed, trouble), check(call)).failure


@pytest.mark.parametrize("name", sorted({spec.name for spec in builtin_specs()}))
def test_a_short_campaign_finds_nothing(name):
    for result in _job.fuzz(Settings(cases=600), name):
        assert result.findings == ()
        assert all(result.stats.cases[kind] for kind in Kind)
        assert result.stats.runs > 30


def test_nvidias_roi_align_spec_has_the_wrong_first_dimension(shared):
    spec = shared / "nvidia_specs/ROIAlign_PluginConfig.yaml"
    [faults] = [result.stats.faults for result in _job.fuzz(Settings(cases=300), spec=spec)]
    [(finding, case)] = [of for of in faults.values() if of[0].code is Code.OUTPUT_SHAPE]
    assert finding.message.startswith("Dimension 0 of 'Y' differs")
    assert (finding.rule[:6], finding.place.line) == ("Y: X_0", 36)
    assert max(extent for tensor in case.call.inputs[:1] for extent in tensor.shape) <= 2


def test_a_result_beyond_the_tolerance(monkeypatch):
    call, evaluate = norm("float32", (3, 50)), kernels.reference.evaluate
    assert failure(call) is None
    monkeypatch.setattr(kernels.reference, "evaluate", lambda *of: (evaluate(*of)[0] + 1e-4,))
    for trouble in ("none", "large mean"):
        assert failure(call, trouble=trouble).code is Code.WRONG_RESULT


def shortened(arena, at_end):
    """Gives a kernel one buffer that lacks its last element."""

    def make(number, content, _, *rest):
        buffer = Buffer(number, content[:-4] if number == arena else content, at_end, *rest)
        if number == arena and not at_end:
            buffer.bytes = np.ctypeslib.as_array(
                (ctypes.c_uint8 * len(content)).from_address(buffer.address)
            )
        return buffer

    return make


@pytest.mark.parametrize(
    ("arena", "at_end", "code"), [(1, True, Code.CRASH), (2, False, Code.STRAY_WRITE)]
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_read_or_write_outside_a_buffer(arena, at_end, code, monkeypatch):
    monkeypatch.setattr(launcher, "Buffer", shortened(arena, at_end))
    sandbox = Sandbox(NativeTarget(builtin_specs().find(POOL.plugin, "1")).answer)
    first, second = sandbox.answers([Case(Kind.KERNELS, POOL), Case(Kind.SHAPES, POOL)], 10)
    sandbox.close()
    assert (first.failure.code, second.outputs) == (code, check(POOL).outputs)


def test_a_plugin_that_stays_configured_after_a_refusal(monkeypatch):
    steps = ("enqueue", "create", "configure", "clone", "enqueue", "bad-configure", "enqueue")
    case, configure = Case(Kind.LIFE_CYCLE, POOL, steps=steps), NativePlugin.configure
    assert run_life_cycle(case, check(POOL)).failure is None

    def refusing_early(plugin, inputs, **options):
        return configure(plugin if inputs else NativePlugin().create(POOL), inputs, **options)

    monkeypatch.setattr(NativePlugin, "configure", refusing_early)
    assert run_life_cycle(case, check(POOL)).failure.code is Code.LIFE_CYCLE


# What campaigns have found.

SCALES = {"input_scale": 1.0, "skip_scale": 1.0, "output_scale": 0.02}


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_the_furthest_int8_scales_give_right_results(scale):
    call = norm(
        "int8", (4, 64), **SCALES | {"input_scale": scale, "skip_scale": scale}, epsilon=0.0
    )
    answer = kernels.run_kernels(Case(Kind.KERNELS, call), check(call))
    assert (answer.failure, answer.skip_reason, answer.runs > 0) == (None, "", True)


def test_an_int8_scale_that_would_overflow_the_variance_is_refused():
    call = norm("int8", (2,), **SCALES | {"skip_scale": 2.0**100})
    assert not check(call).ok
    with pytest.raises(NativeError, match="skip_scale"):
        NativePlugin().create(call)


def test_the_reference_stores_nan_in_int8_as_zero():
    call = norm("int8", (2, 40), **SCALES)
    assert any(np.isnan(call_data(check(call), n, "not finite")["gamma"]).any() for n in range(9))
    assert not any(failure(call, seed, "not finite") for seed in range(9))


def test_a_sum_that_float16_cannot_hold_is_rightly_infinite():
    given, tolerance = np.float16([np.inf]), Tolerance(1e-4, 5e-4)
    verdicts = [compare(given, np.array([of]), tolerance)[0] for of in (7e4, 6e4, -7e4, np.nan)]
    assert verdicts == [True, False, False, False]


def test_a_gain_is_never_given_a_large_mean():
    checked = check(norm("float32", (2, 48)))
    data = [call_data(checked, seed, "large mean") for seed in range(20)]
    assert max(abs(of["gamma"]).max() for of in data) <= 1.5 < max(of["beta"].max() for of in data)


def test_the_reference_keeps_a_tiny_weight_on_an_infinite_gradient():
    inputs = Tensor("float16", (1, 5, 6, 2)), Tensor("float16", (1, 5))
    attributes = {"xdiff_shape": (1, 5, 2, 1), "pooled_height": 6, "pooled_width": 2}
    call = Call("ROIAlignGrad", "1", inputs, attributes | {"spatial_scale": 2.0**-149})
    assert failure(call, 1942901300, "not finite") is None
