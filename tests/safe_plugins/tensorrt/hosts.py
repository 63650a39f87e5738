"""The installed C++ adapters under the host, each in a child process that the tests share."""

import atexit
import functools
import os

import numpy as np
import pytest

from safe_plugins._host import Field, Host, encode_fields
from safe_plugins._host._fields import FIELD_TYPES
from safe_plugins._runtime import library
from tests.cuda import host as executor
from tests.kernels import tester
from tests.runner.building import build
from tests.safe_plugins.tensorrt.compiling import HERE, compiled
from tests.safe_plugins.tensorrt.support import HEADERS

STANDARD, SAFE, RUNTIME = "tensorrt", "safety", "safety_runtime"
NAN_CONSUMED, INF_CONSUMED, GATHER_OOB = 1, 2, 4  # TensorRT's RuntimeErrorType


def path_of(adapter):
    path = library.DIRECTORY / f"libsafe_plugins_{adapter}.so"
    if not path.exists():
        pytest.skip(f"{path.name} was not built: set {HEADERS} to TensorRT's headers")
    return path


@functools.cache
def _preloaded(kernels):
    if kernels == "cpu":
        return compiled("libcpu_kernels.so", [HERE / "cpu_kernels.cpp"])
    if kernels == "executor":
        return build(executor.SOURCE, executor.BUILD, "libexecutor_kernels.so")
    return ""


_hosts = {}


def host_of(adapter, kernels="cpu"):
    """`kernels` is "cpu", "executor", "gpu", or "recorded": CUDA's are launched, but do not run."""
    if not os.environ.get(HEADERS):
        pytest.skip(f"the host needs TensorRT's headers: set {HEADERS}")
    if (key := (adapter, kernels)) not in _hosts or _hosts[key].process.is_closed:
        path, environment = path_of(adapter), {"LD_PRELOAD": str(_preloaded(kernels))}
        _hosts[key] = Host(path, gpu=kernels == "gpu", environment=environment)
        atexit.register(_hosts[key].close)
    return _hosts[key]


def to_fields(attributes):
    """Weights, and any other field of a particular type, are arrays."""
    return tuple(
        Field(name, FIELD_TYPES.index(value.dtype.name), value.size, value.tobytes())
        if isinstance(value, np.ndarray)
        else encode_fields({name: value})[0]
        for name, value in attributes.items()
    )


def to_arrays(fields):
    return {field.name: np.frombuffer(field.data, field.type_name).copy() for field in fields}


def enqueue(context, case, workspace, **options):
    """Runs the case's stored inputs. Gives the run, and its outputs in physical shape."""
    outputs = [output.tensor for output in case.outputs]
    data = [array.tobytes() for array in tester.stored_inputs(case)]
    run = context.enqueue(case.inputs, outputs, workspace, data, fill=tester.SENTINEL, **options)
    assert not run.damage
    return run, tuple(
        np.frombuffer(stored, tensor.dtype.value).reshape(tensor.physical_shape)
        for stored, tensor in zip(run.outputs, outputs, strict=True)
    )
