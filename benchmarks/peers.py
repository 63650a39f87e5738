"""The libraries that we are timed against. Each offers its ways to compute a workload."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from typing import TypeAlias

import numpy as np

from benchmarks.onnx_models import OnnxModel
from benchmarks.timing import Call
from benchmarks.workloads import Arrays, Workload

# Both libraries report their use unless told not to before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Takes a workload, its arrays, our results, and a thread count. A call gives its results.
Peer: TypeAlias = Callable[[Workload, Arrays, Arrays, int], Iterator[Call]]


def pytorch(workload: Workload, arrays: Arrays, results: Arrays, threads: int) -> Iterator[Call]:
    import torch

    torch.set_num_threads(threads)
    return workload.torch_calls(workload.torch_arguments(*map(torch.from_numpy, arrays)), results)


def onnx_runtime(
    workload: Workload, arrays: Arrays, results: Arrays, threads: int
) -> Iterator[Call]:
    import onnxruntime

    levels = [onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL]
    if workload.op == "max_pool":  # that level blocks the channels, which one node may not repay
        levels.append(onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)

    def bind(model: OnnxModel, level: object) -> Call:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.graph_optimization_level = threads, level
        providers = ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(model.serialized(), options, providers)
        binding, outs = session.io_binding(), model.output_buffers()
        if len(outs) < len(model.outputs):
            return partial(session.run, None, model.inputs)
        for name, array in model.inputs.items():
            binding.bind_cpu_input(name, array)
        for name, out in outs.items():
            binding.bind_output(name, "cpu", 0, out.dtype, out.shape, out.ctypes.data)
        buffers = tuple(outs.values())
        return lambda: (session.run_with_iobinding(binding), model, buffers)[-1]

    return (bind(model, level) for model in _models(workload, arrays, results) for level in levels)


def openvino(workload: Workload, arrays: Arrays, results: Arrays, threads: int) -> Iterator[Call]:
    import openvino as ov

    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,  # it would pin the thread that the others run on
    }

    def bind(model: OnnxModel) -> Call:
        core, outs = ov.Core(), model.output_buffers()
        compiled = core.compile_model(core.read_model(model.serialized()), "CPU", options)
        request = compiled.create_infer_request()
        for name, array in {**model.inputs, **outs}.items():
            request.set_tensor(name, ov.Tensor(array, shared_memory=True))
        if len(outs) < len(model.outputs):
            return lambda: (request.infer(share_outputs=True).to_tuple(), model, outs)[0]
        buffers = tuple(outs.values())
        return lambda: (request.infer(share_outputs=True), model, buffers)[-1]

    return (bind(model) for model in _models(workload, arrays, results) if model.is_for_openvino)


def _models(workload: Workload, arrays: Arrays, results: Arrays) -> Iterable[OnnxModel]:
    return () if workload.channels_last else workload.onnx_models(arrays, results)


PEERS: dict[str, Peer] = {"PyTorch": pytorch, "ONNX Runtime": onnx_runtime, "OpenVINO": openvino}


def copies(moved_bytes: int, threads: int) -> Iterator[Call]:
    """Plain copies that read and write `moved_bytes` in all. Either may be the faster."""
    import torch

    torch.set_num_threads(threads)
    source = np.ones(moved_bytes // 8, np.float32)
    target = np.empty_like(source)
    source_tensor, target_tensor = torch.from_numpy(source), torch.from_numpy(target)
    yield lambda: target_tensor.copy_(source_tensor)
    if threads == 1:
        yield lambda: np.copyto(target, source)


def keep_freed_memory() -> None:
    """Spares the peers that must allocate their results a page fault for each page of them."""
    trim_threshold, mmap_max = -1, -4  # from glibc's malloc.h
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 2**31 - 1)
    mallopt(mmap_max, 0)


def versions() -> str:
    """Raises PackageNotFoundError if a peer is missing."""
    packages = "torch", "torchvision", "onnxruntime", "openvino"
    return ", ".join(f"{package} {version(package)}" for package in packages)
