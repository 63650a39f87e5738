"""Runs a case, and compares its errors with its bounds."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import safe_plugins as sp
from evidence import bounds
from evidence.accuracy.cases import Case
from safe_plugins import reference
from safe_plugins._runtime.devices import open_device
from safe_plugins.reference._float64 import Doubles

Kernel: TypeAlias = Callable[[Case], NDArray[Any]]


class Measurement(NamedTuple):
    """Each is the largest over the output, so they may come from different elements."""

    bound: float
    error: float
    ratio: float  # of an element's error to its own bound

    @property
    def holds(self) -> bool:
        return self.ratio <= 1 and np.isfinite(self.bound).item()


def cpu_kernels() -> dict[str, Kernel]:
    return {backend: functools.partial(_on_cpu, backend) for backend in sp.backends()}


def why_cuda_cannot_run() -> str | None:
    try:
        open_device("cuda")
    except sp.BackendError as error:
        return str(error)
    if importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available():
        return None
    return "there is a GPU, but the arrays on it need PyTorch with CUDA"


def through_torch(case: Case, device: str = "cuda") -> NDArray[Any]:
    import torch

    def place(value: object) -> object:
        if not isinstance(value, np.ndarray):
            return value
        bits = torch.tensor(value.view(f"i{value.itemsize}"), device=device)  # for bfloat16
        return bits.view(getattr(torch, value.dtype.name))

    settings = {name: place(value) for name, value in case.settings.items()}
    return np.asarray(
        getattr(sp, case.operator)(*map(place, case.arrays), **settings).cpu().double()
    )


def measure(case: Case, device: str, kernels: list[Kernel]) -> Measurement:
    """The worst of the kernels, which all run on `device`."""
    exact, bound = _exact_and_bound(case, device)
    error = np.max([np.abs(kernel(case) - exact) for kernel in kernels], axis=0)
    error[np.isnan(error)] = np.inf
    with np.errstate(all="ignore"):
        ratio = np.where(error == 0, 0, error / bound)
    return Measurement(float(bound.max()), float(error.max()), float(ratio.max()))


def _on_cpu(backend: str, case: Case) -> NDArray[Any]:
    return np.asarray(getattr(sp, case.operator)(*case.arrays, **case.settings, backend=backend))


def _exact_and_bound(case: Case, device: str) -> tuple[Doubles, Doubles]:
    arrays, settings = case.arrays, case.settings
    if case.operator == "skip_layer_norm":
        exact = bounds.unrounded_norm(*arrays, **settings)
        bound = bounds.skip_layer_norm(*arrays, **settings, device=device)
    elif case.operator == "skip_rms_norm":
        exact = reference.skip_rms_norm(*arrays, **settings)
        bound = bounds.skip_rms_norm(*arrays, **settings, device=device)
    else:
        exact = getattr(reference, case.operator)(*arrays, **settings)
        if case.operator in ("max_pool", "roi_pool"):
            return exact, np.zeros_like(exact)
        bound = getattr(bounds, case.operator)(*arrays, **settings, device=device).bound
    return exact, bounds.once_stored(bound, exact, case.dtype)
