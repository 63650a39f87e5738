# yaml-language-server: $schema=../PluginConfig.schema.json
name: DisentangledAttention_TRT
extensions: 1
description: >-
  DeBERTa's attention scores: the sum of three terms, two of them gathered by relative position.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    source:
      files:
        - plugin/disentangledAttentionPlugin/disentangledAttentionPluginLegacy.cpp
        - plugin/disentangledAttentionPlugin/disentangledKernel.cu
      fuzzed: true
    releases: {added: "8.4", deprecated: "10.11", replacement: Use version 2.}
    inputs: [content, to_position, from_position]
    outputs: [scores]
    descriptions:
      content: Content-to-content scores, [N, S, S], with the heads folded into N.
      to_position: Content-to-position scores, [N, S, 2 * span].
      from_position: Position-to-content scores, [N, S, 2 * span].
      scores: "[N, S, S]."
      span: The number of buckets of relative position on each side.
      factor: Scales the sum.

    input_dims: {content: 3, to_position: 3, from_position: 3}
    input_dim_range:
      content: {min: "=1, =1, =1", max: "=65535, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {content: float32, to_position: float32, from_position: float32}
      half: {content: float16, to_position: float16, from_position: float16}
      quantised: {content: int8, to_position: int8, from_position: int8}
    supported_formats: {}

    attributes: [span, factor]
    attributes_required: [span, factor]
    attribute_types: {span: int32, factor: float32}
    attribute_length: {span: 1, factor: 1}
    attribute_options: {span: {min: "=1", max: "=pinf"}, factor: {min: "0", max: "1"}}

    input_dim_constraints:
      - rule: content_2 == content_1
        message: The content scores are not square.
        fix: Pass them as [N, S, S].
        unchecked: true
      - rule: >-
          shape(to_position) == (content_0, content_1, 2 * span) and shape(from_position) ==
          shape(to_position)
        message: The position scores do not match the content scores and the span.
        fix: Pass both as [N, S, 2 * span].
        unchecked: true
      - rule: content_1 MULTIPLE_OF 64
        message: The kernel works on whole tiles of 64, and writes beyond the output.
        fix: Pad the sequence to a multiple of 64.
        unchecked: true

    output_dims:
      scores: "*shape(content)"
    output_types: {scores: like content}

    warnings:
      - kind: wrong-result
        when: dtype(content) == 'int8'
        message: The factor is cast to int8, which makes it and every result 0.
        fix: Use float16 or float32.
    known_faults:
      - finding: wrongly-accepted
        breaks:
          - input-count
          - input-rank
          - tensor-size
          - missing-attribute
          - attribute-type
          - attribute-shape
          - attribute-value
        message: >-
          Can accept a wrong number of inputs, rank, tensor size, set of fields, field type, field
          length or field value.

  "2":
    <<: *version1
    interface: IPluginV3
    source:
      files:
        - plugin/disentangledAttentionPlugin/disentangledAttentionPlugin.cpp
        - plugin/disentangledAttentionPlugin/disentangledKernel.cu
      fuzzed: true
    releases: {added: "10.11"}

    known_faults:
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field length or field value.
