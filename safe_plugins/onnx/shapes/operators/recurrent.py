"""Shape rules for the operators that carry a state along a sequence."""

from __future__ import annotations

from checkers.expressions import any_of, equal, less
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.shapes.index_ranges import require_between
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Value, filled

_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_ACTIVATION_COUNTS = {"RNN": 1, "GRU": 2, "LSTM": 3}
_ACTIVATIONS = frozenset({
    "affine", "elu", "hardsigmoid", "leakyrelu", "relu", "scaledtanh", "sigmoid", "softplus",
    "softsign", "tanh", "thresholdedrelu",
})  # fmt: skip


def _check_activations(ctx: InferenceContext, directions: int) -> None:
    if stated := ctx.node.attributes.get("activations"):
        names = [name.decode(errors="replace").lower() for name in stated.strings]
        count = _ACTIVATION_COUNTS[ctx.node.op_type] * directions
        # RNN's default lists two, whatever the direction.
        is_counted = len(names) == count or (count, len(names)) == (1, 2)
        if not is_counted or not _ACTIVATIONS.issuperset(names):
            raise InvalidNodeError(f"has the activations {names}, and needs {count} known ones")


@shape_rule(*_GATES)
def _recurrent(ctx: InferenceContext) -> list[Value]:
    node, is_batch_first = ctx.node, ctx.node.integer("layout", 0)
    length, batch, width = ctx.ranked(0, 3)
    if is_batch_first:
        length, batch = batch, length
    direction = node.choice("direction", "forward", "reverse", "bidirectional")
    directions = 2 if direction == "bidirectional" else 1
    _check_activations(ctx, directions)
    is_stated = "hidden_size" in node.attributes
    hidden = ctx.positive("hidden_size") if is_stated else ctx.ranked(2, 3)[2]
    rows = _GATES[node.op_type] * hidden
    state = (batch, directions, hidden) if is_batch_first else (directions, batch, hidden)

    ctx.require_shape(1, (directions, rows, width), "W fits the input and hidden_size")
    ctx.require_shape(2, (directions, rows, hidden), "R fits hidden_size")
    ctx.require_optional(3, (directions, 2 * rows), "B fits hidden_size")
    ctx.require_optional(4, (batch,), "sequence_lens has one value for each of the batch")
    require_between(ctx, 4, 0, length, "sequence_lens lie within the sequence")
    ctx.require_optional(5, state, "initial_h fits the batch and hidden_size")
    ctx.require_optional(6, state, "initial_c fits the batch and hidden_size")
    ctx.require_optional(7, (directions, 3 * hidden), "P fits hidden_size")
    states = (batch, length, directions, hidden) if is_batch_first else (length, *state)
    return [ctx.like(states), ctx.like(state), ctx.like(state)]


def _require_plain_state(ctx: InferenceContext, *options: str) -> None:
    """ONNX Runtime has further layouts of these operators, which TensorRT does not import."""
    for name in options:
        if ctx.node.integer(name, 0):
            raise UnknownShapeError(ctx.describe(f"sets {name}, for which there is no rule"))


@shape_rule("CausalConvWithState")
def _causal_conv(ctx: InferenceContext) -> list[Value]:
    _require_plain_state(
        ctx, "channels_last", "input_channels", "input_channel_offset", "state_channels_last",
        "state_length", "state_update_capacity", "state_window",
    )  # fmt: skip
    ctx.node.choice("activation", "none", "silu", "swish")
    (batch, channels, _), kernel = ctx.ranked(0, 3), ctx.ranked(1, 3)[2]
    ctx.require_shape(1, (channels, 1, kernel), "each channel has one kernel")
    ctx.require(less(0, kernel), "the kernel is not empty")
    ctx.require_optional(2, (channels,), "the bias has one value for each channel")
    state = (batch, channels, (kernel - 1) * ctx.positive("dilation", 1))
    ctx.require_optional(3, state, "past_state holds what the kernel reaches back to")
    return [ctx.like(ctx.shape()), ctx.like(state)]


@shape_rule("LinearAttention")
def _linear_attention(ctx: InferenceContext) -> list[Value]:
    _require_plain_state(ctx, "state_window")
    update = ctx.node.choice("update_rule", "gated_delta", "gated", "delta", "linear")
    if ("gated" in update and not ctx.has(4)) or ("delta" in update and not ctx.has(5)):
        raise InvalidNodeError(f"lacks the decay or the beta that {update} needs")
    queries, keys = ctx.positive("q_num_heads"), ctx.positive("kv_num_heads")
    heads = ctx.positive("v_num_heads") if ctx.node.integer("v_num_heads", 0) else keys
    if queries % keys or heads % keys or keys not in (queries, heads):
        raise InvalidNodeError("has counts of heads that do not divide into groups")
    (batch, length, hidden), values = ctx.ranked(0, 3), ctx.ranked(2, 3)[2]
    depth = ctx.split_evenly(hidden, queries, "the heads divide the query")
    width = ctx.split_evenly(values, heads, "the heads divide the value")
    ctx.require(filled([depth, width]), "no head is empty")
    ctx.require_shape(1, (batch, length, keys * depth), "the key fits the query")
    ctx.require_shape(2, (batch, length, values), "the value fits the query")
    state = (batch, heads, depth, width)
    ctx.require_optional(3, state, "past_state fits the key and the value")
    for index, role, choices in ((4, "decay", (heads, heads * depth)), (5, "beta", (heads, 1))):
        if ctx.has(index):
            last, rule = ctx.ranked(index, 3)[2], f"{role} fits the heads"
            ctx.require_shape(index, (batch, length, last), rule)
            ctx.require(any_of(equal(last, choice) for choice in choices), rule)
    dtype = ctx.value(3 if ctx.has(3) else 0).dtype
    return [
        ctx.like((batch, length, max(queries, heads) * width)),
        ctx.output(dtype, state),
        ctx.output(dtype, (batch, length, *state[1:])),
    ]
