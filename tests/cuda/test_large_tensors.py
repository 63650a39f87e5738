"""Each kernel on more than 2^31 elements, where a 32-bit offset would wrap.

The batch is one small call many times over, so each copy of the result must have that call's bits.
Its size has odd factors, so a wrapped offset cannot land on the same value.
"""

import math
from dataclasses import replace

import pytest

import safe_plugins as sp
from benchmarks.operators import KINDS
from benchmarks.workloads import as_tuple
from safe_plugins._registry import OPERATORS

pytestmark = pytest.mark.torch

_REGIONS = {"output_size": (7, 7), "spatial_scale": 1.0}
_SAMPLED = _REGIONS | {"sampling_ratio": 2}
_BOXES = {"boxes": 10, "box_side": (3, 12)}
_MAP = 1, 1032, 23, 21


def _workload(name, op, shape, attributes, **fields):
    return KINDS[op](name, op, shape, attributes, "float16", **fields)


def _window(size):
    return {"kernel": (size, size), "stride": (1, 1), "padding": (size // 2,) * 4}


_ON_MAPS = [
    _workload("max_pool", "max_pool", _MAP, _window(3)),
    _workload("average", "roi_align", _MAP, _SAMPLED | {"aligned": True, "mode": "avg"}, **_BOXES),
    _workload("roi_pool", "roi_pool", _MAP, _REGIONS, **_BOXES),
    _workload("backward", "roi_align_grad", _MAP, _SAMPLED, **_BOXES),
]
_NMS = {"iou_threshold": 0.45, "score_threshold": 0.25, "max_detections": 30}
WORKLOADS = [
    *_ON_MAPS,
    *(replace(of, name=f"{of.name}_channels_last", channels_last=True) for of in _ON_MAPS),
    _workload("any_window", "max_pool", _MAP, _window(7)),
    _workload("maximum", "roi_align", _MAP, _SAMPLED | {"aligned": True, "mode": "max"}, **_BOXES),
    _workload("layer_norm", "skip_layer_norm", (3, 5, 1032), {"epsilon": 1e-5}),
    _workload("rms_norm", "skip_rms_norm", (3, 5, 120), {"epsilon": 1e-5, "return_sum": True}),
    _workload("nms", "nms", (1, 8399, 79), _NMS, candidates=200),
    _workload("attention", "deformable_attention", (1, 483, 3, 72), {}, levels=((23, 21),)),
]
each_workload = pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)


def copies_for(workload, elements):
    """Enough that the largest input has that many, and the largest output unless it is tiny."""
    arrays = workload.arrays()
    results = as_tuple(getattr(sp, workload.op)(*arrays, **workload.keywords))
    read, written = (max(array.size for array in side) for side in (arrays, results))
    return math.ceil(1.05 * elements / (min(read, written) if 2 * written > read else read))


def repeated(workload, tensors, copies):
    """The arguments that grow with the batch. Those of integers are the boxes' images."""
    import torch

    for tensor, doubled in zip(tensors, workload.batched(2).arrays(), strict=True):
        if len(doubled) == len(tensor):
            yield tensor
            continue
        is_last = workload.channels_last and tensor.ndim == 4
        stored = tensor.movedim(1, -1) if is_last else tensor
        many = stored.expand(copies, *stored.shape).contiguous()
        if tensor.dtype == torch.int32:
            many += workload.shape[0] * torch.arange(copies).to(many)[:, None]
        yield many.flatten(0, 1).movedim(-1, 1) if is_last else many.flatten(0, 1)


def check(workload, device, elements):
    from benchmarks.gpu.implementations import Implementations

    small, copies = Implementations(workload, device), copies_for(workload, elements)
    expected = small.run(small.tactics[0], fill=0xFF)
    tensors = list(repeated(workload, small.tensors, copies))
    assert max(tensor.numel() for tensor in tensors) > elements
    large = Implementations(workload.batched(copies), device, tensors)
    for number, tactic in enumerate(large.tactics, 1):
        for got, one in zip(large.run(tactic, fill=0x7B), expected, strict=True):
            parts = got.view(copies, -1).split(1 + copies // 16)
            wrong = sum(int((part != one).any(1).sum()) for part in parts)
            assert wrong == 0, f"with tactic {number}, {wrong} of {copies} copies are wrong"


@pytest.mark.gpu
@each_workload
def test_on_a_gpu(workload):
    import torch

    torch.cuda.empty_cache()
    try:
        check(workload, "cuda", 2**31)
    except torch.OutOfMemoryError:
        pytest.skip("the card has too little memory")


@each_workload
def test_it_is_rehearsed_on_the_cpu(workload):
    check(workload, "cpu", 2**20)


def test_every_operator_has_a_workload():
    assert {workload.op for workload in WORKLOADS} == set(OPERATORS)
