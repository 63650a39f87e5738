# yaml-language-server: $schema=../PluginConfig.schema.json
name: Reorg_TRT
extensions: 1
description: Darknet's reorg layer, which trades height and width for channels.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2Ext
    source:
      {files: [plugin/reorgPlugin/reorgPlugin.cpp, plugin/common/kernels/reorgForward.cu], fuzzed: true}
    releases: {deprecated: "10.12", replacement: Use ONNX's Reshape and Transpose.}
    inputs: [x]
    outputs: [y]
    descriptions:
      x: "[N, C, H, W]."
      y: The same elements, reordered.
      stride: The side of a block.

    input_dims: {x: 4}
    input_dim_range:
      x: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32}
    supported_formats: {}

    attributes: [stride]
    attributes_required: [stride]
    attribute_types: {stride: int32}
    attribute_length: {stride: 1}
    attribute_options: {stride: {min: "=1", max: "=pinf"}}

    input_dim_constraints:
      - rule: x_2 MULTIPLE_OF stride and x_3 MULTIPLE_OF stride
        message: The map does not divide into blocks.
        fix: Pad the height and width to multiples of stride.
      - rule: x_1 MULTIPLE_OF stride * stride
        message: >-
          The channels do not divide by the area of a block, so the kernel reads the wrong elements.
        fix: Use a multiple of stride * stride channels.
        unchecked: true

    output_dims:
      y: x_0, x_1 * stride * stride, x_2 // stride, x_3 // stride
    output_types: {y: float32}

    known_faults:
      - finding: wrongly-accepted
        breaks: [input-rank, dimension-range, tensor-size, attribute-shape]
        message: Can accept a wrong rank, extent, tensor size or field length.
      - finding: crash
        breaks: [input-count, input-type, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, input type or
          relation between its arguments.

  "2":
    <<: *version1
    interface: IPluginV2DynamicExt
    description: Computes its output's shape as if there were no batch axis, so hardly any call is safe.
    releases: {added: "10.0", deprecated: "10.12", replacement: Use ONNX's Reshape and Transpose.}

    input_dim_constraints:
      - rule: x_2 MULTIPLE_OF stride and x_3 MULTIPLE_OF stride
        message: The map does not divide into blocks.
        fix: Pad the height and width to multiples of stride.
      - rule: x_1 MULTIPLE_OF stride * stride
        message: >-
          The channels do not divide by the area of a block, so the kernel reads the wrong elements.
        fix: Use a multiple of stride * stride channels.
        unchecked: true
      - rule: x_3 == 1
        message: Version 2 leaves the width out of its output's shape, and writes beyond the output.
        fix: Use version 1, or ONNX's Reshape and Transpose.
        unchecked: true

    output_dims:
      y: x_0 * stride * stride, x_1 // stride, x_2 // stride

    known_faults:
      - finding: wrongly-accepted
        breaks: [input-rank, dimension-range, tensor-size, attribute-shape]
        message: Can accept a wrong rank, extent, tensor size or field length.
      - finding: crash
        breaks: [input-count, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs or relation between
          its arguments.
