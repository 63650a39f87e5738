"""The operators in float64 NumPy, written from their formulas.

Each function takes its array function's arguments, and assumes that the checker accepts them.
Float attributes are first rounded to float32, as a plugin's fields are.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from safe_plugins._registry import OPERATORS, PLUGINS
from safe_plugins.errors import refusal
from safe_plugins.reference._deformable_attention import (
    deformable_attention as deformable_attention,
)
from safe_plugins.reference._float64 import Doubles
from safe_plugins.reference._max_pool import max_pool as max_pool
from safe_plugins.reference._nms import nms as nms
from safe_plugins.reference._roi_align import roi_align as roi_align
from safe_plugins.reference._roi_align import roi_align_grad as roi_align_grad
from safe_plugins.reference._roi_pool import roi_pool as roi_pool
from safe_plugins.reference._skip_layer_norm import skip_layer_norm as skip_layer_norm
from safe_plugins.reference._skip_layer_norm import skip_rms_norm as skip_rms_norm

__all__ = ["evaluate"]
__all__ += OPERATORS


def evaluate(
    plugin: str, inputs: Sequence[ArrayLike], attributes: Mapping[str, object]
) -> tuple[Doubles, ...]:
    """A plugin's outputs, for inputs of logical shape.

    `attributes` are those of a checked call, with defaults filled in and arrays for weights.
    """
    if plugin not in PLUGINS:
        raise refusal(f"{plugin!r} has no reference; these have: {', '.join(PLUGINS)}")
    op = PLUGINS[plugin]
    outputs = globals()[op.function.__name__](**op.arguments(inputs, attributes))
    return outputs if isinstance(outputs, tuple) else (outputs,)
