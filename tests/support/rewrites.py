"""Rewrites a model, and compares what it computes with ONNX Runtime on the original."""

from pathlib import Path

import numpy as np
import pytest

from checkers.tensors import TENSORRT_TYPES
from safe_plugins.evaluator import load_model
from safe_plugins.onnx.analysis.checking import check_model
from safe_plugins.onnx.ir.reading import read_model
from safe_plugins.onnx.rewrite.rewriting import rewrite_model
from safe_plugins.tensorrt import register
from tests.safe_plugins.tensorrt import support
from tests.support.models import load, profile_of

NORM = "CustomSkipLayerNormPluginDynamic"
RNG = np.random.default_rng


def rewritten(model, low="", high=None, **options):
    model = read_model(model) if isinstance(model, Path) else load(model)
    return rewrite_model(model, check_model(model, profile_of(model, low, high)), **options)


def operators(graph):
    inner = (name for node in graph.node for one in node.attribute for name in operators(one.g))
    return [*(node.op_type for node in graph.node), *inner]


def assert_same_outputs(original, new, inputs, tolerance=1e-5):
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(original.SerializeToString(), options)
    for got, due in zip(load_model(new).run(None, inputs), session.run(None, inputs), strict=True):
        assert (got.dtype, got.shape) == (due.dtype, due.shape)
        assert np.ptp(due) > 0.01, "a constant result would prove nothing"
        np.testing.assert_allclose(got, due, rtol=0, atol=tolerance * np.abs(due).max())


def normal(*shape, dtype=np.float32):
    return RNG(shape).normal(size=shape).astype(dtype)


def tensorrt_outputs(model):
    """The type and shape of each, by TensorRT's real parser."""
    trt = support.require_builder()
    from safe_plugins.tensorrt.bindings import typed_network

    register()
    logger = support.logger()
    network = typed_network(trt.Builder(logger))
    parser = trt.OnnxParser(network, logger)
    assert parser.parse(model.SerializeToString()), parser.get_error(0)
    outputs = map(network.get_output, range(network.num_outputs))
    names = {dtype.code: dtype.value for dtype in TENSORRT_TYPES}
    return [(names[int(one.dtype)], tuple(one.shape)) for one in outputs]
