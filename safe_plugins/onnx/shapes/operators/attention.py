"""Shape rules for attention, its rotary positions and its caches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from checkers.expressions import Dim, all_of, any_of, equal, less_equal
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.ir.profile import MAX_EXTENT
from safe_plugins.onnx.shapes.index_ranges import require_between
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Shape, Value, filled, with_axis

_FORMS = ("padded_bhnd", "packed_nhd")


class _Heads(NamedTuple):
    batch: Dim
    heads: Dim
    length: Dim
    width: Dim


def _heads(ctx: InferenceContext, index: int, attribute: str) -> _Heads:
    """An input of rank 4, or one of rank 3 whose last axis holds as many heads as `attribute`."""
    shape = ctx.ranked(index, 3, 4)
    if len(shape) == 4:
        return _Heads(*shape)
    heads = ctx.positive(attribute)
    width = ctx.split_evenly(shape[2], heads, f"{attribute} divides the hidden size")
    return _Heads(shape[0], heads, shape[1], width)


def _require_partners(ctx: InferenceContext, query: _Heads, key: _Heads, value: _Heads) -> None:
    ctx.require(equal(query.batch, key.batch), "the query and the key have one batch size")
    ctx.require(equal(query.width, key.width), "the query and the key have one head size")
    ctx.require(all_of(map(equal, key[:3], value)), "the key and the value differ only in width")
    ctx.split_evenly(query.heads, key.heads, "the key's heads divide the query's")


def _past_length(ctx: InferenceContext, index: int, key: _Heads, value: _Heads) -> Dim:
    """Of the optional past key at `index`, and the past value after it."""
    if ctx.has(index) != ctx.has(index + 1):
        raise InvalidNodeError("needs past_key and past_value together")
    length = ctx.ranked(index, 4)[2] if ctx.has(index) else 0
    ctx.require_optional(index, key._replace(length=length), "past_key fits the key")
    ctx.require_optional(index + 1, value._replace(length=length), "past_value fits the value")
    return length


def _joined(heads: _Heads) -> Shape:
    return heads.batch, heads.length, heads.heads * heads.width


@shape_rule("Attention")
def _attention(ctx: InferenceContext) -> list[Value]:
    rank = len(ctx.ranked(0, 3, 4))
    ctx.ranked(1, rank), ctx.ranked(2, rank)
    query = _heads(ctx, 0, "q_num_heads")
    key, value = _heads(ctx, 1, "kv_num_heads"), _heads(ctx, 2, "kv_num_heads")
    _require_partners(ctx, query, key, value)
    ctx.require(filled([query.heads, *key[1:], value.width]), "there are heads and keys")
    total = _past_length(ctx, 4, key, value) + key.length
    if ctx.has(3):
        keys = ctx.shape(3, min_rank=1)[-1]
        ctx.require_broadcast(3, (*query[:3], keys), "attn_mask broadcasts to the scores")
        # From opset 24 a short mask is padded.
        is_short = less_equal(keys, total) if ctx.node.opset >= 24 else equal(keys, total)
        ctx.require(any_of([is_short, equal(keys, 1)]), "attn_mask fits the keys")
    ctx.require_optional(6, (query.batch,), "nonpad_kv_seqlen has the batch's size")
    require_between(ctx, 6, 0, total, "nonpad_kv_seqlen lies within the keys")
    result = query._replace(width=value.width)
    return [
        ctx.like(result if rank == 4 else _joined(result)),
        ctx.like(key._replace(length=total)),
        ctx.output(ctx.value(2).dtype, value._replace(length=total)),
        ctx.like((*query[:3], total)),
    ]


def _in_form(ctx: InferenceContext, index: int, attribute: str, lengths: int) -> _Heads:
    """A packed input has no batch axis. The input `lengths` says where its sequences begin."""
    if ctx.node.choice(attribute, *_FORMS) == "padded_bhnd":
        return _Heads(*ctx.ranked(index, 4))
    tokens, heads, width = ctx.ranked(index, 3)
    require_between(ctx, lengths, 0, tokens, "the lengths lie within the tokens")
    return _Heads(ctx.ranked(lengths, 1)[0] - 1, heads, tokens, width)


def _attend(ctx: InferenceContext, *, has_mask: bool, lengths: int) -> list[Value]:
    """TensorRT's own. The input `lengths` is the query's, and the next is that of the keys."""
    query = _in_form(ctx, 0, "query_form", lengths)
    key, value = (_in_form(ctx, index, "kv_form", lengths + 1) for index in (1, 2))
    _require_partners(ctx, query, key, value)
    if len(ctx.shape(1)) == 4:
        ctx.require_optional(lengths + 1, (key.batch,), "kv_lengths has the batch's size")
        require_between(ctx, lengths + 1, 0, key.length, "kv_lengths lie within the keys")
    if has_mask:
        ctx.ranked(0, 4)
        ctx.require_broadcast(3, (*query[:3], key.length), "attn_mask broadcasts to the scores")
    return [ctx.like((*ctx.shape()[:-1], value.width))]


@shape_rule("TRT_Attention")
def _packed_attention(ctx: InferenceContext) -> list[Value]:
    # TensorRT 11.0 keeps two places before the lengths for a past, and TensorRT-RTX 1.7 does not.
    return _attend(ctx, has_mask=ctx.has(3), lengths=4 if len(ctx.inputs) <= 6 else 6)


@shape_rule("TRT_QuantizedAttention")
def _quantised_attention(ctx: InferenceContext) -> list[Value]:
    scale = 4 if len(ctx.inputs) > 4 else 3
    ctx.require(equal(ctx.size(scale), 1), "the scale is a single value")
    return _attend(ctx, has_mask=scale == 4 and ctx.has(3), lengths=5)


def _require_score_bias(ctx: InferenceContext, index: int, query: _Heads, total: Dim) -> None:
    if ctx.has(index):
        rule = "attention_bias fits the scores"
        ctx.require_shape(index, (*ctx.ranked(index, 4)[:2], query.length, total), rule)
        ctx.require_broadcast(index, (*query[:3], total), rule)


@shape_rule("MultiHeadAttention")
def _multi_head_attention(ctx: InferenceContext) -> list[Value]:
    ctx.leave_unproved_if_given((8, 9))
    if not ctx.has(2) or len(ctx.shape(1)) == 5:
        raise UnknownShapeError(ctx.describe("has packed inputs, for which there is no rule"))
    ctx.ranked(0, 3), ctx.ranked(2, len(ctx.shape(1)))
    query, key, value = (_heads(ctx, index, "num_heads") for index in range(3))
    ctx.require(equal(query.heads, key.heads), "the key has num_heads heads")
    _require_partners(ctx, query, key, value)
    total = _past_length(ctx, 6, key, value) + key.length
    hidden = query.heads * (2 * query.width + value.width)
    ctx.require_optional(3, (hidden,), "the bias covers the query, the key and the value")
    if ctx.has(4):
        mask, rule = ctx.ranked(4, 1, 2, 3), "key_padding_mask fits the batch and the keys"
        if len(mask) == 1:
            ctx.require(any_of(equal(*mask, n) for n in (key.batch, 3 * key.batch + 2)), rule)
        else:
            ctx.require_shape(4, (key.batch, *[query.length] * (len(mask) - 2), total), rule)
    _require_score_bias(ctx, 5, query, total)
    return [
        ctx.like(_joined(query._replace(width=value.width))),
        ctx.like(key._replace(length=total)),
        ctx.like(value._replace(length=total)),
        ctx.like((*query[:3], total)),
    ]


@shape_rule("GroupQueryAttention")
def _group_query_attention(ctx: InferenceContext) -> list[Value]:
    ctx.leave_unproved_if_given(range(12, 17))
    batch, length, hidden = ctx.ranked(0, 3)
    queries, keys = ctx.positive("num_heads"), ctx.positive("kv_num_heads")
    if ctx.has(1) or ctx.has(2):
        ctx.ranked(1, 3), ctx.ranked(2, 3)
        query = _heads(ctx, 0, "num_heads")
        key, value = _heads(ctx, 1, "kv_num_heads"), _heads(ctx, 2, "kv_num_heads")
        ctx.require(equal(key.width, value.width), "the key and the value have one head size")
    else:
        width = ctx.split_evenly(hidden, queries + 2 * keys, "the heads divide the packed input")
        query = _Heads(batch, queries, length, width)
        key = value = query._replace(heads=keys)
    _require_partners(ctx, query, key, value)
    ctx.split_evenly(query.width, 8, "the head size is a multiple of 8")
    past, total = _past_length(ctx, 3, key, value), ctx.single(6, "total_sequence_length")
    is_shared = all_of([int(ctx.has(3)), equal(key.length, 0)])  # another layer wrote the cache
    ctx.require(any_of([equal(key.length, length), is_shared]), "each token has one key")
    ctx.require(equal(ctx.size(5), batch), "seqlens_k has the batch's size")
    present = ctx.sizes.maximum(past, total)
    is_settled = ctx.value(6).elements is not None
    if is_settled:
        fits = any_of([equal(total, past + key.length), less_equal(total, past)])
        ctx.require(fits, "total_sequence_length counts the past and the new keys, or fits a cache")
        ctx.require(filled([total]), "total_sequence_length is positive")
        ctx.require(less_equal(key.length, total), "total_sequence_length covers the new keys")
        require_between(ctx, 5, 0, present - 1, "seqlens_k lies within the cache")
    if ctx.has(7) or ctx.has(8) or ctx.node.integer("do_rotary", 0):
        rows, half = ctx.ranked(7, 2)
        ctx.require_shape(8, (rows, half), "sin_cache has the shape of cos_cache")
        ctx.require(less_equal(2 * half, query.width), "the caches are at most half a head wide")
        ctx.split_evenly(half, 8, "the caches' width is a multiple of 8")
        needed = total if is_settled else length
        ctx.require(less_equal(needed, rows), "the caches have a row for each position")
        require_between(ctx, 9, 0, rows - 1, "the caches have a row for each position")
    ctx.require_optional(9, (batch, length), "position_ids has one value for each token")
    if ctx.has(10):
        _require_score_bias(ctx, 10, query, total if is_settled else ctx.ranked(10, 4)[3])
    ctx.require_optional(11, (queries,), "head_sink has one value for each head")
    cache = ctx.output(ctx.value(3 * ctx.has(3)).dtype, key._replace(length=present))
    return [ctx.like(_joined(query)), cache, cache, ctx.like((*query[:3], total))]


def _rotated_half(ctx: InferenceContext, width: Dim) -> Dim:
    rotated = ctx.node.integer("rotary_embedding_dim", 0) or width
    fits = all_of([less_equal(0, rotated), less_equal(rotated, width)])
    ctx.require(fits, "rotary_embedding_dim fits a head")
    return ctx.split_evenly(rotated, 2, "the rotated part of a head has an even size")


@shape_rule("RotaryEmbedding")
def _rotary_embedding(ctx: InferenceContext) -> list[Value]:
    batch, _, length, width = _heads(ctx, 0, "num_heads")
    rows: Shape = (batch, length)
    if ctx.has(3):
        ctx.require_shape(3, rows, "position_ids has one value for each token")
        rows = ctx.ranked(1, 2)[:1]
        require_between(ctx, 3, 0, rows[0] - 1, "the caches have a row for each position")
    for index, role in enumerate(("cos_cache", "sin_cache"), 1):
        ctx.require_shape(index, (*rows, _rotated_half(ctx, width)), f"{role} fits the input")
    return [ctx.like(ctx.shape())]


@shape_rule("com.microsoft.RotaryEmbedding")
def _microsoft_rotary_embedding(ctx: InferenceContext) -> list[Value]:
    shape, (rows, half) = ctx.ranked(0, 3, 4), ctx.ranked(2, 2)
    ctx.require_shape(3, (rows, half), "sin_cache has the shape of cos_cache")
    if len(shape) == 4 or ctx.node.integer("num_heads", 0):
        width = _heads(ctx, 0, "num_heads").width
        fits = any_of([equal(half, _rotated_half(ctx, width)), equal(2 * half, width)])
        ctx.require(fits, "cos_cache fits the input")
    else:
        ctx.require(filled([half]), "cos_cache fits the input")
        ctx.split_evenly(shape[2], 2 * half, "cos_cache fits the input")
    last = rows - 1
    if len(ctx.shape(1)) < 2:  # the position of the first token
        ctx.require_single(1, "position_ids")
        last = rows - shape[-2]
    else:
        ctx.require_shape(1, (shape[0], shape[-2]), "position_ids has one value for each token")
    ctx.require(less_equal(0, last), "the caches have a row for each position")
    require_between(ctx, 1, 0, last, "the caches have a row for each position")
    return [ctx.like(shape)]


@shape_rule("TensorScatter")
def _tensor_scatter(ctx: InferenceContext) -> list[Value]:
    cache = ctx.shape(min_rank=2)
    axis = ctx.axis(len(cache), default=-2)
    if axis == 0:
        raise InvalidNodeError("has the batch as its axis")
    length = ctx.ranked(1, len(cache))[axis]
    ctx.require_shape(1, with_axis(cache, axis, length), "the update fits the cache")
    ctx.require(less_equal(length, cache[axis]), "the update is no longer than the cache")
    ctx.require_optional(2, cache[:1], "write_indices has the batch's size")
    is_linear = ctx.node.choice("mode", "linear", "circular") == "linear"
    last = cache[axis] - length if is_linear else MAX_EXTENT
    require_between(ctx, 2, 0, last, "the update lies within the cache")
    return [ctx.like(cache)]


@shape_rule("TRT_KVCacheUpdate")
def _cache_update(ctx: InferenceContext) -> Sequence[Value]:
    cache, update = _Heads(*ctx.ranked(0, 4)), _in_form(ctx, 1, "update_form", 3)
    ctx.node.choice("mode", "linear")
    if ctx.node.integer("axis", -2) not in (-2, 2):
        raise InvalidNodeError("needs an axis of -2")
    if len(ctx.shape(1)) == 4:
        return _tensor_scatter(ctx)
    fits = all_of(map(equal, cache, update._replace(length=cache.length)))
    ctx.require(fits, "the update fits the cache")
    ctx.require_optional(2, cache[:1], "write_indices has the batch's size")
    require_between(ctx, 2, 0, cache.length, "the update begins within the cache")
    return [ctx.like(cache)]
