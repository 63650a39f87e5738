"""What the benchmarks ask of an operator. Each module of `benchmarks.operators` answers for one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, TypeAlias

import ml_dtypes  # noqa: F401  (gives NumPy bfloat16)
import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

import safe_plugins as sp
from benchmarks.onnx_models import OnnxModel
from benchmarks.timing import Call
from safe_plugins._registry import OPERATORS

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = tuple[Array, ...]
Tensor: TypeAlias = Any  # PyTorch's

INT8_STEP = 1 / 32  # so int8 data spans four standard deviations


@dataclass(frozen=True)
class Target:
    """Speed-ups over the fastest peer."""

    cpu: float
    gpu: float = 1
    gpu_bandwidth: float = 0
    """For an operator that only streams its data: the share of a copy's bandwidth to reach."""

    @property
    def is_streaming(self) -> bool:
        return self.gpu_bandwidth > 0


@dataclass(frozen=True)
class Workload(ABC):
    """One call of the array function named `op`. A subclass may add fields, with defaults."""

    name: str
    op: str
    shape: tuple[int, ...]
    """Its first extent is the batch."""
    attributes: Mapping[str, Any]
    dtype: str = "float32"
    channels_last: bool = False

    target: ClassVar[Target]
    narrow_types: ClassVar[tuple[str, ...]] = ("float16",)
    torch_library: ClassVar[str] = "PyTorch"
    """Or "torchvision", whose operators `torch.compile` cannot improve."""
    torch_waits: ClassVar[bool] = False
    """Whether the peer waits for the device, and so cannot be captured in a graph."""

    # ---- The call ----

    @abstractmethod
    def arrays(self, seed: int = 0) -> Arrays:
        """The function's positional arguments."""

    @property
    def keywords(self) -> dict[str, Any]:
        return dict(self.attributes)

    def plugin(self, first: sp.Tensor) -> tuple[str, str, dict[str, Any]]:
        """The name, version and fields that make the same call, given its first input."""
        op = OPERATORS[self.op]
        return op.plugin, op.version, op.fields.from_settings(first, self.keywords)

    def features(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Standard normal data, in the workload's type and layout."""
        values: Array = rng.standard_normal(shape, np.float32)
        if self.dtype == "int8":
            values = np.clip(np.rint(values / INT8_STEP), -128, 127)
        if not self.channels_last:
            return values.astype(self.dtype)
        return np.moveaxis(np.moveaxis(values, 1, -1).astype(self.dtype, order="C"), -1, 1)

    # ---- Its variants ----

    @abstractmethod
    def with_odd_shape(self) -> Self:
        """A nearby shape that fills no vector, cache line or block of channels."""

    @abstractmethod
    def tiny(self) -> Self:
        """A call on a few elements."""

    def other_variants(self) -> dict[str, Self]:
        """They are timed beside the peers, but have no target on the CPU."""
        return {}

    def ten_times(self) -> dict[str, Self]:
        """With ten times as many of something, by its name. The time should grow in step."""
        return {}

    def on_gpu(self, min_bytes: int) -> Self:
        """The workload to time there. By default its batch grows until it moves `min_bytes`."""
        arrays = self.arrays()
        results = as_tuple(getattr(sp, self.op)(*arrays, **self.keywords))
        return self.batched(-(-min_bytes // sum(array.nbytes for array in (*arrays, *results))))

    def batched(self, factor: int) -> Self:
        return replace(self, shape=(self.shape[0] * factor, *self.shape[1:]))

    # ---- Its peers ----

    @abstractmethod
    def torch_function(self) -> Callable[..., Any]:
        """From `torch_arguments` to a tensor or a tuple of them, on any device."""

    def torch_arguments(self, *tensors: Tensor) -> tuple[Any, ...]:
        """From `arrays`, as tensors. This is not timed."""
        return tensors

    def torch_calls(self, arguments: tuple[Any, ...], results: Arrays) -> Iterator[Call]:
        """PyTorch's ways on the CPU, of which the fastest counts. `results` are ours."""
        yield partial(self.torch_function(), *arguments)

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        """The ways of ONNX Runtime and OpenVINO."""
        return iter(())

    def comparable(self, theirs: Arrays, ours: Arrays) -> tuple[Arrays, Arrays]:
        """A peer's results and ours, as arrays that should be equal."""
        return theirs, ours


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def odd_extents(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Each extent but 1 is lowered to the odd number below it."""
    return tuple(max(extent - 1 - extent % 2, 1) for extent in shape)
