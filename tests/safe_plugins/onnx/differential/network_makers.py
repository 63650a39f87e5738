"""Makers for the layers of networks: windows, norms, quantisers, recurrences and attention."""

from tests.safe_plugins.onnx.differential.arithmetic import indices, near, some_size
from tests.safe_plugins.onnx.differential.builder import (
    BOOL,
    F32,
    I8,
    I32,
    I64,
    MICROSOFT,
    U8,
    code_of,
    makes,
)
from tests.safe_plugins.onnx.differential.tensor_makers import replaced


def _image(g, *ranks, **options):
    return g.tensor(*ranks or (3, 4, 4, 4), dtypes=[F32], **options)


def _some(g, count, *choices):
    return [g.one_of(*choices) for _ in range(count)]


def _window(g, count, *, dilates=True, automatic=0.25):
    auto_pad = g.maybe(g.one_of("SAME_UPPER", "SAME_LOWER", "VALID"), automatic)
    return {
        "auto_pad": auto_pad,
        "pads": None if auto_pad else g.maybe(_some(g, 2 * count, 0, 0, 1, 1, 1, 2)),
        "strides": g.maybe(_some(g, count, 1, 2, 2, 3)),
        "dilations": g.maybe(_some(g, count, 1, 2), 0.25 * dilates),
    }


@makes("MaxPool AveragePool LpPool")
def _pool(g, operator):
    x = _image(g)
    count = max(x.rank - 2, 1)
    ceil, dilation = {"MaxPool": (10, 10), "AveragePool": (10, 19), "LpPool": (18, 18)}[operator]
    return g.add(
        operator,
        x,
        outputs=1 + (operator == "MaxPool" and g.chance(0.2)),
        kernel_shape=_some(g, count, 1, 2, 2, 3, 3),
        ceil_mode=g.maybe(1, 0.3 * (g.opset >= ceil)),
        **_window(g, count, dilates=g.opset >= dilation),
    )


@makes("GlobalAveragePool GlobalMaxPool GlobalLpPool")
def _global_pool(g, operator):
    return g.add(operator, _image(g))


@makes("Conv ConvTranspose")
def _conv(g, operator):
    x, groups = _image(g), g.one_of(1, 1, 1, 2)
    count, channels = max(x.rank - 2, 1), g.dim(x, 1, fixed=0.5)
    kernel, window = _some(g, count, 1, 2, 3), _window(g, count)
    if operator == "Conv":
        weights = [2 * groups, channels // groups, *kernel]
    else:
        weights = [channels, 2, *kernel]
        window["output_padding"] = g.maybe(_some(g, count, 0, 1), 0.3)
        window["output_shape"] = g.maybe(_some(g, count, 3, 4, 6), 0.1)
    bias = g.maybe(lambda: g.filled([2 * groups]))
    return g.add(
        operator, x, g.filled(weights), bias, group=groups, kernel_shape=g.maybe(kernel), **window
    )


@makes("DeformConv")
def _deform_conv(g, operator):
    x, kernel = _image(g, 4), _some(g, 2, 1, 2)
    pad, groups = g.one_of(0, 1), g.one_of(1, 1, 2)
    counts = [g.dim(x, 2 + axis) + (2 * pad + 1 - kernel[axis]) for axis in range(2)]
    batch, taps = g.dim(x, 0), groups * kernel[0] * kernel[1]
    inputs = g.filled([3, g.dim(x, 1), *kernel]), g.filled([batch, 2 * taps, *counts])
    bias, mask = g.maybe(lambda: g.filled([3])), g.maybe(lambda: g.filled([batch, taps, *counts]))
    return g.add(operator, x, *inputs, bias, mask, pads=[pad] * 4, offset_group=groups)


@makes("BatchNormalization InstanceNormalization")
def _channel_norm(g, operator):
    is_batch = operator == "BatchNormalization"
    x = _image(g, *[2] * is_batch, 3, 4)
    channels = g.dim(x, 1)
    return g.add(operator, x, *(g.filled([channels]) for _ in range(4 if is_batch else 2)))


@makes("GroupNormalization", since=21)
def _group_norm(g, operator):
    x = _image(g)
    channels = [g.dim(x, 1)]
    return g.add(operator, x, g.filled(channels), g.filled(channels), num_groups=g.one_of(1, 2))


@makes("LayerNormalization SimplifiedLayerNormalization", since=1)
@makes("RMSNormalization")
def _layer_norm(g, operator):
    x, has_bias = g.tensor(), operator == "LayerNormalization"
    axis = g.one_of(-1, -1, g.axis(x.rank))
    row = [1 if g.chance(0.1) else size for size in g.dims(x)[axis:]]
    dtype = g.one_of(x.dtype, x.dtype, x.dtype, F32)
    bias = g.maybe(lambda: g.filled(row, dtype), 0.6 * has_bias)
    outputs = g.one_of(1, 1, 3) if has_bias else 1
    return g.add(operator, x, g.filled(row, dtype), bias, axis=axis, outputs=outputs)


@makes(f"{MICROSOFT}.SkipLayerNormalization {MICROSOFT}.SkipSimplifiedLayerNormalization")
def _skip_norm(g, operator):
    x = _image(g, 2, 3, 3)
    sizes = g.dims(x)
    skip = g.filled(
        g.one_of(sizes, sizes, sizes[-2:], [1, *sizes[1:]], [*sizes[:-2], 1, *sizes[-1:]])
    )
    rows = [g.filled(sizes[-1:]) for _ in range(g.rng.randint(1, 3 - ("Simplified" in operator)))]
    return g.add(operator, x, skip, *rows, outputs=g.one_of(1, 4))


@makes("LRN")
def _response_norm(g, operator):
    return g.add(operator, _image(g, 4), size=g.one_of(1, 3, 3, 5, 2))


@makes("Softmax LogSoftmax Hardmax LpNormalization")
def _along_axis(g, operator):
    x = g.tensor()
    return g.add(operator, x, axis=g.maybe(g.axis(x.rank), 0.7))


@makes("MeanVarianceNormalization")
def _variance_norm(g, operator):
    x = _image(g)
    return g.add(operator, x, axes=g.maybe(sorted(axis % 5 for axis in g.axes(x.rank))))


@makes("QuantizeLinear DequantizeLinear")
def _quantiser(g, operator):
    stored = g.one_of(I8, U8)
    x = g.tensor(dtypes=[F32 if operator == "QuantizeLinear" else stored])
    scales, axis, block = g.one_of([], [], [1]), None, None
    if g.opset >= 13 and g.chance(0.6):
        axis = g.axis(x.rank)
        scales = [g.dim(x, axis)]
        if block := g.maybe(2, 0.5 * (g.opset >= 21)):
            scales = replaced(g.dims(x), axis, (g.dim(x, axis) + g.one_of(1, 1, 0)) // 2)
    zero = g.maybe(lambda: g.filled(scales, stored, 0), 0.7)
    named = g.maybe(code_of(I8), 0.3 * (operator == "QuantizeLinear" and g.opset >= 21))
    options = {"axis": axis, "block_size": block, "output_dtype": named}
    return g.add(operator, x, g.filled(scales), zero, **options)


@makes(f"{MICROSOFT}.MatMulNBits")
def _matmul_n_bits(g, operator):
    depth, bits = g.one_of(16, 32, 40), g.one_of(4, 8)
    x, blocks = _image(g, 2, 3, last=[g.one_of(*[depth] * 9, 8)]), -(-depth // 16)
    weights = g.filled([3, blocks, 2 * bits], U8)
    scales = g.filled(g.one_of([3, blocks], [3 * blocks]))
    zero = g.maybe(lambda: g.filled([3, -(-blocks * bits // 8)], U8))
    bias = g.maybe(lambda: g.filled([3]))
    options = {"K": depth, "N": 3, "bits": bits, "block_size": 16}
    return g.add(operator, x, weights, scales, zero, None, bias, **options)


@makes("RNN GRU LSTM")
def _recurrent(g, operator):
    x, direction = _image(g, 3), g.one_of("forward", "reverse", "bidirectional")
    count, rows = 1 + (direction == "bidirectional"), 2 * {"RNN": 1, "GRU": 3, "LSTM": 4}[operator]
    state, is_lstm = [count, g.dim(x, 1), 2], operator == "LSTM"
    return g.add(
        operator,
        x,
        g.filled([count, rows, g.dim(x, 2)]),
        g.filled([count, rows, 2]),
        g.maybe(lambda: g.filled([count, 2 * rows])),
        g.maybe(lambda: indices(g, g.dim(x, 1), g.dim(x, 0) + 1, I32), 0.3),
        g.maybe(lambda: g.filled(state)),
        g.maybe(lambda: g.filled(state), 0.5 * is_lstm),
        g.maybe(lambda: g.filled([count, 6]), 0.3 * is_lstm),
        outputs=g.one_of(1, 2, 2 + is_lstm),
        hidden_size=2,
        direction=direction,
    )


@makes(f"{MICROSOFT}.CausalConvWithState")
def _causal_conv(g, operator):
    x, kernel = _image(g, 3), g.one_of(1, 2, 3)
    batch, channels = g.dim(x, 0), g.dim(x, 1)
    bias = g.maybe(lambda: g.filled([channels]))
    state = g.maybe(lambda: g.filled([batch, channels, kernel - 1]))
    return g.add(operator, x, g.filled([channels, 1, kernel]), bias, state, outputs=2)


@makes(f"{MICROSOFT}.LinearAttention")
def _linear_attention(g, operator):
    x, queries = _image(g, 3), g.one_of(1, 2)
    tokens, depth = [g.dim(x, 0), g.dim(x, 1)], g.dim(x, 2) // queries
    rule = g.one_of("linear", "gated", "delta", "gated_delta")
    return g.add(
        operator,
        x,
        g.filled([*tokens, depth]),
        g.filled([*tokens, 3]),
        g.maybe(lambda: g.filled([tokens[0], 1, depth, 3])),
        g.filled([*tokens, g.one_of(1, depth)]) if "gated" in rule else None,
        g.filled([*tokens, 1]) if "delta" in rule else None,
        outputs=2,
        q_num_heads=queries,
        kv_num_heads=1,
        update_rule=rule,
    )


@makes("Attention")
def _attention(g, operator):
    x, keys, past = _image(g, 3, 4, 4), some_size(g), g.maybe(lambda: some_size(g), 0.3)
    batch, length, options = g.dim(x, 0), g.dim(x, -2), {}
    if x.rank == 3:
        options = {"q_num_heads": g.one_of(1, 2), "kv_num_heads": 1}
        heads, width = 1, g.dim(x, 2) // options["q_num_heads"]
    else:
        heads, width = g.one_of(g.dim(x, 1), g.dim(x, 1), 1, 2), g.dim(x, 3)
    leading = [batch, heads][: x.rank - 2]
    mask = [*g.one_of([], [1], [batch, 1]), near(g, length), near(g, keys + (past or 0))]
    return g.add(
        operator,
        x,
        *(g.filled([*leading, keys, last]) for last in (width, 3)),
        g.maybe(lambda: g.filled(mask, g.one_of(F32, BOOL))),
        *(past and g.filled([batch, heads, past, last]) for last in (width, 3)),
        outputs=g.one_of(3, 4) if past else 1,
        is_causal=g.maybe(1, 0.3),
        **options,
    )


@makes(f"{MICROSOFT}.MultiHeadAttention")
def _multi_head_attention(g, operator):
    x, heads, keys = _image(g, 3), g.one_of(1, 2), some_size(g)
    batch, length, hidden = (g.dim(x, axis) for axis in range(3))
    return g.add(
        operator,
        x,
        g.filled([batch, keys, hidden]),
        g.filled([batch, keys, 4]),
        g.maybe(lambda: g.filled([hidden * 2 + 4]), 0.3),
        g.maybe(
            lambda: g.filled(g.one_of([batch], [batch, keys], [batch, length, keys]), I32), 0.3
        ),
        g.maybe(lambda: g.filled([g.one_of(1, batch), g.one_of(1, heads), length, keys]), 0.3),
        num_heads=heads,
    )


@makes(f"{MICROSOFT}.GroupQueryAttention")
def _group_query_attention(g, operator):
    x, rotates = _image(g, 3, last=[g.one_of(32, 32, 32, 16, 12)]), g.chance(0.4)
    batch, length, width = g.dim(x, 0), g.dim(x, 1), x.shape[-1] // 2
    total = near(g, length)
    last = g.cast(g.add("Expand", g.ints([total - 1]), g.ints([batch])), I32)
    cache = g.filled([g.one_of(3, 16), 8]) if rotates else None
    return g.add(
        operator,
        x,
        *(g.filled([batch, length, width]) for _ in range(2)),
        *[g.maybe(lambda: g.filled([batch, 1, g.one_of(total, 16), width]))] * 2,
        last,
        g.scalar(total, I32),
        cache,
        cache,
        outputs=3,
        num_heads=2,
        kv_num_heads=1,
        do_rotary=int(rotates),
    )


@makes(f"RotaryEmbedding {MICROSOFT}.RotaryEmbedding")
def _rotary(g, operator):
    x, rotated = _image(g, 3, 4), g.maybe(2, 0.3)
    tokens, rows = [g.dim(x, 0), g.dim(x, -2)], g.one_of(3, 5, 12)
    half = (rotated or g.dim(x, -1)) // 2
    positions = g.add("Expand", indices(g, tokens[1], rows), g.ints(tokens))
    options = {"num_heads": 1 if x.rank == 3 else None, "rotary_embedding_dim": rotated}
    if operator != "RotaryEmbedding":
        options["num_heads"] = 1 if rotated else g.maybe(options["num_heads"])
        positions = g.one_of(positions, positions, g.constant([1]))
        return g.add(operator, x, positions, *[g.filled([rows, half])] * 2, **options)
    if g.chance(0.3):
        return g.add(operator, x, *(g.filled([*tokens, half]) for _ in range(2)), **options)
    return g.add(operator, x, *(g.filled([rows, half]) for _ in range(2)), positions, **options)


@makes("TensorScatter")
def _tensor_scatter(g, operator):
    x = _image(g)
    axis = g.one_of(-2, -2, g.axis(x.rank))
    update = g.filled(replaced(g.dims(x), axis, some_size(g)))
    starts = g.maybe(lambda: indices(g, g.dim(x, 0), g.dim(x, axis)), 0.7)
    return g.add(operator, x, update, starts, axis=axis, mode=g.maybe("circular", 0.3))


@makes(f"{MICROSOFT}.QMoE")
def _experts(g, operator):
    x = _image(g, 2, 3, last=[g.one_of(*[16] * 9, 8)])
    tokens = g.dim(x, 0) * (g.dim(x, 1) if x.rank == 3 else 1)
    layers = [
        tensor
        for rows in (32, 16)
        for tensor in (
            g.filled([2, rows, 8], U8),
            g.filled([2, rows]),
            g.maybe(lambda rows=rows: g.filled([2, rows])),
        )
    ]
    options = {"k": g.one_of(1, 2, 2, 3), "activation_type": "swiglu", "swiglu_fusion": 1}
    return g.add(operator, x, g.filled([tokens, 2]), *layers, expert_weight_bits=4, **options)


@makes("RoiAlign")
def _roi_align(g, operator):
    x, count = _image(g, 4), some_size(g)
    batch = indices(g, near(g, count), g.dim(x, 0))
    return g.add(operator, x, g.filled([count, 4]), batch, output_height=g.maybe(2))


@makes("MaxRoiPool", until=21)
def _roi_pool(g, operator):
    return g.add(operator, _image(g, 4), g.filled([some_size(g), 5], value=0), pooled_shape=[2, 3])


@makes("GridSample")
def _grid_sample(g, operator):
    x = _image(g, 4, 4, *[5] * (g.opset >= 20))
    points = [some_size(g, fixed=0.6) for _ in range(x.rank - 2)]
    grid = g.filled([near(g, g.dim(x, 0)), *points, len(points)], value=0)
    return g.add(operator, x, grid, padding_mode=g.one_of("zeros", "border"))


@makes("ImageScaler", until=9)
def _image_scaler(g, operator):
    x = _image(g, 4)
    return g.add(operator, x, bias=[1.0] * (x.shape[1] or 1), scale=2.0)


@makes("DFT")
def _dft(g, operator):
    x = _image(g, 3, 4, last=[g.one_of(1, 1, 1, 2, 2, 3)])
    axis = g.maybe(g.one_of(1, -2, g.axis(x.rank)))
    length = g.maybe(lambda: g.scalar(some_size(g)))
    options = {"onesided": g.maybe(1, 0.4), "inverse": g.maybe(1, 0.4)}
    if g.opset < 20:
        return g.add(operator, x, length, axis=axis, **options)
    return g.add(operator, x, length, None if axis is None else g.constant(axis), **options)


@makes("STFT")
def _stft(g, operator):
    x = _image(g, 2) if g.chance(0.3) else _image(g, 3, last=[g.one_of(1, 1, 1, 2, 3)])
    frame, kind = some_size(g, fixed=0.7), g.one_of("window", "length", "both")
    window = None if kind == "length" else g.filled([frame])
    length = None if kind == "window" else g.scalar(frame)
    return g.add(operator, x, g.scalar(some_size(g, 0.8)), window, length, onesided=g.maybe(0))


@makes("HannWindow HammingWindow BlackmanWindow")
def _signal_window(g, operator):
    dtype = g.maybe(code_of(g.one_of(F32, I64)))
    return g.add(operator, g.scalar(some_size(g), g.one_of(I64, I32)), output_datatype=dtype)
