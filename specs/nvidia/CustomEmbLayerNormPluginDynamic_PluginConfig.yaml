# yaml-language-server: $schema=../PluginConfig.schema.json
name: CustomEmbLayerNormPluginDynamic
extensions: 1
description: >-
  BERT's embedding: the layer normalisation of the sum of a word's, a segment's and a position's
  rows.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    description: Takes padded sequences.
    source:
      files:
        - plugin/embLayerNormPlugin/embLayerNormPluginLegacy.cpp
        - plugin/embLayerNormPlugin/embLayerNormKernel.cu
      fuzzed: true
    releases: {added: "7.0", deprecated: "10.6", replacement: Use version 6.}
    inputs: [input_ids, segment_ids, input_mask]
    outputs: [embedded, mask]
    descriptions:
      input_ids: Words, [S, B]. One that is out of range leaves its row undefined.
      segment_ids: "[S, B]."
      input_mask: 1 for a real token, [S, B].
      embedded: "[S, B, E, 1, 1]."
      mask: >-
        Each sequence's length, or its packed mask. The shape is that on a GPU with the fused
        kernels.
      bert_embeddings_layernorm_beta: E offsets.
      bert_embeddings_layernorm_gamma: E gains.
      bert_embeddings_word_embeddings: A row of E values for each word.
      bert_embeddings_token_type_embeddings: A row for each segment.
      bert_embeddings_position_embeddings: A row for each position.
      output_fp16: If not 0, the rows are float16.
      full_mask: If not 0, the mask must be packed.
      mha_type_id: >-
        The type of the attention that reads the mask. 1 and 2 pack it where there is a fused
        kernel.

    input_dims: {input_ids: 2, segment_ids: 2, input_mask: 2}
    input_dim_range:
      input_ids: {min: "=1, =1", max: "=pinf, =65535"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      whole: {input_ids: int32, segment_ids: int32, input_mask: int32}
    supported_formats: {}

    attributes:
      - bert_embeddings_layernorm_beta
      - bert_embeddings_layernorm_gamma
      - bert_embeddings_word_embeddings
      - bert_embeddings_token_type_embeddings
      - bert_embeddings_position_embeddings
      - output_fp16
      - full_mask
      - mha_type_id
    attributes_required:
      - bert_embeddings_layernorm_beta
      - bert_embeddings_layernorm_gamma
      - bert_embeddings_word_embeddings
      - bert_embeddings_token_type_embeddings
      - bert_embeddings_position_embeddings
    weights:
      - bert_embeddings_layernorm_beta
      - bert_embeddings_layernorm_gamma
      - bert_embeddings_word_embeddings
      - bert_embeddings_token_type_embeddings
      - bert_embeddings_position_embeddings
    attribute_types:
      bert_embeddings_layernorm_beta: [float32, float16]
      bert_embeddings_layernorm_gamma: [float32, float16]
      bert_embeddings_word_embeddings: [float32, float16]
      bert_embeddings_token_type_embeddings: [float32, float16]
      bert_embeddings_position_embeddings: [float32, float16]
      output_fp16: int32
      full_mask: int32
      mha_type_id: int32
    attribute_length:
      bert_embeddings_layernorm_beta: -1
      bert_embeddings_layernorm_gamma: -1
      bert_embeddings_word_embeddings: -1
      bert_embeddings_token_type_embeddings: -1
      bert_embeddings_position_embeddings: -1
      output_fp16: 1
      full_mask: 1
      mha_type_id: 1
    attribute_options: {mha_type_id: [0, 1, 2, 3]}
    attribute_defaults: {output_fp16: 0, full_mask: 0, mha_type_id: 0}

    definitions:
      E: size(bert_embeddings_layernorm_beta)
      words: size(bert_embeddings_word_embeddings)
      segments: size(bert_embeddings_token_type_embeddings)
      positions: size(bert_embeddings_position_embeddings)
      fused_size: 6144 if input_ids_0 == 384 else 512 if input_ids_0 in (64, 96, 128) else 1
    attribute_constraints:
      - rule: E >= 1 and size(bert_embeddings_layernorm_gamma) == E
        message: gamma and beta are empty, or have different lengths.
        fix: Give each one value for each element of a row.
      - rule: words MULTIPLE_OF E and segments MULTIPLE_OF E and positions MULTIPLE_OF E
        message: A table does not divide into rows as long as beta.
        fix: Give each table rows of E values.
      - rule: words >= 1 and segments >= 1
        message: A table is empty, so no row of the output is written.
        fix: Give each table at least one row.
        unchecked: true
    input_dim_constraints:
      - rule: shape(segment_ids) == shape(input_ids) and shape(input_mask) == shape(input_ids)
        message: The three inputs have different shapes.
        fix: Pass each as [S, B].
      - rule: not full_mask or input_ids_0 in (64, 96, 128, 384)
        message: There is no packed mask for this sequence length.
        fix: Pad to 64, 96, 128 or 384 tokens, or set full_mask to 0.
      - rule: input_ids_0 * E <= positions
        message: The sequence is longer than the table of positions, so the kernel reads beyond it.
        fix: Shorten the sequence. It is the first dimension, and the batch is the second.
        unchecked: true

    output_dims:
      embedded: input_ids_0, input_ids_1, E, 1, 1
      mask: input_ids_1, fused_size if full_mask or mha_type_id in (1, 2) else 1
    output_types: {embedded: "'float16' if output_fp16 else 'float32'", mask: int32}

    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape]
        message: Can accept a wrong tensor size or field length.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, constraint, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent,
          relation between its arguments or field type.

  "2": &version2
    interface: IPluginV2DynamicExt
    description: Takes sequences laid end to end.
    source:
      files:
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenPluginLegacy.cpp
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenKernelHFace.cu
      fuzzed: true
    releases: {added: "7.2", deprecated: "10.4", replacement: Use version 4.}
    inputs: [input_ids, segment_ids, cu_seqlens, max_seqlen]
    outputs: [embedded, mask]
    descriptions:
      input_ids: The words of all the sequences, [T]. One that is out of range leaves its row undefined.
      segment_ids: "[T]."
      cu_seqlens: "Where each sequence starts, and then T: [B + 1]."
      max_seqlen: Any tensor as long as the longest sequence.
      embedded: "[T, E, 1, 1]."
      mask: A scalar that is never written.
      bert_embeddings_layernorm_beta: E offsets.
      bert_embeddings_layernorm_gamma: E gains.
      bert_embeddings_word_embeddings: A row of E values for each word.
      bert_embeddings_token_type_embeddings: A row for each segment.
      bert_embeddings_position_embeddings: A row for each position.
      output_fp16: If not 0, the rows are float16.

    input_dims: {input_ids: 1, segment_ids: 1, cu_seqlens: 1, max_seqlen: 1}
    input_dim_range:
      cu_seqlens: {min: "=2", max: "=65536"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      whole:
        input_ids: int32
        segment_ids: int32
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
    supported_formats: {}

    attributes:
      - bert_embeddings_layernorm_beta
      - bert_embeddings_layernorm_gamma
      - bert_embeddings_word_embeddings
      - bert_embeddings_token_type_embeddings
      - bert_embeddings_position_embeddings
      - output_fp16
    attributes_required:
      - bert_embeddings_layernorm_beta
      - bert_embeddings_layernorm_gamma
      - bert_embeddings_word_embeddings
      - bert_embeddings_token_type_embeddings
      - bert_embeddings_position_embeddings
    weights:
      - bert_embeddings_layernorm_beta
      - bert_embeddings_layernorm_gamma
      - bert_embeddings_word_embeddings
      - bert_embeddings_token_type_embeddings
      - bert_embeddings_position_embeddings
    attribute_types:
      bert_embeddings_layernorm_beta: [float32, float16]
      bert_embeddings_layernorm_gamma: [float32, float16]
      bert_embeddings_word_embeddings: [float32, float16]
      bert_embeddings_token_type_embeddings: [float32, float16]
      bert_embeddings_position_embeddings: [float32, float16]
      output_fp16: int32
    attribute_length:
      bert_embeddings_layernorm_beta: -1
      bert_embeddings_layernorm_gamma: -1
      bert_embeddings_word_embeddings: -1
      bert_embeddings_token_type_embeddings: -1
      bert_embeddings_position_embeddings: -1
      output_fp16: 1
    attribute_defaults: {output_fp16: 0}

    definitions:
      E: size(bert_embeddings_layernorm_beta)
      words: size(bert_embeddings_word_embeddings)
      segments: size(bert_embeddings_token_type_embeddings)
      positions: size(bert_embeddings_position_embeddings)
    attribute_constraints:
      - rule: E >= 1 and size(bert_embeddings_layernorm_gamma) == E
        message: gamma and beta are empty, or have different lengths.
        fix: Give each one value for each element of a row.
      - rule: words MULTIPLE_OF E and segments MULTIPLE_OF E and positions MULTIPLE_OF E
        message: A table does not divide into rows as long as beta.
        fix: Give each table rows of E values.
      - rule: words >= 1 and segments >= 1
        message: A table is empty, so no row of the output is written.
        fix: Give each table at least one row.
        unchecked: true
    input_dim_constraints:
      - rule: segment_ids_0 == input_ids_0
        message: The words and the segments have different lengths.
        fix: Give one segment for each word.
      - rule: max_seqlen_0 <= 384
        message: Tokens after the 384th of a sequence are left unwritten.
        fix: Use sequences of at most 384 tokens.
        unchecked: true
      - rule: max_seqlen_0 * E <= positions
        message: A sequence may be longer than the table of positions, so the kernel reads beyond it.
        fix: Shorten max_seqlen, or add rows to the table.
        unchecked: true
      - rule: >-
          all(0 <= value(cu_seqlens, b) <= value(cu_seqlens, b + 1) <= input_ids_0 for b in
          range(min(cu_seqlens_0, 64) - 1))
        message: A sequence does not lie among the tokens.
        fix: Give cu_seqlens the running sum of the lengths, starting at 0.
        unchecked: true

    output_dims:
      embedded: input_ids_0, E, 1, 1
      mask: []
    output_types: {embedded: "'float16' if output_fp16 else 'float32'", mask: int32}

    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape]
        message: Can accept a wrong tensor size or field length.
      - finding: crash
        breaks: [input-count, input-rank, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank or field type.

  "3": &version3
    <<: *version2
    description: Takes sequences laid end to end, and also gives the sum.
    source:
      files:
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenPluginLegacy.cpp
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenKernelMTron.cu
      fuzzed: true
    releases: {added: "8.0", deprecated: "10.4", replacement: Use version 5.}
    outputs: [embedded, total]
    descriptions:
      input_ids: The words of all the sequences, [T]. One that is out of range leaves its row undefined.
      segment_ids: "[T]."
      cu_seqlens: "Where each sequence starts, and then T: [B + 1]."
      max_seqlen: Any tensor as long as the longest sequence.
      embedded: "[T, E, 1, 1]."
      total: The sum, before it is normalised.
      bert_embeddings_layernorm_beta: E offsets.
      bert_embeddings_layernorm_gamma: E gains.
      bert_embeddings_word_embeddings: A row of E values for each word.
      bert_embeddings_token_type_embeddings: A row for each segment.
      bert_embeddings_position_embeddings: A row for each position.
      output_fp16: If not 0, the rows are float16.

    output_dims:
      embedded: input_ids_0, E, 1, 1
      total: input_ids_0, E, 1, 1
    output_types:
      embedded: "'float16' if output_fp16 else 'float32'"
      total: "'float16' if output_fp16 else 'float32'"

  "4":
    <<: *version2
    interface: IPluginV3
    source:
      files:
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenPlugin.cpp
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenKernelHFace.cu
      fuzzed: true
    releases: {added: "10.4"}

    warnings:
      - kind: wrong-result
        message: >-
          The engine stores output_fp16 from a variable that no longer exists, so a loaded plugin
          may take the wrong type and end the process.
        fix: Use version 2.
    known_faults:
      - finding: [crash, state-lost]
        message: Serialises output_fp16 from a local variable that no longer exists.
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape]
        message: Can accept a wrong tensor size or field length.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, tensor-size, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent,
          tensor size or field type.

  "5":
    <<: *version3
    interface: IPluginV3
    source:
      files:
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenPlugin.cpp
        - plugin/embLayerNormPlugin/embLayerNormVarSeqlenKernelMTron.cu
      fuzzed: true
    releases: {added: "10.4"}

    warnings:
      - kind: wrong-result
        message: >-
          The engine stores output_fp16 from a variable that no longer exists, so a loaded plugin
          may take the wrong type and end the process.
        fix: Use version 3.
    known_faults:
      - finding: [crash, state-lost]
        message: Serialises output_fp16 from a local variable that no longer exists.
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape]
        message: Can accept a wrong tensor size or field length.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, tensor-size, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent,
          tensor size or field type.

  "6":
    <<: *version1
    interface: IPluginV3
    source:
      files:
        - plugin/embLayerNormPlugin/embLayerNormPlugin.cpp
        - plugin/embLayerNormPlugin/embLayerNormKernel.cu
      fuzzed: true
    releases: {added: "10.6"}
