"""The CPU kernels as a runner in a Polygraphy comparison. This module needs Polygraphy."""

from __future__ import annotations

import time
from collections.abc import Mapping
from os import PathLike

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from polygraphy.backend.base import BaseRunner
from polygraphy.backend.onnx.util import get_input_metadata

from safe_plugins.evaluator import load_model

__all__ = ["CpuRunner"]


class CpuRunner(BaseRunner):
    """Runs a model that holds plugin nodes, as `safe_plugins.evaluator.load_model` does."""

    def __init__(
        self, model: str | PathLike[str] | onnx.ModelProto, name: str | None = None
    ) -> None:
        super().__init__(name=name, prefix="safe-plugins-cpu")
        self._evaluator = load_model(model)

    def get_input_metadata_impl(self) -> object:
        return get_input_metadata(self._evaluator.onnx_graph_)

    def infer_impl(self, feed_dict: Mapping[str, ArrayLike]) -> dict[str, NDArray[np.generic]]:
        start = time.perf_counter()
        inputs = {name: np.asarray(values) for name, values in feed_dict.items()}
        outputs = self._evaluator.run(None, inputs)
        self.inference_time = time.perf_counter() - start
        return dict(zip(self._evaluator.output_names, map(np.asarray, outputs), strict=True))
