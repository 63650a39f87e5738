# yaml-language-server: $schema=../PluginConfig.schema.json
name: ScatterElements
extensions: 1
description: ONNX's ScatterElements with a reduction. bfloat16 needs compute capability 8.0.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    source:
      files:
        - plugin/scatterElementsPlugin/scatterElementsPluginLegacy.cpp
        - plugin/scatterElementsPlugin/scatterElementsPluginKernel.cu
      fuzzed: true
    releases: {added: "10.0", deprecated: "10.3", replacement: Use version 2.}
    inputs: [data, indices, updates]
    outputs: [output]
    descriptions:
      data: The tensor that is copied.
      indices: The position of each update along axis. One that is out of range writes out of bounds.
      updates: The values, with the shape of indices.
      output: data, with the updates combined into it.
      reduction: How an update is combined with what is there.
      axis: The axis that is indexed. It cannot count from the end.

    input_dims:
      {data: {min: "=1", max: "=8"}, indices: {min: "=1", max: "=8"}, updates: {min: "=1", max: "=8"}}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {data: float32, indices: int64, updates: float32}
      half: {data: float16, indices: int64, updates: float16}
      bfloat: {data: bfloat16, indices: int64, updates: bfloat16}
      int: {data: int32, indices: int64, updates: int32}
      long: {data: int64, indices: int64, updates: int64}
    supported_formats: {}

    attributes: [reduction, axis]
    attributes_required: [reduction]
    attribute_types: {reduction: char, axis: int32}
    attribute_length: {reduction: -1, axis: 1}
    attribute_options: {reduction: [add, mul, min, max, mean], axis: {min: "=0", max: "=7"}}
    attribute_defaults: {axis: 0}

    definitions:
      comparable: rank(updates) == rank(data) and axis < rank(data)
      is_outermost(i): i < axis and all(updates[j] == 1 for j in range(i))
    input_dim_constraints:
      - rule: axis < rank(data)
        message: The axis does not exist.
        fix: Count it from 0, below the rank of data.
        unchecked: true
      - rule: rank(indices) == rank(data) and shape(updates) == shape(indices)
        message: The indices and the updates differ in shape, or do not have the rank of the data.
        fix: Give one index for each update.
        unchecked: true
      - rule: >-
          not comparable or size(updates) == 0 or all(i == axis or updates[i] == data[i] or
          is_outermost(i) and updates[i] < data[i] for i in range(rank(data)))
        message: The updates differ from the data off the axis, so they land in the wrong places.
        fix: Give them the extents of data on every other axis.
        unchecked: true
      - rule: >-
          not comparable or all(0 <= value(indices, i) < data[axis] for i in
          range(min(size(indices), 64)))
        message: An index is out of range, so the kernel writes out of bounds.
        fix: Count from 0. Negative indices do not wrap.
        unchecked: true

    output_dims:
      output: "*shape(data)"
    output_types: {output: like data}

    warnings:
      - kind: not-repeatable
        when: reduction not in ('min', 'max') and dtype(data) not in ('int32', 'int64')
        message: Updates of one element are combined by floating-point atomics, in any order.
        fix: Use distinct indices, or accept results that differ by rounding.
      - kind: wrong-result
        when: reduction == 'mean'
        message: The mean is never divided by its count, so it is a sum.
        fix: Use add, and divide by the counts.
    known_faults:
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [input-count, input-rank, tensor-size, attribute-type, attribute-shape, attribute-value]
        message: >-
          Can accept a wrong number of inputs, rank, tensor size, field type, field length or field
          value.
      - finding: crash
        breaks: [input-count, input-rank]
        message: Can end the process, instead of refusing, on a wrong number of inputs or rank.

  "2":
    <<: *version1
    interface: IPluginV3
    source:
      files:
        - plugin/scatterElementsPlugin/scatterElementsPlugin.cpp
        - plugin/scatterElementsPlugin/scatterElementsPluginKernel.cu
      fuzzed: true
    releases: {added: "10.3"}

    input_dim_constraints:
      - rule: axis < rank(data)
        message: The axis does not exist.
        fix: Count it from 0, below the rank of data.
        unchecked: true
      - rule: rank(indices) == rank(data) and shape(updates) == shape(indices)
        message: The indices and the updates differ in shape, or do not have the rank of the data.
        fix: Give one index for each update.
      - rule: >-
          not comparable or size(updates) == 0 or all(i == axis or updates[i] == data[i] or
          is_outermost(i) and updates[i] < data[i] for i in range(rank(data)))
        message: The updates differ from the data off the axis, so they land in the wrong places.
        fix: Give them the extents of data on every other axis.
        unchecked: true
      - rule: >-
          not comparable or all(0 <= value(indices, i) < data[axis] for i in
          range(min(size(indices), 64)))
        message: An index is out of range, so the kernel writes out of bounds.
        fix: Count from 0. Negative indices do not wrap.
        unchecked: true

    known_faults:
      - finding: wrongly-refused
        message: >-
          Takes a terminating zero for part of reduction. The parser's own ScatterElements passes
          none.
      - finding: field-differs
        message: Declares its fields without their types.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field type, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, constraint, attribute-type, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, relation
          between its arguments, field type or field value.
