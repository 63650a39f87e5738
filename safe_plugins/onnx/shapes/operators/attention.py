"""Shape rules for attention, its rotary positions and its caches."""

from __future__ import annotations

from typing import NamedTuple

from checkers.expressions import Dim, all_of, any_of, equal, less_equal
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.ir.profile import MAX_EXTENT
from safe_plugins.onnx.shapes.requirements import (
    filled,
    leave_unproved,
    positive,
    ranked,
    require_between,
    require_optional,
    require_single,
    single,
    size,
    split_evenly,
    with_axis,
)
from safe_plugins.onnx.shapes.step import Rule, Step, axis_in
from safe_plugins.onnx.shapes.values import Shape, Value

_FORMS = ("padded_bhnd", "packed_nhd")


class _Heads(NamedTuple):
    batch: Dim
    heads: Dim
    length: Dim
    width: Dim


def _heads(step: Step, index: int, attribute: str) -> _Heads:
    """An input of rank 4, or one of rank 3 whose last axis holds as many heads as `attribute`."""
    shape = ranked(step, index, 3, 4)
    if len(shape) == 4:
        return _Heads(*shape)
    heads = positive(step, attribute)
    width = split_evenly(step, shape[2], heads, f"{attribute} divides the hidden size")
    return _Heads(shape[0], heads, shape[1], width)


def _require_partners(step: Step, query: _Heads, key: _Heads, value: _Heads) -> None:
    step.require(equal(query.batch, key.batch), "the query and the key have one batch size")
    step.require(equal(query.width, key.width), "the query and the key have one head size")
    step.require(all_of(map(equal, key[:3], value)), "the key and the value differ only in width")
    split_evenly(step, query.heads, key.heads, "the key's heads divide the query's")


def _past_length(step: Step, index: int, key: _Heads, value: _Heads) -> Dim:
    """Of the optional past key at `index`, and the past value after it."""
    if step.has(index) != step.has(index + 1):
        raise InvalidNodeError("needs past_key and past_value together")
    length = ranked(step, index, 4)[2] if step.has(index) else 0
    require_optional(step, index, key._replace(length=length), "past_key fits the key")
    require_optional(step, index + 1, value._replace(length=length), "past_value fits the value")
    return length


def _joined(heads: _Heads) -> Shape:
    return heads.batch, heads.length, heads.heads * heads.width


def _attention(step: Step) -> list[Value]:
    rank = len(ranked(step, 0, 3, 4))
    ranked(step, 1, rank), ranked(step, 2, rank)
    query = _heads(step, 0, "q_num_heads")
    key, value = _heads(step, 1, "kv_num_heads"), _heads(step, 2, "kv_num_heads")
    _require_partners(step, query, key, value)
    step.require(filled([query.heads, *key[1:], value.width]), "there are heads and keys")
    total = _past_length(step, 4, key, value) + key.length
    if step.has(3):
        keys = step.shape(3, min_rank=1)[-1]
        step.require_broadcast(3, (*query[:3], keys), "attn_mask broadcasts to the scores")
        # From opset 24 a short mask is padded.
        is_short = less_equal(keys, total) if step.node.opset >= 24 else equal(keys, total)
        step.require(any_of([is_short, equal(keys, 1)]), "attn_mask fits the keys")
    require_optional(step, 6, (query.batch,), "nonpad_kv_seqlen has the batch's size")
    require_between(step, 6, 0, total, "nonpad_kv_seqlen lies within the keys")
    result = query._replace(width=value.width)
    return [
        step.like(result if rank == 4 else _joined(result)),
        step.like(key._replace(length=total)),
        step.output(step.value(2).dtype, value._replace(length=total)),
        step.like((*query[:3], total)),
    ]


def _in_form(step: Step, index: int, attribute: str, lengths: int) -> _Heads:
    """A packed input has no batch axis. The input `lengths` says where its sequences begin."""
    if step.node.choice(attribute, *_FORMS) == "padded_bhnd":
        return _Heads(*ranked(step, index, 4))
    tokens, heads, width = ranked(step, index, 3)
    require_between(step, lengths, 0, tokens, "the lengths lie within the tokens")
    return _Heads(ranked(step, lengths, 1)[0] - 1, heads, tokens, width)


def _attend(step: Step, *, has_mask: bool, lengths: int) -> list[Value]:
    """TensorRT's own. The input `lengths` is the query's, and the next is that of the keys."""
    query = _in_form(step, 0, "query_form", lengths)
    key, value = (_in_form(step, index, "kv_form", lengths + 1) for index in (1, 2))
    _require_partners(step, query, key, value)
    if len(step.shape(1)) == 4:
        require_optional(step, lengths + 1, (key.batch,), "kv_lengths has the batch's size")
        require_between(step, lengths + 1, 0, key.length, "kv_lengths lie within the keys")
    if has_mask:
        ranked(step, 0, 4)
        step.require_broadcast(3, (*query[:3], key.length), "attn_mask broadcasts to the scores")
    return [step.like((*step.shape()[:-1], value.width))]


def _packed_attention(step: Step) -> list[Value]:
    # TensorRT 11.0 keeps two places before the lengths for a past, and TensorRT-RTX 1.7 does not.
    return _attend(step, has_mask=step.has(3), lengths=4 if len(step.inputs) <= 6 else 6)


def _quantised_attention(step: Step) -> list[Value]:
    scale = 4 if len(step.inputs) > 4 else 3
    step.require(equal(size(step, scale), 1), "the scale is a single value")
    return _attend(step, has_mask=scale == 4 and step.has(3), lengths=5)


def _require_score_bias(step: Step, index: int, query: _Heads, total: Dim) -> None:
    if step.has(index):
        rule = "attention_bias fits the scores"
        step.require_shape(index, (*ranked(step, index, 4)[:2], query.length, total), rule)
        step.require_broadcast(index, (*query[:3], total), rule)


def _multi_head_attention(step: Step) -> list[Value]:
    leave_unproved(step, (8, 9))
    if not step.has(2) or len(step.shape(1)) == 5:
        raise UnknownShapeError(step.blame("has packed inputs, for which there is no rule"))
    ranked(step, 0, 3), ranked(step, 2, len(step.shape(1)))
    query, key, value = (_heads(step, index, "num_heads") for index in range(3))
    step.require(equal(query.heads, key.heads), "the key has num_heads heads")
    _require_partners(step, query, key, value)
    total = _past_length(step, 6, key, value) + key.length
    hidden = query.heads * (2 * query.width + value.width)
    require_optional(step, 3, (hidden,), "the bias covers the query, the key and the value")
    if step.has(4):
        mask, rule = ranked(step, 4, 1, 2, 3), "key_padding_mask fits the batch and the keys"
        if len(mask) == 1:
            step.require(any_of(equal(*mask, n) for n in (key.batch, 3 * key.batch + 2)), rule)
        else:
            step.require_shape(4, (key.batch, *[query.length] * (len(mask) - 2), total), rule)
    _require_score_bias(step, 5, query, total)
    return [
        step.like(_joined(query._replace(width=value.width))),
        step.like(key._replace(length=total)),
        step.like(value._replace(length=total)),
        step.like((*query[:3], total)),
    ]


def _group_query_attention(step: Step) -> list[Value]:
    leave_unproved(step, range(12, 17))
    batch, length, hidden = ranked(step, 0, 3)
    queries, keys = positive(step, "num_heads"), positive(step, "kv_num_heads")
    if step.has(1) or step.has(2):
        ranked(step, 1, 3), ranked(step, 2, 3)
        query = _heads(step, 0, "num_heads")
        key, value = _heads(step, 1, "kv_num_heads"), _heads(step, 2, "kv_num_heads")
        step.require(equal(key.width, value.width), "the key and the value have one head size")
    else:
        width = split_evenly(step, hidden, queries + 2 * keys, "the heads divide the packed input")
        query = _Heads(batch, queries, length, width)
        key = value = query._replace(heads=keys)
    _require_partners(step, query, key, value)
    split_evenly(step, query.width, 8, "the head size is a multiple of 8")
    past, total = _past_length(step, 3, key, value), single(step, 6, "total_sequence_length")
    is_shared = all_of([int(step.has(3)), equal(key.length, 0)])  # another layer wrote the cache
    step.require(any_of([equal(key.length, length), is_shared]), "each token has one key")
    step.require(equal(size(step, 5), batch), "seqlens_k has the batch's size")
    present = step.sizes.maximum(past, total)
    is_settled = step.value(6).elements is not None
    if is_settled:
        fits = any_of([equal(total, past + key.length), less_equal(total, past)])
        step.require(
            fits, "total_sequence_length counts the past and the new keys, or fits a cache"
        )
        step.require(filled([total]), "total_sequence_length is positive")
        step.require(less_equal(key.length, total), "total_sequence_length covers the new keys")
        require_between(step, 5, 0, present - 1, "seqlens_k lies within the cache")
    if step.has(7) or step.has(8) or step.node.integer("do_rotary", 0):
        rows, half = ranked(step, 7, 2)
        step.require_shape(8, (rows, half), "sin_cache has the shape of cos_cache")
        step.require(less_equal(2 * half, query.width), "the caches are at most half a head wide")
        split_evenly(step, half, 8, "the caches' width is a multiple of 8")
        needed = total if is_settled else length
        step.require(less_equal(needed, rows), "the caches have a row for each position")
        require_between(step, 9, 0, rows - 1, "the caches have a row for each position")
    require_optional(step, 9, (batch, length), "position_ids has one value for each token")
    if step.has(10):
        _require_score_bias(step, 10, query, total if is_settled else ranked(step, 10, 4)[3])
    require_optional(step, 11, (queries,), "head_sink has one value for each head")
    cache = step.output(step.value(3 * step.has(3)).dtype, key._replace(length=present))
    return [step.like(_joined(query)), cache, cache, step.like((*query[:3], total))]


def _rotated_half(step: Step, width: Dim) -> Dim:
    rotated = step.node.integer("rotary_embedding_dim", 0) or width
    fits = all_of([less_equal(0, rotated), less_equal(rotated, width)])
    step.require(fits, "rotary_embedding_dim fits a head")
    return split_evenly(step, rotated, 2, "the rotated part of a head has an even size")


def _rotary_embedding(step: Step) -> list[Value]:
    batch, _, length, width = _heads(step, 0, "num_heads")
    rows: Shape = (batch, length)
    if step.has(3):
        step.require_shape(3, rows, "position_ids has one value for each token")
        rows = ranked(step, 1, 2)[:1]
        require_between(step, 3, 0, rows[0] - 1, "the caches have a row for each position")
    for index, role in enumerate(("cos_cache", "sin_cache"), 1):
        step.require_shape(index, (*rows, _rotated_half(step, width)), f"{role} fits the input")
    return [step.like(step.shape())]


def _microsoft_rotary_embedding(step: Step) -> list[Value]:
    shape, (rows, half) = ranked(step, 0, 3, 4), ranked(step, 2, 2)
    step.require_shape(3, (rows, half), "sin_cache has the shape of cos_cache")
    if len(shape) == 4 or step.node.integer("num_heads", 0):
        width = _heads(step, 0, "num_heads").width
        fits = any_of([equal(half, _rotated_half(step, width)), equal(2 * half, width)])
        step.require(fits, "cos_cache fits the input")
    else:
        step.require(filled([half]), "cos_cache fits the input")
        split_evenly(step, shape[2], 2 * half, "cos_cache fits the input")
    last = rows - 1
    if len(step.shape(1)) < 2:  # the position of the first token
        require_single(step, 1, "position_ids")
        last = rows - shape[-2]
    else:
        step.require_shape(1, (shape[0], shape[-2]), "position_ids has one value for each token")
    step.require(less_equal(0, last), "the caches have a row for each position")
    require_between(step, 1, 0, last, "the caches have a row for each position")
    return [step.like(shape)]


def _tensor_scatter(step: Step) -> list[Value]:
    cache = step.shape(min_rank=2)
    axis = axis_in(step.node.integer("axis", -2), len(cache))
    if axis == 0:
        raise InvalidNodeError("has the batch as its axis")
    length = ranked(step, 1, len(cache))[axis]
    step.require_shape(1, with_axis(cache, axis, length), "the update fits the cache")
    step.require(less_equal(length, cache[axis]), "the update is no longer than the cache")
    require_optional(step, 2, cache[:1], "write_indices has the batch's size")
    is_linear = step.node.choice("mode", "linear", "circular") == "linear"
    last = cache[axis] - length if is_linear else MAX_EXTENT
    require_between(step, 2, 0, last, "the update lies within the cache")
    return [step.like(cache)]


def _cache_update(step: Step) -> list[Value]:
    cache, update = _Heads(*ranked(step, 0, 4)), _in_form(step, 1, "update_form", 3)
    step.node.choice("mode", "linear")
    if step.node.integer("axis", -2) not in (-2, 2):
        raise InvalidNodeError("needs an axis of -2")
    if len(step.shape(1)) == 4:
        return _tensor_scatter(step)
    fits = all_of(map(equal, cache, update._replace(length=cache.length)))
    step.require(fits, "the update fits the cache")
    require_optional(step, 2, cache[:1], "write_indices has the batch's size")
    require_between(step, 2, 0, cache.length, "the update begins within the cache")
    return [step.like(cache)]


RULES: dict[str, Rule] = {
    "Attention": _attention,
    "TRT_QuantizedAttention": _quantised_attention,
    "TRT_Attention": _packed_attention,
    "MultiHeadAttention": _multi_head_attention,
    "GroupQueryAttention": _group_query_attention,
    "RotaryEmbedding": _rotary_embedding,
    "com.microsoft.RotaryEmbedding": _microsoft_rotary_embedding,
    "TensorScatter": _tensor_scatter,
    "TRT_KVCacheUpdate": _cache_update,
}
