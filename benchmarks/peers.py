"""The libraries that we are timed against. Each offers its ways to compute a workload."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import TypeAlias

import numpy as np

from benchmarks.onnx_models import onnx_forms
from benchmarks.timing import Call
from benchmarks.workloads import Array, Workload

# Both libraries report their use unless told not to before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Takes a workload, its arrays, an array like its result, and a thread count. A call gives a result.
Peer: TypeAlias = Callable[[Workload, tuple[Array, ...], Array, int], Iterator[Call]]


def pytorch(
    workload: Workload, arrays: tuple[Array, ...], like: Array, threads: int
) -> Iterator[Call]:
    import torch
    import torchvision

    torch.set_num_threads(threads)
    x, *rest = map(torch.from_numpy, arrays)
    settings = workload.attributes
    if workload.op == "skip_layer_norm":
        skip, gamma, beta = rest
        total = torch.empty_like(x)
        yield lambda: torch.layer_norm(
            torch.add(x, skip, out=total), gamma.shape, gamma, beta, settings["epsilon"]
        )
        return
    if workload.op == "max_pool":
        window = settings["kernel"], settings["stride"], settings["padding"][:2]
        out = torch.from_numpy(np.empty_like(like))
        indices = torch.empty_like(out, dtype=torch.int64)
        pool_into = torch.ops.aten.max_pool2d_with_indices.out
        yield lambda: pool_into(x, *window, out=out, indices=indices)[0]
        yield lambda: torch.max_pool2d(x, *window)
        return
    rois = torch.column_stack([rest[1], rest[0]])
    bins, scale = settings["output_size"], settings["spatial_scale"]
    if workload.op == "roi_pool":
        yield lambda: torchvision.ops.roi_pool(x, rois, bins, scale)
    elif workload.op == "roi_align":
        sampling = settings["sampling_ratio"], settings["aligned"]
        yield lambda: torchvision.ops.roi_align(x, rois, bins, scale, *sampling)
    else:
        backward = torch.ops.torchvision._roi_align_backward
        ratio = settings["sampling_ratio"]
        yield lambda: backward(x, rois, scale, *bins, *workload.shape, ratio, True)


def onnx_runtime(
    workload: Workload, arrays: tuple[Array, ...], like: Array, threads: int
) -> Iterator[Call]:
    import onnxruntime

    levels = [onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL]
    if workload.op == "max_pool":  # that level blocks the channels, which one node may not repay
        levels.append(onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)

    def bind(model: bytes, inputs: dict[str, Array], level: object) -> Call:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.graph_optimization_level = threads, level
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        binding, out = session.io_binding(), np.empty_like(like)
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
        return lambda: (session.run_with_iobinding(binding), inputs, out)[-1]

    forms = onnx_forms(workload, arrays, like.shape)
    return (bind(*form, level) for form in forms for level in levels)


def openvino(
    workload: Workload, arrays: tuple[Array, ...], like: Array, threads: int
) -> Iterator[Call]:
    import openvino as ov

    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,  # it would pin the thread that the others run on
    }

    def bind(model: bytes, inputs: dict[str, Array]) -> Call:
        core, out = ov.Core(), np.empty_like(like)
        request = core.compile_model(core.read_model(model), "CPU", options).create_infer_request()
        for name, array in (inputs | {"y": out}).items():
            request.set_tensor(name, ov.Tensor(array, shared_memory=True))
        return lambda: (request.infer(share_outputs=True), inputs, out)[-1]

    return (bind(*form) for form in onnx_forms(workload, arrays, like.shape))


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
