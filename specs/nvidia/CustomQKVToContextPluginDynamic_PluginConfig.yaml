# yaml-language-server: $schema=../PluginConfig.schema.json
name: CustomQKVToContextPluginDynamic
extensions: 1
description: >-
  BERT's multi-head self-attention. The contract is that on a GPU with the fused kernels: compute
  capability 7.5 to 10.0, or 12.0.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    description: Takes padded sequences.
    source:
      files:
        - plugin/bertQKVToContextPlugin/qkvToContextPluginLegacy.cpp
        - plugin/bertQKVToContextPlugin/mhaRunner.cu
      fuzzed: true
    releases: {added: "7.0", deprecated: "10.5", replacement: Use ONNX's Attention.}
    inputs: [qkv, mask]
    inputs_optional: [mask]
    outputs: [context]
    descriptions:
      qkv: A query, key and value for each head in turn, [S, B, 3 * E, 1, 1].
      mask: The second output of CustomEmbLayerNormPluginDynamic.
      context: "[S, B, E, 1, 1]."
      type_id: The type of qkv. 0 is float32, 1 is float16, and 2 is int8.
      has_mask: 1 if there is a mask.
      hidden_size: E.
      num_heads: The number of heads.
      dq_probs: The value of one step of the int8 softmax.

    input_dims: {qkv: 5, mask: 2}
    input_dim_range:
      qkv: {min: "=1, =1, =1, =1, =1", max: "=pinf, =65535, =pinf, =1, =1"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any: {qkv: [float32, float16, int8], mask: int32}
    supported_formats: {qkv: {int8: [CHW32]}}

    attributes: [type_id, has_mask, hidden_size, num_heads, dq_probs]
    attributes_required: [type_id, has_mask, hidden_size, num_heads]
    attribute_types:
      {type_id: int32, has_mask: int32, hidden_size: int32, num_heads: int32, dq_probs: float32}
    attribute_length: {type_id: 1, has_mask: 1, hidden_size: 1, num_heads: 1, dq_probs: 1}
    attribute_options:
      type_id: [0, 1, 2]
      has_mask: [0, 1]
      hidden_size: {min: "=1", max: "=pinf"}
      num_heads: {min: "=1", max: "=pinf"}
      dq_probs: {min: "0", max: "=pinf"}
    attribute_defaults: {dq_probs: 0.007874016}

    definitions:
      head: hidden_size // num_heads
      is_packed: type_id != 0 and qkv_0 in (64, 96, 128, 384)
    attribute_constraints:
      - rule: hidden_size MULTIPLE_OF num_heads
        message: The hidden size does not divide among the heads.
        fix: Set num_heads to a divisor of hidden_size.
        unchecked: true
    input_dim_constraints:
      - rule: type_id == type_code(qkv)
        message: type_id is not the type of the input.
        fix: Set type_id to 0 for float32, 1 for float16 or 2 for int8.
      - rule: present(mask) == has_mask
        message: has_mask does not say whether there is a mask.
        fix: Set it to 1 exactly when the node has a second input.
      - rule: qkv_2 == 3 * hidden_size
        message: The input is not three times as wide as hidden_size.
        fix: Pass qkv as [S, B, 3 * hidden_size, 1, 1].
        unchecked: true
      - rule: >-
          not present(mask) or shape(mask) == (qkv_1, (6144 if qkv_0 == 384 else 512) if is_packed
          else 1)
        message: The mask is not packed as this type and sequence length need.
        fix: Set the embedding's mha_type_id to this node's type_id.
      - rule: type_id != 1 or not is_packed or (head == 64) == has_mask
        message: >-
          At this sequence length, float16 works only with a mask and heads of 64, or with neither.
        fix: Use float32, or another sequence length than 64, 96, 128 and 384.
        unchecked: true
      - rule: type_id != 2 or has_mask and head == 64 and qkv_0 in (128, 384)
        message: There is no int8 kernel for this call.
        fix: Give a mask, heads of 64 and 128 or 384 tokens, or use float16.
      - rule: is_packed and head == 64 or qkv_0 * qkv_0 * qkv_1 * num_heads <= 2147483647
        message: The offsets into the scores overflow 32 bits.
        fix: Use a smaller batch, or shorter sequences.
        unchecked: true

    output_dims:
      context: qkv_0, qkv_1, hidden_size, 1, 1
    output_types: {context: like qkv}

    warnings:
      - kind: allocates
        message: enqueue allocates host memory.
        fix: Use ONNX's Attention.
      - kind: wrong-result
        when: type_id == 1 and head == 64 and qkv_0 == 512
        message: >-
          From compute capability 9.0, 512 tokens select a fused kernel that is not set up for them.
        fix: Use float32, or another sequence length.
    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field type, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, tensor-size, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent,
          tensor size or relation between its arguments.

  "2": &version2
    interface: IPluginV2DynamicExt
    description: Takes sequences that are padded, or laid end to end.
    source:
      files:
        - plugin/bertQKVToContextPlugin/qkvToContextPluginLegacy.cpp
        - plugin/bertQKVToContextPlugin/mhaRunner.cu
      fuzzed: true
    releases: {added: "7.2", deprecated: "10.5", replacement: Use ONNX's Attention.}
    inputs: [qkv, mask, cu_seqlens, max_seqlen]
    inputs_optional: [mask, cu_seqlens, max_seqlen]
    outputs: [context]
    descriptions:
      qkv: "[T, 3 * E, 1, 1] with var_seqlen, and otherwise [S, B, 3 * E, 1, 1]."
      mask: Not read with var_seqlen. Otherwise each sequence's length, [B].
      cu_seqlens: "Where each sequence starts, and then T: [B + 1]."
      max_seqlen: Any tensor as long as the longest sequence.
      context: The shape of qkv, with E for 3 * E.
      type_id: The type of qkv. 0 is float32, 1 is float16, and 2 is int8.
      has_mask: 1 if there is a mask.
      hidden_size: E.
      num_heads: The number of heads.
      dq_probs: The value of one step of the int8 softmax.
      var_seqlen: 1 if the sequences are laid end to end.
      use_int8_scale_max: 1 scales the int8 softmax by each row's greatest value.

    input_dims:
      {qkv: {min: "=4", max: "=5"}, mask: {min: "=0", max: "=8"}, cu_seqlens: 1, max_seqlen: 1}
    input_dim_range:
      qkv: {min: "=1", max: "=pinf"}
      cu_seqlens: {min: "=2", max: "=65536"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any:
        qkv: [float32, float16, int8]
        mask:
          - float32
          - float16
          - bfloat16
          - int8
          - int32
          - int64
          - uint8
          - bool
          - float8_e4m3fn
          - int4
          - float4_e2m1fn
        cu_seqlens: int32
        max_seqlen:
          - float32
          - float16
          - bfloat16
          - int8
          - int32
          - int64
          - uint8
          - bool
          - float8_e4m3fn
          - int4
          - float4_e2m1fn
    supported_formats: {qkv: {int8: [CHW32, CHW4]}}

    attributes: [type_id, has_mask, hidden_size, num_heads, dq_probs, var_seqlen, use_int8_scale_max]
    attributes_required: [type_id, has_mask, hidden_size, num_heads]
    attribute_types:
      type_id: int32
      has_mask: int32
      hidden_size: int32
      num_heads: int32
      dq_probs: float32
      var_seqlen: int32
      use_int8_scale_max: int32
    attribute_length:
      type_id: 1
      has_mask: 1
      hidden_size: 1
      num_heads: 1
      dq_probs: 1
      var_seqlen: 1
      use_int8_scale_max: 1
    attribute_options:
      type_id: [0, 1, 2]
      has_mask: [0, 1]
      hidden_size: {min: "=1", max: "=pinf"}
      num_heads: {min: "=1", max: "=pinf"}
      dq_probs: {min: "0", max: "=pinf"}
      var_seqlen: [0, 1]
      use_int8_scale_max: [0, 1]
    attribute_defaults: {dq_probs: 0.007874016, var_seqlen: 0, use_int8_scale_max: 1}

    definitions:
      head: hidden_size // num_heads
    attribute_constraints:
      - rule: hidden_size MULTIPLE_OF num_heads
        message: The hidden size does not divide among the heads.
        fix: Set num_heads to a divisor of hidden_size.
        unchecked: true
      - rule: type_id in (1, 2) and has_mask and head <= 64 if var_seqlen else type_id != 2
        message: There is no kernel for these fields.
        fix: >-
          With var_seqlen, use float16 or int8, has_mask, and heads of at most 64. Without it, use
          float32 or float16.
    input_dim_constraints:
      - rule: type_id == type_code(qkv)
        message: type_id is not the type of the input.
        fix: Set type_id to 0 for float32, 1 for float16 or 2 for int8.
      - rule: present(mask) == has_mask
        message: has_mask does not say whether there is a mask.
        fix: Set it to 1 exactly when the node has a second input.
      - rule: present(cu_seqlens) == var_seqlen and present(max_seqlen) == var_seqlen
        message: The inputs are not those that var_seqlen says.
        fix: Pass cu_seqlens and max_seqlen exactly when var_seqlen is 1.
      - rule: rank(qkv) == 5 - var_seqlen and qkv[-2] == 1 and qkv[-1] == 1
        message: The input does not have the shape that var_seqlen says.
        fix: Pass qkv as [T, 3 * E, 1, 1] with var_seqlen, and as [S, B, 3 * E, 1, 1] without.
      - rule: qkv[-3] == 3 * hidden_size
        message: The input is not three times as wide as hidden_size.
        fix: Give each token 3 * hidden_size values.
        unchecked: true
      - rule: var_seqlen or not present(mask) or dtype(mask) == 'int32' and shape(mask) == (qkv_1,)
        message: The mask is not one length for each sequence.
        fix: Pass it as int32 [B].
      - rule: not present(max_seqlen) or max_seqlen_0 <= 512
        message: There is no kernel for sequences of over 512 tokens.
        fix: Shorten the sequences.
      - rule: >-
          not present(cu_seqlens) or all(0 <= value(cu_seqlens, b) <= value(cu_seqlens, b + 1) <=
          qkv_0 for b in range(min(cu_seqlens_0, 64) - 1))
        message: A sequence does not lie among the tokens.
        fix: Give cu_seqlens the running sum of the lengths, starting at 0.
        unchecked: true
      - rule: var_seqlen or qkv_0 * qkv_0 * qkv_1 * num_heads <= 2147483647
        message: The offsets into the scores overflow 32 bits.
        fix: Use a smaller batch, or shorter sequences.
        unchecked: true
      - rule: var_seqlen or qkv_1 <= 65535
        message: The batch size makes an invalid launch.
        fix: Use at most 65,535 sequences.
        unchecked: true
      - rule: type_id != 2 or (format(qkv) == 'CHW32') == (hidden_size MULTIPLE_OF 32)
        message: The int8 format does not suit the hidden size.
        fix: Use CHW32 if 32 divides hidden_size, and otherwise CHW4.

    output_dims:
      context: "*(hidden_size if i == rank(qkv) - 3 else qkv[i] for i in range(rank(qkv)))"
    output_types: {context: like qkv}

    warnings:
      - kind: allocates
        message: enqueue allocates host memory.
        fix: Use ONNX's Attention.
      - kind: wrong-result
        when: var_seqlen and head != 64
        message: A smaller head is padded to 32 or 64, and its scores are scaled for the padded size.
        fix: Use heads of 64.
      - kind: wrong-result
        when: var_seqlen and present(max_seqlen) and max_seqlen_0 > 384
        message: >-
          Compute capabilities 8.6 to 8.9 have no kernel for over 384 tokens, and enqueue then
          succeeds without writing.
        fix: Use sequences of at most 384 tokens on those GPUs.
    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: wrongly-accepted
        message: Offers every format for the inputs that it does not read.
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong rank, tensor size, field type, field length or field value.
      - finding: crash
        breaks:
          - input-count
          - input-rank
          - dimension-range
          - tensor-size
          - constraint
          - missing-attribute
          - attribute-type
          - attribute-value
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent,
          tensor size, relation between its arguments, set of fields, field type or field value.

  "3": &version3
    interface: IPluginV2DynamicExt
    description: Takes interleaved int8 sequences, laid end to end.
    source:
      {files: [plugin/bertQKVToContextPlugin/qkvToContextInt8InterleavedPluginLegacy.cpp], fuzzed: true}
    releases: {added: "7.2", deprecated: "10.5", replacement: Use ONNX's Attention.}
    inputs: [qkv, cu_seqlens, max_seqlen]
    outputs: [context]
    descriptions:
      qkv: "[1, 3 * E, T, 1], for the T tokens of all the sequences."
      cu_seqlens: "Where each sequence starts, and then T: [B + 1]."
      max_seqlen: Any tensor as long as the longest sequence.
      context: "[1, E, T, 1]."
      hidden_size: E.
      num_heads: The number of heads.
      dq_probs: The value of one step of the int8 softmax.
      use_int8_scale_max: 1 scales the int8 softmax by each row's greatest value.
      use_explicit_int8: 1 takes the scales from the two fields below.
      input_qkv_scale: The value of one step of qkv.
      output_ctx_scale: The value of one step of the output.

    input_dims: {qkv: 4, cu_seqlens: 1, max_seqlen: 1}
    input_dim_range:
      qkv: {min: "=1, =1, =1, =1", max: "=1, =pinf, =pinf, =1"}
      cu_seqlens: {min: "=2", max: "=65536"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      quantised:
        qkv: int8
        cu_seqlens: int32
        max_seqlen:
          - float32
          - float16
          - bfloat16
          - int8
          - int32
          - int64
          - uint8
          - bool
          - float8_e4m3fn
          - int4
          - float4_e2m1fn
    supported_formats: {qkv: {int8: [CHW32]}}

    attributes:
      - hidden_size
      - num_heads
      - dq_probs
      - use_int8_scale_max
      - use_explicit_int8
      - input_qkv_scale
      - output_ctx_scale
    attributes_required: [hidden_size, num_heads]
    attribute_types:
      hidden_size: int32
      num_heads: int32
      dq_probs: float32
      use_int8_scale_max: int32
      use_explicit_int8: int32
      input_qkv_scale: float32
      output_ctx_scale: float32
    attribute_length:
      hidden_size: 1
      num_heads: 1
      dq_probs: 1
      use_int8_scale_max: 1
      use_explicit_int8: 1
      input_qkv_scale: 1
      output_ctx_scale: 1
    attribute_options:
      hidden_size: {min: "=1", max: "=pinf"}
      num_heads: {min: "=1", max: "=pinf"}
      dq_probs: {min: "0", max: "=pinf"}
      use_int8_scale_max: [0, 1]
      use_explicit_int8: [0, 1]
      input_qkv_scale: {min: "0", max: "=pinf"}
      output_ctx_scale: {min: "0", max: "=pinf"}
    attribute_defaults:
      dq_probs: 0.007874016
      use_int8_scale_max: 1
      use_explicit_int8: 0
      input_qkv_scale: 1.0
      output_ctx_scale: 1.0

    attribute_constraints:
      - rule: hidden_size == 64 * num_heads
        message: The scores are scaled for heads of 64, whatever their size.
        fix: Use heads of 64.
        unchecked: true
    input_dim_constraints:
      - rule: qkv_1 == 3 * hidden_size
        message: The input is not three times as wide as hidden_size.
        fix: Pass qkv as [1, 3 * hidden_size, T, 1].
        unchecked: true
      - rule: max_seqlen_0 <= 384
        message: Tokens after the 384th of a sequence are left out.
        fix: Use sequences of at most 384 tokens.
        unchecked: true
      - rule: >-
          all(0 <= value(cu_seqlens, b) <= value(cu_seqlens, b + 1) <= qkv_2 for b in
          range(min(cu_seqlens_0, 64) - 1))
        message: A sequence does not lie among the tokens.
        fix: Give cu_seqlens the running sum of the lengths, starting at 0.
        unchecked: true

    output_dims:
      context: 1, hidden_size, qkv_2, 1
    output_types: {context: like qkv}

    warnings:
      - kind: allocates
        message: enqueue allocates host memory.
        fix: Use ONNX's Attention.
    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: wrongly-accepted
        breaks: [dimension-range, tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong extent, tensor size, field type, field length or field value.
      - finding: crash
        breaks: [input-count]
        message: Can end the process, instead of refusing, on a wrong number of inputs.

  "4":
    <<: *version1
    interface: IPluginV3
    source:
      files:
        - plugin/bertQKVToContextPlugin/qkvToContextPlugin.cpp
        - plugin/bertQKVToContextPlugin/mhaRunner.cu
      fuzzed: true
    releases: {added: "10.5", deprecated: "10.15", replacement: Use ONNX's Attention.}

    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field type, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent or
          relation between its arguments.

  "5":
    <<: *version2
    interface: IPluginV3
    source:
      files:
        - plugin/bertQKVToContextPlugin/qkvToContextPlugin.cpp
        - plugin/bertQKVToContextPlugin/mhaRunner.cu
      fuzzed: true
    releases: {added: "10.5", deprecated: "10.15", replacement: Use ONNX's Attention.}

    warnings:
      - kind: allocates
        message: enqueue allocates host memory.
        fix: Use ONNX's Attention.
      - kind: wrong-result
        when: var_seqlen and head != 64
        message: A smaller head is padded to 32 or 64, and its scores are scaled for the padded size.
        fix: Use heads of 64.
      - kind: wrong-result
        when: var_seqlen and present(max_seqlen) and max_seqlen_0 > 384
        message: >-
          Compute capabilities 8.6 to 8.9 have no kernel for over 384 tokens, and enqueue then
          succeeds without writing.
        fix: Use sequences of at most 384 tokens on those GPUs.
      - kind: wrong-result
        when: not var_seqlen and (dynamic(qkv, 0) or dynamic(qkv, 1))
        message: The plugin keeps the shape that it was built for, and ends the process at any other.
        fix: Fix the sequence length and the batch size, or use version 4.
      - kind: wrong-result
        when: var_seqlen and head != 64 and dynamic(qkv, 0)
        message: The workspace for padded heads is sized for -1 tokens.
        fix: Use heads of 64.
    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: wrongly-accepted
        message: Offers every format for the inputs that it does not read.
      - finding: crash
        when: not var_seqlen
        message: Ends the process at any shape but the one that it was built for.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field type, field length or field value.
      - finding: crash
        breaks:
          [input-rank, dimension-range, constraint, attribute-type, attribute-shape, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong rank, extent, relation between its
          arguments, field type, field length or field value.

  "6":
    <<: *version3
    interface: IPluginV3
    source: {files: [plugin/bertQKVToContextPlugin/qkvToContextInt8InterleavedPlugin.cpp], fuzzed: true}
    releases: {added: "10.5", deprecated: "10.15", replacement: Use ONNX's Attention.}

    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field type, field length or field value.
      - finding: crash
        breaks: [input-count]
        message: Can end the process, instead of refusing, on a wrong number of inputs.
