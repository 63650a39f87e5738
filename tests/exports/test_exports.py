"""Real exports by both of PyTorch's exporters, with ONNX Runtime as the judge."""

import numpy as np
import pytest

from checkers import Verdict
from safe_plugins.onnx.ir.profile import parse_shapes
from tests.exports.profiles import PROFILES
from tests.support.models import checked

pytest.importorskip("transformers")
onnxruntime = pytest.importorskip("onnxruntime")

pytestmark = pytest.mark.torch

SAMPLES = 4


def cases(*, are_failing):
    """The dynamo exporter takes up to a minute for a model."""
    return [
        pytest.param(
            name,
            exporter,
            profile,
            id=f"{name}-{exporter}-{index}",
            marks=[pytest.mark.slow] if exporter == "dynamo" else [],
        )
        for (name, exporter), profiles in PROFILES.items()
        for index, profile in enumerate(profiles)
        if bool(profile.fault) == are_failing
    ]


def runner(path):
    """Runs the model as it is written, on inputs of the given shapes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options)
    types = {x.name: np.int64 if "int64" in x.type else np.float32 for x in session.get_inputs()}
    return lambda shapes: session.run(None, {x: np.ones(shapes[x], types[x]) for x in types})


def ends(profile):
    return parse_shapes("low", [profile.low]), parse_shapes("high", [profile.high])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "exporter", "profile"), cases(are_failing=False))
def test_onnx_runtime_runs_over_the_wide_profile(exported, name, exporter, profile):
    run, (low, high) = runner(exported(name, exporter)), ends(profile)
    # By axis, since inputs share their batch and sequence. The largest batch is only slow.
    inside = np.random.default_rng(0).random((SAMPLES, 4)) * [0.05, 0.3, 0.3, 0.3]
    for fractions in [np.zeros(4), [0, 1, 1, 1], *inside]:
        shapes = {
            x: [round(a + (b - a) * f) for a, b, f in zip(low[x], high[x], fractions, strict=False)]
            for x in low
        }
        assert len(run(shapes)[0]) == next(iter(shapes.values()))[0]


@pytest.mark.parametrize(("name", "exporter", "profile"), cases(are_failing=False))
def test_an_export_is_proved_over_its_wide_profile(exported, name, exporter, profile):
    result = checked(exported(name, exporter), profile.low, profile.high)
    assert result.verdict is Verdict.PROVED, "\n".join(map(str, result.findings))


@pytest.mark.parametrize(("name", "exporter", "profile"), cases(are_failing=True))
def test_an_export_is_violated_where_onnx_runtime_fails(exported, name, exporter, profile):
    path, (low, high) = exported(name, exporter), ends(profile)
    result = checked(path, profile.low, profile.high)
    assert result.verdict is Verdict.VIOLATED, profile.fault
    counterexamples = {finding.actual.get("--shapes") for finding in result.findings} - {None}
    assert counterexamples
    run = runner(path)
    for spelling in counterexamples:
        shapes = parse_shapes("--shapes", [spelling])
        for x, shape in shapes.items():
            assert np.array_equal(np.clip(shape, low[x], high[x]), shape)
        with pytest.raises(Exception, match="Non-zero status code returned while running"):
            run(shapes)
