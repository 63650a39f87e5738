"""Hypothesis strategies for valid cases. They know nothing of how a case is run.

Hypothesis chooses the structure, and NumPy fills the tensors from a drawn seed.
"""

from dataclasses import replace

import ml_dtypes  # noqa: F401  (NumPy then knows "bfloat16")
import numpy as np
from hypothesis import strategies as st

from tests.kernels import cases

FEATURE_STORAGE = [
    *(("float32", format) for format in ("linear", "HWC", "CHW32", "NC1HWC0")),
    *(("float16", format) for format in ("linear", "HWC", "HWC8", "HWC16", "CHW32", "NC1HWC0")),
    *(("int8", format) for format in ("linear", "HWC16", "CHW32", "NC1HWC0")),
]
MAX_POOL_STORAGE = [*FEATURE_STORAGE, ("bfloat16", "linear"), ("bfloat16", "HWC8")]
FLOAT_FEATURE_STORAGE = [storage for storage in FEATURE_STORAGE if storage[0] != "int8"]
NORM_STORAGE = [
    ("float32", "linear"),
    ("float16", "linear"),
    ("bfloat16", "linear"),
    *(("int8", format) for format in ("linear", "CHW4", "CHW32")),
]

SPECIAL_VALUES = (np.nan, np.inf, -np.inf, 0.0, -0.0)

# A drawn seed makes the choices too: Hypothesis favours small values, and a few examples must
# reach vector bodies, their tails and partly filled blocks.
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)

_CHANNELS = (1, 2, 3, 5, 8, 13, 16, 17, 24, 31, 32, 33, 40, 64, 67, 96)
_HIDDEN_SIZES = (1, 2, 3, 7, 8, 31, 32, 33, 64, 100, 257, 384, 768, 1024, 1030, 2048, 4100, 20001)
_COMMON_WINDOWS = [(2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), (5, 1, 2), (2, 1, 0), (1, 2, 0)]


def _pick(rng, *options):
    return options[rng.integers(len(options))]


def _count(rng, *options):
    """Now and then zero."""
    return 0 if rng.random() < 0.03 else _pick(rng, *options)


def _between(rng, lowest, highest):
    return int(rng.integers(lowest, highest, endpoint=True))


def _stored(case, format, rng):
    return case.stored_as(format, _pick(rng, 0, 0, 1, 3))


def values(rng, shape, dtype, *, special=False):
    if dtype == "int8":
        return rng.integers(-128, _pick(rng, 128, -1), shape).astype(dtype)
    data = rng.standard_normal(shape) + _pick(rng, 0, 0, -4)  # so that zero padding would win
    if special:
        pool, share = _pick(rng, (SPECIAL_VALUES, 0.02), ((0.0, -0.0), 0.7), ((-np.inf,), 0.8))
        data = np.where(rng.random(shape) < share, rng.choice(pool, shape), data)
    return data.astype(dtype)


def _window(rng):
    """Kernel, stride, pad before, pad after and dilation along one axis."""
    kernel, dilation = _between(rng, 1, _pick(rng, 4, 9)), _pick(rng, 1, 1, 2, 3)
    reach = dilation * (kernel - 1)
    pads = _between(rng, 0, reach), _between(rng, 0, reach)
    return kernel, _between(rng, 1, 4), *pads, dilation


@st.composite
def max_pool_cases(draw, dtype, format):
    rng = draw(generators)
    if draw(st.booleans()):
        kernel, stride, pad = _pick(rng, *_COMMON_WINDOWS)
        axes = [(kernel, stride, pad, pad, 1)] * 2
    else:
        axes = [_window(rng), _window(rng)]
    kernel, stride, before, after, dilation = zip(*axes, strict=True)
    # A map at least as large as the dilation leaves no window empty.
    least = [max(d * (k - 1) + 1 - b - a, d) for k, _, b, a, d in axes]
    height = least[0] + _between(rng, 0, _pick(rng, 2, 20))
    width = least[1] + _between(rng, 0, _pick(rng, 2, 24, 150))
    if rng.random() < 0.3:
        width += -width % 16  # whole vectors, which fast paths ask for
    shape = _count(rng, 1, 2, 3), _count(rng, *_CHANNELS), height, width
    case = cases.max_pool(
        values(rng, shape, dtype, special=draw(st.booleans())),
        kernel=kernel,
        stride=stride,
        padding=before + after,
        dilation=dilation,
        ceil_mode=draw(st.booleans()),
    )
    return _stored(case, format, rng)


def _box(rng, size, *, wild, vast):
    """Corners in cells of the map, whose (width, height) is `size`."""
    near = rng.uniform(-0.1, 0.9, 2) * size
    kinds = ["plain"] * 4 + ["whole", "small", "cover"]
    kinds += ["point", "inverted", "outside", "huge", "not finite"] * wild + ["vast"] * vast
    match _pick(rng, *kinds):
        case "plain":
            return [*near, *(near + rng.uniform(0, 0.7, 2) * size)]
        case "whole":  # samples land on pixels and on the map's edges
            return [*np.floor(near) - 1, *np.ceil(near + rng.uniform(0, 1, 2) * size)]
        case "small":
            return [*near, *(near + rng.uniform(0, 1.5, 2))]
        case "cover":
            return [0, 0, *size]
        case "point":
            return [*near, *near]
        case "inverted":
            return [*near, *(near + rng.uniform(-0.7, 0.3, 2) * size)]
        case "outside":
            return [*near + size * _pick(rng, -3, 2), *near + size * _pick(rng, -2, 3)]
        case "huge":
            return [*-(10 ** rng.uniform(0, 6, 2)), *10 ** rng.uniform(1, 6, 2)]
        case "vast":  # with one corner near, since no float can place samples from far away
            return [*near, *10 ** rng.uniform(8, 36, 2)]
    corners = [*near, *near + 2]
    corners[rng.integers(4)] = _pick(rng, np.nan, np.inf, -np.inf)
    return corners


@st.composite
def _regions(draw, rng, dtype):
    """A map's shape, its boxes, their scale, and whether the data may hold special values."""
    wild, special = draw(st.booleans()), draw(st.booleans())
    height, width = (_between(rng, 1, _pick(rng, 4, 20, 45)) for _ in "hw")
    shape = _count(rng, 1, 2, 3), _count(rng, *_CHANNELS), height, width
    count = _count(rng, 1, 2, 5, 9, 20, 70 if shape[1] < 20 else 12)
    scale = _pick(rng, 1.0, 0.5, 0.0625, 0.3)
    size = np.array([width, height])
    corners = [_box(rng, size, wild=wild, vast=wild and not special) for _ in range(count)]
    corners = np.reshape(corners, (count, 4)) / scale
    indices = rng.integers(0, max(shape[0], 1), count)

    form = draw(st.sampled_from(["int32", "int64", "first column"]))
    if wild and count:
        strays = {"int32": [-(2**31)], "int64": [2**32], "first column": [0.5, np.nan, np.inf]}
        stray = _pick(rng, 0, 0, -1, shape[0], *strays[form])
        indices = np.where(np.arange(count) == rng.integers(count), stray, indices)
    corner_type = _pick(rng, "float32", dtype) if dtype == "float16" else "float32"
    with np.errstate(over="ignore"):
        if form == "first column":
            boxes = np.column_stack([indices, corners]).astype(corner_type), None
        else:
            boxes = corners.astype(corner_type), indices.astype(form)
    return shape, boxes, scale, special


def _bins(rng):
    uneven = _between(rng, 1, 9), _between(rng, 1, 9)
    return _pick(rng, (7, 7), (1, 1), (14, 14), (2, 37), uneven, uneven, uneven)


@st.composite
def roi_pool_cases(draw, dtype, format):
    rng = draw(generators)
    shape, boxes, scale, special = draw(_regions(rng, dtype))
    x = values(rng, shape, dtype, special=special)
    case = cases.roi_pool(x, *boxes, output_size=_bins(rng), spatial_scale=scale)
    return _stored(case, format, rng)


@st.composite
def roi_align_cases(draw, dtype, format, mode):
    rng = draw(generators)
    shape, boxes, scale, special = draw(_regions(rng, dtype))
    case = cases.roi_align(
        values(rng, shape, dtype, special=special),
        *boxes,
        output_size=_bins(rng),
        spatial_scale=scale,
        sampling_ratio=_pick(rng, 0, 0, 1, 2, 2, 3),
        aligned=draw(st.booleans()),
        mode=mode,
    )
    return _stored(case, format, rng)


@st.composite
def roi_align_grad_cases(draw, dtype, format):
    rng = draw(generators)
    shape, boxes, scale, special = draw(_regions(rng, dtype))
    rows, columns = _bins(rng)
    grad_shape = len(boxes[0]), shape[1], _count(rng, rows), columns
    case = cases.roi_align_grad(
        values(rng, grad_shape, dtype, special=special),
        *boxes,
        input_shape=shape,
        spatial_scale=scale,
        sampling_ratio=_pick(rng, 0, 0, 1, 2, 2, 3),
        roi_end_mode=_pick(rng, 0, 1, 2, 3),
    )
    return _stored(case, format, rng)


@st.composite
def skip_layer_norm_cases(draw, dtype, format):
    rng, version = draw(generators), draw(st.sampled_from(["6", "5"]))
    hidden = _pick(rng, *_HIDDEN_SIZES)
    rows = _count(rng, 1, 2, 5, 9, 37 if hidden < 2000 else 3), _pick(rng, 1, 2)
    shapes = [(*rows, hidden, 1, 1)]
    if version == "6":
        shapes += [(rows[0], hidden, 1, 1)]
        shapes += [(*rows, hidden), (rows[0], hidden), (hidden,)] * (format == "linear")
    shape = _pick(rng, *shapes)

    x, skip = values(rng, shape, dtype), values(rng, shape, dtype)
    if draw(st.booleans()) and x.size:
        first_row = x.reshape(-1, hidden)[0]
        kinds = ["constant"] + ["large mean", "not finite"] * (dtype != "int8")
        match _pick(rng, *kinds):
            case "constant":
                first_row[:], skip.reshape(-1, hidden)[0] = first_row[0], 3
            case "large mean":
                x += 1000
            case "not finite":
                first_row[rng.integers(hidden)] = _pick(rng, np.nan, np.inf)
    weight_type = _pick(rng, "float32", "float16", "bfloat16")
    gamma, beta, bias = (rng.standard_normal(hidden).astype(weight_type) for _ in range(3))
    scales = (_pick(rng, 0.02, 0.25), 0.03, _pick(rng, 0.01, 0.05)) if dtype == "int8" else None
    settings = {
        "bias": bias if draw(st.booleans()) else None,
        "epsilon": _pick(rng, 1e-12, 1e-5, 0.1, 0.0),
        "return_sum": dtype != "int8" and rng.random() < 0.4,
    }
    if dtype != "int8" and rng.random() < 0.4:
        case = cases.skip_rms_norm(x, skip, gamma, **settings)
    else:
        case = cases.skip_layer_norm(
            x, skip, gamma, beta, **settings, scales=scales, version=version
        )
    if settings["return_sum"]:
        return replace(case, misalignment=_pick(rng, 0, 0, 1, 3))
    return _stored(case, format, rng)


def _variants():
    for dtype, format in MAX_POOL_STORAGE:
        yield f"max_pool-{dtype}-{format}", max_pool_cases(dtype, format)
    for dtype, format in FEATURE_STORAGE:
        yield f"roi_pool-{dtype}-{format}", roi_pool_cases(dtype, format)
    for dtype, format in FLOAT_FEATURE_STORAGE:
        yield f"roi_align_grad-{dtype}-{format}", roi_align_grad_cases(dtype, format)
        for mode in ("avg", "max", "max_sample"):
            yield f"roi_align-{mode}-{dtype}-{format}", roi_align_cases(dtype, format, mode)
    for dtype, format in NORM_STORAGE:
        yield f"skip_layer_norm-{dtype}-{format}", skip_layer_norm_cases(dtype, format)


VARIANTS = dict(sorted(_variants()))
"""A strategy for each operator in each type, format and mode, by name."""
