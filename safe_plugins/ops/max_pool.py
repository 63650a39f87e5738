"""Max pooling over two axes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from checkers import Code, Finding
from checkers.expressions import Dim, any_of, negation
from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.onnx_forms import OnnxContext, OnnxNode
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, JoinAxis, TorchOp
from safe_plugins._registry.windows import AUTO_PADS, Window
from safe_plugins._runtime.arguments import Pair, flag, pair, sides
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.ops import Features

if TYPE_CHECKING:
    import torch


def max_pool(
    x: Features,
    *,
    kernel: Pair,
    stride: Pair,
    padding: Pair = (0, 0, 0, 0),
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
    out: Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features:
    """Pools `x` [N, C, H, W], of float32, float16, bfloat16 or int8.

    Padding never wins, and NaN always does. Pairs are (height, width), and `padding` may also be
    (top, left, bottom, right).
    """
    settings = (
        pair("kernel", kernel),
        pair("stride", stride),
        sides("padding", padding),
        pair("dilation", dilation),
        flag("ceil_mode", ceil_mode),
    )
    return run(OP, (x, out), settings, threads, backend, stream)


def torch_max_pool(
    x: torch.Tensor,
    *,
    kernel: Pair,
    stride: Pair,
    padding: Pair = (0, 0, 0, 0),
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
) -> torch.Tensor:
    """See `safe_plugins.max_pool`."""
    return TORCH_OPS["max_pool"](
        x,
        pair("kernel", kernel),
        pair("stride", stride),
        sides("padding", padding),
        pair("dilation", dilation),
        flag("ceil_mode", ceil_mode),
    )


def _from_onnx(node: OnnxNode, context: OnnxContext) -> dict[str, Any]:
    auto_pad, ceil_mode = node.choice("auto_pad", *AUTO_PADS), node.integer("ceil_mode", 0)
    windows = context.windows()
    context.decline_if_quantised()
    extents = context.input_shape(0)[2:]
    if len(extents) != len(windows):
        context.refuse(f"slides a {len(windows)}-D window over {len(extents)} axes")
    if len(windows) != 2:
        context.decline(f"it pools over {len(windows)} axes, and the plugin over 2")
    if context.is_output_used(1):
        context.decline("its Indices output is used, which the plugin lacks")
    if auto_pad == "VALID" and ceil_mode and any(window.stride > 1 for window in windows):
        context.refuse(_AMBIGUOUS_PADS)
    if auto_pad.startswith("SAME"):
        windows = [_same(*axis, auto_pad, context) for axis in zip(windows, extents, strict=True)]
        ceil_mode = 0  # these pads leave no partial window
    overhangs = any_of(map(Window.overhangs, windows, extents)) if ceil_mode else 0
    context.warn(_last_window(node), unless=negation(overhangs))
    return {
        "kernel": tuple(window.kernel for window in windows),
        "stride": tuple(window.stride for window in windows),
        "padding": (*(window.before for window in windows), *(window.after for window in windows)),
        "dilation": tuple(window.dilation for window in windows),
        "ceil_mode": ceil_mode,
    }


def _same(window: Window, extent: Dim, auto_pad: str, context: OnnxContext) -> Window:
    """The window with the pads that SAME_UPPER or SAME_LOWER stands for."""
    is_unpadded = window.reach == 1 and window.stride <= 2
    total = 0 if is_unpadded else window.reach - 1 - (extent - 1) % window.stride
    if not isinstance(total, int):
        context.decline(f"its {auto_pad} pads vary with the input's size; give explicit pads")
    # ONNX Runtime pads as if there were no dilation, and crops the input where pads are negative.
    if total < -1 or (window.dilation > 1 and window.reach != 1):
        context.decline(f"runtimes disagree on its {auto_pad} pads; give explicit pads")
    smaller, larger = max(total, 0) // 2, (max(total, 0) + 1) // 2
    before, after = (smaller, larger) if auto_pad == "SAME_UPPER" else (larger, smaller)
    return replace(window, before=before, after=after)


_AMBIGUOUS_PADS = Finding(
    Code.AMBIGUOUS_PADS,
    "Runtimes disagree on the output size of auto_pad VALID in ceil mode.",
    "auto_pad != 'VALID' or ceil_mode == 0",
    {"auto_pad": "'VALID'", "ceil_mode": "1"},
    "Remove auto_pad, and give explicit pads.",
)


def _last_window(node: OnnxNode) -> Finding:
    others = "TensorRT's own pooling keeps"
    if node.opset < 22:
        others = f"TensorRT's own pooling and ONNX's shape inference at opset {node.opset} keep"
    return Finding(
        Code.LAST_WINDOW,
        f"The plugin drops a last window that starts beyond the input; {others} it.",
        "the last window of ceil mode starts inside the input",
        fix="Check that the layers after it expect the smaller output.",
    )


OP = register(
    OpDef(
        function=max_pool,
        plugin="MaxPoolPlugin",
        version="1",
        inputs=("x",),
        fields=FieldMap(
            {
                "kernel": "kernel_shape",
                "stride": "strides",
                "padding": "pads",
                "dilation": "dilations",
                "ceil_mode": "ceil_mode",
            },
            derived=lambda x: {"pType": 0},
        ),
        onnx={"MaxPool": _from_onnx},
        torch=TorchOp(
            "(Tensor x, SymInt[] kernel, SymInt[] stride, SymInt[] padding, SymInt[] dilation, "
            "bool ceil_mode) -> Tensor",
            Autocast(features=("x",)),
            vmap=(JoinAxis({"x": 0}, outputs=(0,)),),
        ),
    )
)
