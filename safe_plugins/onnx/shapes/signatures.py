"""The inputs, outputs and attributes of each operator: from ONNX's schemas, or else from a list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import SupportsInt, cast

import onnx
from onnx import TensorProto
from onnx.defs import OpSchema

from checkers import DType
from safe_plugins.onnx.ir.constants import DTYPES

_BY_ONNX_NAME = {
    f"tensor({TensorProto.DataType.Name(code).lower()})": dtype for code, dtype in DTYPES.items()
}
_FLOATS = frozenset({DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64})
_GROUPS = {
    "T": _FLOATS,
    "V": _FLOATS,
    "same": frozenset(DType),
    "real": _FLOATS,
    "index": frozenset({DType.INT32, DType.INT64}),
    "byte": frozenset({DType.INT8, DType.UINT8}),
    "any": frozenset(DType),
}
_SHARED = ("T", "V", "same")

# Each input is NAME:GROUP, with a ? if it is optional. Then comes the largest count of outputs.
_LISTED = {
    # ONNX has withdrawn these.
    "ImageScaler": "input:T 1",
    "ParametricSoftplus": "X:T 1",
    "ScaledTanh": "input:T 1",
    # ONNX Runtime's. Its LayerNormalization serves the opsets that are older than ONNX's.
    "LayerNormalization": "X:T Scale:V B?:V 3",
    "SimplifiedLayerNormalization": "X:T scale:V 2",
    "com.microsoft.SkipLayerNormalization": "input:T skip:T gamma:T beta?:T bias?:T 4",
    "SkipSimplifiedLayerNormalization": "input:T skip:T gamma:T bias?:T 4",
    "com.microsoft.RotaryEmbedding": "input:T position_ids:index cos_cache:T sin_cache:T 1",
    "MultiHeadAttention": """query:T key?:T value?:T bias?:T key_padding_mask?:index
        attention_bias?:T past_key?:T past_value?:T past_sequence_length?:index
        cache_indirection?:index 4""",
    "GroupQueryAttention": """query:T key?:T value?:T past_key?:same past_value?:same
        seqlens_k:index total_sequence_length:index cos_cache?:T sin_cache?:T position_ids?:index
        attention_bias?:T head_sink?:T k_scale?:real v_scale?:real q_norm_weight?:T
        k_norm_weight?:T query_seqlens?:index 4""",
    "MatMulNBits": "A:T B:byte scales:T zero_points?:any g_idx?:index bias?:T 1",
    "QMoE": """input:T router_probs:T fc1_experts_weights:byte fc1_scales:V fc1_experts_bias?:T
        fc2_experts_weights:byte fc2_scales:V fc2_experts_bias?:T fc3_experts_weights?:byte
        fc3_scales?:V fc3_experts_bias?:T fc1_zero_points?:any fc2_zero_points?:any
        fc3_zero_points?:any 1""",
    # TensorRT's
    **dict.fromkeys(
        (f"TRT_{kind}QuantizeLinear" for kind in ("FP8", "INT4", "MXFP8")),
        "x:real scale:any zero_point?:any 1",
    ),
    **dict.fromkeys(
        (f"TRT_{kind}DequantizeLinear" for kind in ("FP8", "INT4", "MXFP8")),
        "x:any scale:any zero_point?:any 1",
    ),
    "TRT_BlockQuantize": "x:real scale:any 1",
    "TRT_BlockDequantize": "x:any scale:any 1",
    "TRT_DynamicQuantize": "x:real scale?:real 2",
    "TRT_FP4DynamicQuantize": "x:real scale:real 2",
    "TRT_MXFP8DynamicQuantize": "x:real 2",
    "TRT_Attention": """Q:T K:T V:T attn_mask?:any query_lengths?:index kv_lengths?:index
        query_lengths?:index kv_lengths?:index 1""",
    "TRT_QuantizedAttention": """Q:T K:T V:T attn_mask?:any normalization_quantize_scale?:real
        query_lengths?:index kv_lengths?:index 1""",
    "TRT_KVCacheUpdate": "past_cache:same update:same write_indices?:index update_lengths?:index 1",
    "TRT_MoE": """hidden_states:real experts:index scores:real gate:any up:any down:any
        gate_bias?:real up_bias?:real down_bias?:real scale?:real 1""",
    "DistCollective": "input:any 1",
    **dict.fromkeys(("TRT_Conv", "TRT_Deconv"), "X:T W:T B?:T 1"),
    **dict.fromkeys(("TRT_MaxPool", "TRT_AveragePool", "TRT_MaxAverageBlendPool"), "X:T 1"),
    "TRT_FloorDiv": "A:same B:same 1",
    "TRT_Gather": "data:any indices:index 1",
    "TRT_MatMul": "A:T B:T 1",
    "TRT_RaggedSoftmax": "input:T bounds:index 1",
    "TRT_Resize": "X:any sizes?:index 1",
    "TRT_Scale": "X:real scale?:V shift?:V power?:V 1",
    "TRT_Shuffle": "data:any shape?:index 1",
    "TRT_Slice": "data:any start?:index size?:index stride?:index 1",
    "TRT_TopK_Min": "X:any K:index 2",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    dtypes: frozenset[DType]
    group: str
    """The inputs of one group have one type. Empty if this one's type is tied to no other."""
    is_required: bool


@dataclass(frozen=True, eq=False)
class Signature:
    since: int
    parameters: tuple[Parameter, ...]
    """The last stands for all further inputs."""
    inputs: range
    outputs: range
    attributes: Mapping[str, int] = field(default_factory=dict)
    """Each with its type."""
    required: tuple[str, ...] = ()
    is_listed: bool = False
    """If so, its attributes are left to its rule."""

    def parameter(self, index: int) -> Parameter:
        return self.parameters[min(index, len(self.parameters) - 1)]


@cache
def signatures(name: str) -> tuple[Signature, ...]:
    """Every version of an operator, oldest first."""
    listed = [_listed(_LISTED[name])] if name in _LISTED else []
    return (*listed, *map(_from_schema, _schemas().get(name, ())))


@cache
def _schemas() -> Mapping[str, list[OpSchema]]:
    found = defaultdict(list)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: s.since_version):
        if not schema.domain:
            found[schema.name].append(schema)
    return found


def _from_schema(schema: OpSchema) -> Signature:
    parameters = tuple(
        Parameter(
            formal.name,
            frozenset(_BY_ONNX_NAME[name] for name in formal.types if name in _BY_ONNX_NAME),
            formal.type_str if formal.is_homogeneous else "",
            formal.option == OpSchema.FormalParameterOption.Single,
        )
        for formal in schema.inputs
    )
    described = schema.attributes
    return Signature(
        schema.since_version,
        parameters,
        range(schema.min_input, schema.max_input + 1),
        range(schema.min_output, schema.max_output + 1),
        {name: int(cast(SupportsInt, one.type)) for name, one in described.items()},
        tuple(sorted(name for name, one in described.items() if one.required)),
    )


def _listed(text: str) -> Signature:
    *inputs, outputs = text.split()
    parameters = tuple(
        Parameter(name.rstrip("?"), _GROUPS[group], group * (group in _SHARED), "?" not in name)
        for name, group in (entry.split(":") for entry in inputs)
    )
    fewest = max(index for index, one in enumerate(parameters, 1) if one.is_required)
    counts = range(fewest, len(parameters) + 1), range(1, int(outputs) + 1)
    return Signature(1, parameters, *counts, is_listed=True)
