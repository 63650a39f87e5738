# yaml-language-server: $schema=../PluginConfig.schema.json
name: ResizeNearest_TRT
interface: IPluginV2Ext
extensions: 1
description: Scales feature maps by nearest neighbour.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/resizeNearestPlugin/resizeNearestPlugin.cpp, plugin/common/kernels/maskRCNNKernels.cu]
  fuzzed: true
releases: {added: "6.0", deprecated: "10.12", replacement: Use ONNX's Resize.}
versions:
  "1":
    inputs: [x]
    outputs: [y]
    descriptions:
      x: "[N, C, H, W]."
      y: The scaled maps.
      scale: The factor along both axes.

    input_dims: {x: 4}
    input_dim_range:
      x: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32}
    supported_formats: {}

    attributes: [scale]
    attributes_required: [scale]
    attribute_types: {scale: float32}
    attribute_length: {scale: 1}
    attribute_options: {scale: {min: "0", max: "=pinf"}}

    definitions:
      scaled(length): floor(float32(length * scale))
    input_dim_constraints:
      - rule: scaled(x_2) >= 1 and scaled(x_3) >= 1
        message: The result is empty.
        fix: Use a greater scale.
        unchecked: true

    output_dims:
      y: x_0, x_1, scaled(x_2), scaled(x_3)
    output_types: {y: float32}

    warnings:
      - kind: wrong-result
        message: >-
          Since TensorRT 10.0, serialising the plugin overruns its buffer and ends the process, so
          no engine can be built.
        fix: Use ONNX's Resize.
    known_faults:
      - finding: crash
        message: Serialises 64-bit extents into room for 32-bit ones, and ends the process.
      - finding: crash
        breaks: [input-count, input-rank, input-type, dimension-range, tensor-size, attribute-shape]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, input type,
          extent, tensor size or field length.
