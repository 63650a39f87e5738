# yaml-language-server: $schema=../PluginConfig.schema.json
name: TopkLastDim
interface: IPluginV3
extensions: 1
description: The k greatest or least values along an axis, in order, with their positions.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/topkLastDimPlugin/topkLastDimPlugin.cpp, plugin/common/kernels/topkLastDim.cu]
  fuzzed: true
releases: {added: "11.0"}
versions:
  "1":
    inputs: [x]
    outputs: [values, indices]
    descriptions:
      x: Any shape that is not empty.
      values: The values.
      indices: Their positions along the axis.
      type_id: The type of x. 0 is float32, 1 is float16, 3 is int32, and 7 is bfloat16.
      k: How many values are kept.
      is_largest: 1 keeps the greatest, and 0 the least.
      axis: The axis that is searched.

    input_dims: {x: {min: "=1", max: "=8"}}
    input_dim_range:
      x: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any: {x: [float32, float16, int32, bfloat16]}
    supported_formats: {}

    attributes: [type_id, k, is_largest, axis]
    attributes_required: [type_id, k, is_largest]
    attribute_types: {type_id: int32, k: int32, is_largest: int32, axis: int32}
    attribute_length: {type_id: 1, k: 1, is_largest: 1, axis: 1}
    attribute_options:
      type_id: [0, 1, 3, 7]
      k: {min: "=1", max: "=pinf"}
      is_largest: [0, 1]
      axis: {min: "=-8", max: "=7"}
    attribute_defaults: {axis: -1}

    definitions:
      at: axis % rank(x)
    input_dim_constraints:
      - rule: type_id == type_code(x)
        message: type_id is not the type of the input.
        fix: Set it to 0 for float32, 1 for float16, 3 for int32 or 7 for bfloat16.
      - rule: -rank(x) <= axis < rank(x)
        message: The axis does not exist.
        fix: Count it from 0, or back from -1.
      - rule: k <= x[at]
        message: k is above the length of the axis.
        fix: Lower k, or pad the axis.
        unchecked: true
      - rule: x[at] <= 1073737728
        message: The length of the axis overflows the size of the launch.
        fix: Search fewer than 2^30 - 4,096 values.
        unchecked: true

    output_dims:
      values: "*(k if i == at else x[i] for i in range(rank(x)))"
      indices: "*(k if i == at else x[i] for i in range(rank(x)))"
    output_types: {values: like x, indices: int32}

    warnings:
      - kind: allocates
        message: enqueue allocates host memory.
        fix: Use ONNX's TopK.
      - kind: waits
        when: size(x) > 300 * x[at]
        message: >-
          With more than a few hundred rows, the sort reads sizes back from the device and waits for
          them.
        fix: Use ONNX's TopK.
    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: [wait-in-enqueue, blocking-copy]
        when: size(x) > 300 * x[at]
        message: Its sort reads sizes back from the device, and waits for them.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape]
        message: Can accept a wrong tensor size or field length.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, tensor-size, constraint, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent,
          tensor size, relation between its arguments or field value.
