"""A case is a call with its data, its right answer and how far a kernel may stray from it.

Each builder takes the arguments of the array function of the same name.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from checkers import DType, Format, Tensor
from evidence import bounds
from safe_plugins import Fault, reference
from safe_plugins.reference._skip_layer_norm import summed_rows
from tests.kernels import allowances


class Output(NamedTuple):
    tensor: Tensor
    expected: np.ndarray  # float64, in logical shape
    error_bound: Callable | None  # each element's, on a device; None is exact


@dataclass(frozen=True)
class GeneralCase:
    """Any number of inputs and outputs, each with its own type and format."""

    plugin: str
    version: str
    inputs: tuple  # of Tensor
    arrays: tuple = field(repr=False)  # the inputs' values, in logical shape
    attributes: dict  # with arrays for weights, in the spec's order
    outputs: tuple = field(repr=False)  # of Output
    faults: Fault | None = Fault(0)  # noqa: RUF009  None allows any
    misalignment: int = 0  # of every tensor, in elements


@dataclass(frozen=True)
class Case:
    """The same members, for one output that has the first input's type and format."""

    plugin: str
    version: str
    features: tuple  # the inputs that take `format`, in logical shape
    boxes: tuple  # the inputs that are always linear
    attributes: dict  # with arrays for weights
    expected: np.ndarray = field(repr=False)  # float64
    error_bound: Callable | None = field(repr=False)  # each element's, on a device; None is exact
    faults: Fault = Fault(0)  # noqa: RUF009
    format: Format = Format.LINEAR
    misalignment: int = 0  # of every tensor, in elements

    @property
    def inputs(self):
        return (
            *(Tensor(array.dtype.name, array.shape, self.format) for array in self.features),
            *(Tensor(array.dtype.name, array.shape) for array in self.boxes),
        )

    @property
    def arrays(self):
        return self.features + self.boxes

    @property
    def outputs(self):
        tensor = Tensor(self.features[0].dtype.name, self.expected.shape, self.format)
        return (Output(tensor, self.expected, self.error_bound),)

    def stored_as(self, format, misalignment=0):
        return replace(self, format=Format(format), misalignment=misalignment)


def max_pool(x, *, kernel, stride, padding=(0, 0, 0, 0), dilation=(1, 1), ceil_mode=False):
    attributes = {
        "kernel_shape": kernel,
        "strides": stride,
        "pads": padding,
        "dilations": dilation,
        "ceil_mode": int(ceil_mode),
    }
    expected = reference.max_pool(
        x, kernel=kernel, stride=stride, padding=padding, dilation=dilation, ceil_mode=ceil_mode
    )
    return Case("MaxPoolPlugin", "1", (x,), (), attributes, expected, None)


def roi_pool(x, rois, batch_indices, **arguments):
    attributes = {"size": arguments["output_size"], "scale": float(arguments["spatial_scale"])}
    expected = reference.roi_pool(x, rois, batch_indices, **arguments)
    faults = _faults(rois, batch_indices, len(x), expected)
    boxes = _boxes(rois, batch_indices)
    return Case("ROI_Pool", "1", (x,), boxes, attributes, expected, None, faults)


def roi_align(x, rois, batch_indices, *, mode="avg", **arguments):
    attributes = {
        "output_height": arguments["output_size"][0],
        "output_width": arguments["output_size"][1],
        "spatial_scale": float(arguments["spatial_scale"]),
        "sampling_ratio": arguments["sampling_ratio"],
        "coordinate_transformation_mode": int(arguments["aligned"]),
        "mode": {"max": 0, "avg": 1, "max_sample": 2}[mode],
    }
    expected = reference.roi_align(x, rois, batch_indices, mode=mode, **arguments)
    bound = allowances.of_sums(
        bounds.roi_align, x, rois, batch_indices, expected=expected, mode=mode, **arguments
    )
    faults = _faults(rois, batch_indices, len(x), expected)
    boxes = _boxes(rois, batch_indices)
    return Case("ROIAlign_TRT", "2", (x,), boxes, attributes, expected, bound, faults)


def roi_align_grad(grad, rois, batch_indices, **arguments):
    attributes = {
        "xdiff_shape": arguments["input_shape"],
        "pooled_height": grad.shape[2],
        "pooled_width": grad.shape[3],
        "spatial_scale": float(arguments["spatial_scale"]),
        "sample_num": arguments["sampling_ratio"],
        "roi_end_mode": arguments["roi_end_mode"],
    }
    expected = reference.roi_align_grad(grad, rois, batch_indices, **arguments)
    bound = allowances.of_sums(
        bounds.roi_align_grad, grad, rois, batch_indices, expected=expected, **arguments
    )
    faults = _faults(rois, batch_indices, len(expected), expected)
    boxes = _boxes(rois, batch_indices)
    return Case("ROIAlignGrad", "1", (grad,), boxes, attributes, expected, bound, faults)


def skip_layer_norm(
    x, skip, gamma, beta, *, bias=None, epsilon, scales=None, version="6", return_sum=False
):
    attributes = {
        "type_id": DType(x.dtype.name).code,
        "gamma": gamma,
        "beta": beta,
        "epsilon": epsilon,
    }
    if bias is not None:
        attributes["bias"] = bias
    if scales is not None:
        attributes |= dict(zip(("input_scale", "skip_scale", "output_scale"), scales, strict=True))
    if version == "5":
        attributes["ld"] = gamma.size

    # An int8 result is left unrounded, which holds a kernel to half a step rather than a whole one.
    arguments = {"bias": bias, "epsilon": epsilon, "scales": scales}
    expected = bounds.unrounded_norm(x, skip, gamma, beta, **arguments)
    bound = allowances.of_norm(x, skip, gamma, beta, expected=expected, **arguments)
    if return_sum:
        attributes = {name: of for name, of in attributes.items() if name not in ("type_id", "ld")}
        return _norm("SkipLayerNormWithSum", "1", x, skip, attributes, expected, bound)
    return _norm("CustomSkipLayerNormPluginDynamic", version, x, skip, attributes, expected, bound)


def skip_rms_norm(x, skip, gamma, *, bias=None, epsilon, return_sum=False):
    attributes = {"gamma": gamma, "epsilon": epsilon} | ({} if bias is None else {"bias": bias})
    expected = reference.skip_rms_norm(x, skip, gamma, bias=bias, epsilon=epsilon)
    bound = allowances.of_rms_norm(x, skip, gamma, expected=expected, bias=bias, epsilon=epsilon)
    name = "SkipRMSNormWithSum" if return_sum else "SkipRMSNorm"
    return _norm(name, "1", x, skip, attributes, expected, bound)


@np.errstate(all="ignore")
def _norm(name, version, x, skip, attributes, expected, bound):
    results, bias = [(expected, bound)], attributes.get("bias")
    if name.endswith("WithSum"):
        total = summed_rows(x, skip, bias, attributes["gamma"].size).reshape(x.shape)
        error = bounds.once_stored(bounds.norm_sum(x, skip, bias), total, x.dtype.name)
        results.append((total, lambda device: error))

    faults, tensor, outputs = Fault(0), Tensor(x.dtype.name, x.shape), []
    arrays = x, skip, *(one for one in attributes.values() if isinstance(one, np.ndarray))
    if x.size and not all(np.isfinite(array).all() for array in arrays):
        faults |= Fault.VALUE_NOT_FINITE
    for exact, allowed in results:
        stored = exact if x.dtype == "int8" else exact.astype(x.dtype).astype(float)
        overflows = np.isinf(stored) & np.isfinite(exact)
        faults |= Fault.OVERFLOW if overflows.any() else Fault(0)
        outputs.append(Output(tensor, np.where(overflows, stored, exact), allowed))
    if len(outputs) == 1:
        return Case(name, version, (x, skip), (), attributes, *outputs[0][1:], faults)
    return GeneralCase(name, version, (tensor,) * 2, (x, skip), attributes, tuple(outputs), faults)


def ill_conditioned_rows(rng, hidden, dtype):
    """An input and a skip that lose digits if they are added, or shifted, naively."""
    x, skip = rng.standard_normal((2, 8, hidden))
    x[1] += 30_000
    skip[2] -= 30_000
    x[3, 0], skip[3, 0] = 50_000, -50_000
    x[4] *= 1000
    skip[4] -= x[4]
    x[5, 0] = 3000
    x[6], skip[6] = 0.1, 12_345.6
    x[7, 0], skip[7] = 3000, 30_000
    return x.astype(dtype), skip.astype(dtype)


def _boxes(rois, batch_indices):
    return (rois,) if batch_indices is None else (rois, batch_indices)


def _faults(rois, batch_indices, images, output):
    indices = rois[:, 0] if batch_indices is None else batch_indices
    faults = Fault(0)
    if output.size and not np.isfinite(rois[:, -4:]).all():
        faults |= Fault.BOX_NOT_FINITE
    if output.size and not np.isin(indices, np.arange(images)).all():
        faults |= Fault.BATCH_INDEX
    return faults
