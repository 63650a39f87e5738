"""The seeded data on which each operator's error is measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from safe_plugins.reference._float64 import Doubles

ORDINARY = "ordinary"

_Arguments: TypeAlias = Mapping[str, Any]

_SUBNORMAL = {"float32": 1e-41, "float16": 1e-6, "bfloat16": 1e-39}
_MAP = (2, 9, 50, 68)


@dataclass(frozen=True)
class Case:
    operator: str  # the name of an array function
    data: str  # what is particular about it
    arrays: tuple[NDArray[Any], ...]
    settings: _Arguments

    @property
    def dtype(self) -> str:
        return str(self.arrays[0].dtype)

    @property
    def variant(self) -> str:
        """The operator, with its mode if it has any."""
        return f"{self.operator} {self.settings.get('mode', '')}".strip()


def accuracy_cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for dtype in "float32", "float16", "int8":
        yield from _pooling(rng, dtype)
    for dtype in "float32", "float16":
        yield from _align(rng, dtype)
        yield from _backward(rng, dtype)
        yield from _float_norm(rng, dtype)
    yield from _int8_norm(rng)
    yield from _float_norm(rng, "bfloat16")
    for dtype in "float32", "float16", "bfloat16":
        yield from _rms_norm(rng, dtype)
    for dtype in "float32", "float16", "bfloat16":
        yield from _attention(rng, dtype)


def _values(rng: Generator, shape: tuple[int, ...], dtype: str) -> dict[str, Doubles]:
    noise, signs = rng.standard_normal(shape), (-1.0) ** np.indices(shape).sum(axis=0)
    return {
        ORDINARY: noise,
        "same sign": rng.uniform(1, 1.1, shape),
        "constant": np.full(shape, 0.1),
        "cancellation": 100 * signs + noise,
        "mixed sizes": noise * 10 ** rng.uniform(-5, 2, shape),
        "subnormals": noise * _SUBNORMAL[dtype],
    }


def _boxes(corners: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    rois = np.asarray(corners, np.float32)
    return rois, np.arange(len(rois), dtype=np.int32) % _MAP[0]


def _random_boxes(rng: Generator, count: int) -> Doubles:
    size = np.array(_MAP[:1:-1])
    near = rng.uniform(-0.05, 0.9, (count, 2)) * size
    return np.hstack([near, near + rng.uniform(0.02, 0.6, (count, 2)) * size])


def _hard_boxes(rng: Generator) -> dict[str, tuple[Doubles, tuple[int, int], int]]:
    """The corners, bins and sampling ratio of boxes that are hard in some way."""
    whole = np.array([0, 0, *_MAP[:1:-1]]) + rng.uniform(-0.4, 0.4, (4, 4))
    # Each sample is within 1e-4 of a pixel, so that one weight is tiny.
    on_pixels = np.array([0, 0, 7, 7]) + rng.uniform(-1e-4, 1e-4, (8, 4))
    return {
        "adaptive sampling": (_random_boxes(rng, 12), (7, 7), 0),
        "the map in one bin": (whole, (1, 1), 0),
        "many samples": (_random_boxes(rng, 2), (1, 2), 100),
        "tiny weights": (on_pixels, (7, 7), 1),
        "far corners": (whole * 30 - 900, (2, 2), 0),
        "inverted boxes": (_random_boxes(rng, 8)[:, [2, 3, 0, 1]], (3, 5), 3),
    }


def _pooling(rng: Generator, dtype: str) -> Iterator[Case]:
    whole = {ORDINARY: rng.integers(-128, 128, _MAP)}
    window = {"kernel": (3, 3), "stride": (2, 2), "padding": (1, 1, 1, 1)}
    boxes, bins = _boxes(_random_boxes(rng, 12)), {"output_size": (7, 7), "spatial_scale": 1}
    for data, values in (whole if dtype == "int8" else _values(rng, _MAP, dtype)).items():
        yield Case("max_pool", data, (values.astype(dtype),), window)
        yield Case("roi_pool", data, (values.astype(dtype), *boxes), bins)


def _align(rng: Generator, dtype: str) -> Iterator[Case]:
    maps = _values(rng, _MAP, dtype)
    usual = _random_boxes(rng, 24), (7, 7), 2
    kinds = {data: (values, usual) for data, values in maps.items()}
    kinds["the largest value"] = np.full(_MAP, np.finfo(dtype).max), usual
    for shape, geometry in _hard_boxes(rng).items():
        # CUDA has another kernel for few channels.
        kinds |= {
            f"{shape}, {data}": (maps[data][:, :3], geometry)
            for data in ("constant", "mixed sizes")
        }
    for mode in "avg", "max", "max_sample":
        for data, (values, (corners, bins, ratio)) in kinds.items():
            arrays = values.astype(dtype), *_boxes(corners / 0.3)
            settings = {"output_size": bins, "spatial_scale": 0.3, "sampling_ratio": ratio}
            yield Case("roi_align", data, arrays, settings | {"aligned": True, "mode": mode})


def _backward(rng: Generator, dtype: str) -> Iterator[Case]:
    def case(data: str, grad: Doubles, corners: Doubles, ratio: int, end_mode: int = 2) -> Case:
        shape = _MAP[0], grad.shape[1], *_MAP[2:]
        settings = {"spatial_scale": 0.3, "sampling_ratio": ratio, "roi_end_mode": end_mode}
        arrays = grad.astype(dtype), *_boxes(corners / 0.3)
        return Case("roi_align_grad", data, arrays, settings | {"input_shape": shape})

    scattered = _random_boxes(rng, 24)
    for data, grad in _values(rng, (24, _MAP[1], 7, 7), dtype).items():
        yield case(data, grad, scattered, 2)
    for end_mode in 0, 1:
        yield case(f"end mode {end_mode}", rng.random((24, 2, 7, 7)), scattered, 2, end_mode)
    for shape, (corners, bins, ratio) in _hard_boxes(rng).items():
        yield case(shape, rng.uniform(1, 2, (len(corners), 2, *bins)), corners, ratio)
    clustered = np.array([20, 20, 23, 23]) + rng.uniform(-1, 1, (400, 4))
    grads = _values(rng, (len(clustered), 2, 7, 7), dtype)
    for data in "same sign", "cancellation", "subnormals":
        yield case(f"clustered boxes, {data}", grads[data], clustered, 2)


def _attention(rng: Generator, dtype: str) -> Iterator[Case]:
    def case(
        data: str, value: Doubles, levels: ArrayLike, places: Doubles, weights: Doubles
    ) -> Case:
        shapes = np.asarray(levels, np.int32)
        table = shapes, (shapes.prod(1).cumsum() - shapes.prod(1)).astype(np.int32)
        arrays = value.astype(dtype), *table, places.astype(np.float32), weights.astype(np.float32)
        return Case("deformable_attention", data, arrays, {})

    levels, samples = [(25, 42), (13, 21)], (1, 40, 2, 2, 48)
    places, weights = rng.uniform(-0.1, 1.1, (*samples, 2)), rng.random(samples) / 48
    maps = _values(rng, (1, 1323, 2, 9), dtype)
    for data, value in maps.items():
        yield case(f"96 samples, {data}", value, levels, places, weights)
        yield case(data, value, levels, places[..., :4, :], 12 * weights[..., :4])
    yield case("subnormal weights", maps["cancellation"], levels, places, weights * 1e-39)
    # Each sample is within 1e-5 of a pixel, so that three shares are tiny.
    near = (np.round(places * 13) + 0.5 + 1e-5 * places) / np.array(levels)[:, None, ::-1]
    yield case("tiny shares", maps["mixed sizes"], levels, near, weights)
    long = rng.standard_normal((1, 200_002, 2, 1))
    yield case(
        "levels of 100001", long, [(1, 100_001), (100_001, 1)], places[..., :1, :], weights[..., :1]
    )


def _norm(rng: Generator, data: str, x: NDArray[Any], skip: ArrayLike, **settings: Any) -> Case:
    length = x.shape[-1]
    gamma, beta = rng.uniform(-0.5, 0.5, (2, length)) + np.array([[1], [0]])
    if data != ORDINARY:
        beta *= 0  # whose rounding would hide the errors of small results
    weights = gamma.astype(np.float32), beta.astype(np.float32)
    arrays = x, np.full(x.shape, skip, x.dtype), *weights
    return Case("skip_layer_norm", data, arrays, {"epsilon": 1e-12} | settings)


def _float_norm(rng: Generator, dtype: str) -> Iterator[Case]:
    def case(data: str, x: Doubles, skip: ArrayLike, **settings: Any) -> Case:
        return _norm(rng, data, x.astype(dtype), skip, **settings)

    x, skip = rng.standard_normal((2, 48, 768))
    bias = rng.uniform(-0.5, 0.5, 768).astype(np.float32)
    yield case(ORDINARY, x, skip, bias=bias)
    yield case("same sign", rng.random(x.shape), rng.random(x.shape))
    yield case("a mean of 100", x, 100)
    yield case("cancellation", 1000 * skip + x, -1000 * skip)
    large = np.append(0, 1000 * skip[0, 1:]).astype(np.float32)
    yield case("a bias that cancels", x, -large, bias=large)
    edge = (np.sign(skip[0]) * 15.5).astype(np.float32)
    yield case("a bias that cancels, between the paths", x - edge, skip / 8, bias=edge)
    yield case("a large bias", x, skip, bias=bias - 30_000)
    yield case("subnormals", x * _SUBNORMAL[dtype], skip * _SUBNORMAL[dtype])
    yield case("epsilon above the variance", x / 1000, 0.01, epsilon=1e-3)
    if dtype == "float32":
        sizes = 2.0 ** np.linspace(-148, 125, len(x))[:, None]
        yield case("every size", x * sizes, skip * sizes, epsilon=0.0)
        yield case("squares near underflow", x * 2.0**-50, 0, epsilon=0.0)
        yield case("squares near overflow", x * 2.0**59, 0)
        yield case("means of every size", x, sizes)
    for rows, length in (200, 2), (200, 7), (48, 768), (3, 100_003):
        x = rng.standard_normal((rows, length))
        threshold = 4 * x.std(axis=1) * np.linspace(0.99, 1.01, rows) - x.mean(axis=1)
        yield case(f"rows of {length}", x, 0)
        yield case(f"rows of {length}, between the paths", x, threshold[:, None])
        yield case(f"rows of {length}, a large mean", x, 30_000)
        x[:, 0] = 3000
        yield case(f"rows of {length}, a large mean and an outlier first", x, 30_000)


def _rms_norm(rng: Generator, dtype: str) -> Iterator[Case]:
    """The layer norm's data, less the rows that are hard only for their mean."""
    for case in _float_norm(rng, dtype):
        if not case.data.startswith("rows of") or "," not in case.data:
            yield Case("skip_rms_norm", case.data, case.arrays[:3], case.settings)


def _int8_norm(rng: Generator) -> Iterator[Case]:
    def case(data: str, x: NDArray[Any], skip: ArrayLike, **settings: Any) -> Case:
        return _norm(rng, data, x.astype(np.int8), skip, scales=(0.1, 0.1, 0.02), **settings)

    x, skip = rng.integers(-126, 127, (2, 48, 768))
    bias = rng.uniform(-0.5, 0.5, 768).astype(np.float32)
    yield case(ORDINARY, x, skip, bias=bias)
    yield case("same sign", np.abs(x), np.abs(skip))
    yield case("cancellation", x, np.sign(skip) - x)
    yield case("between the paths", x // 8, np.linspace(30, 44, 48)[:, None])
    yield case("a large mean", x, skip, bias=bias + 30_000)
    yield case("saturation", np.where(x > 120, x, 0), 0)
    yield case("rows of 100003", rng.integers(-128, 128, (3, 100_003)), 5)
