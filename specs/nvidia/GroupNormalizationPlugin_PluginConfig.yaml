# yaml-language-server: $schema=../PluginConfig.schema.json
name: GroupNormalizationPlugin
interface: IPluginV2DynamicExt
extensions: 1
description: >-
  Normalises each group of channels of each image. It needs cuDNN, and so does not run on Blackwell
  or later.
source:
  library: TensorRT
  release: "11.1"
  files:
    - plugin/groupNormalizationPlugin/groupNormalizationPlugin.cpp
    - plugin/groupNormalizationPlugin/groupNormalizationKernel.cu
  fuzzed: true
releases: {added: "7.1", deprecated: "10.12", replacement: Use ONNX's GroupNormalization.}
versions:
  "1":
    inputs: [x, scale, bias]
    outputs: [y]
    descriptions:
      x: "[N, C, ...]."
      scale: C gains.
      bias: C offsets.
      y: The normalised maps.
      eps: Added to the variance.
      num_groups: The number of groups.

    input_dims: {x: {min: "=2", max: "=8"}, scale: {min: "=1", max: "=8"}, bias: {min: "=1", max: "=8"}}
    input_dim_range:
      x: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32, scale: float32, bias: float32}
    supported_formats: {}

    attributes: [eps, num_groups]
    attribute_types: {eps: float32, num_groups: int32}
    attribute_length: {eps: 1, num_groups: 1}
    attribute_options: {eps: {min: "0", max: "=pinf"}, num_groups: {min: "=1", max: "=pinf"}}
    attribute_defaults: {eps: 1.0e-05, num_groups: 1}

    input_dim_constraints:
      - rule: x_1 MULTIPLE_OF num_groups
        message: The channels do not divide into the groups.
        fix: Set num_groups to a divisor of C.
        unchecked: true
      - rule: size(scale) == x_1 and size(bias) == x_1
        message: The scale or the bias does not have one value for each channel.
        fix: Pass both as [C].
        unchecked: true
      - rule: x_0 <= 65535 and x_1 <= 65535
        message: The batch or the channels make an invalid launch.
        fix: Keep both under 65,536.
        unchecked: true

    output_dims:
      y: "*shape(x)"
    output_types: {y: float32}

    warnings:
      - kind: allocates
        when: dynamic(x, 0)
        message: Each change of the batch size allocates device memory and makes a blocking copy.
        fix: Fix the batch size, or use ONNX's GroupNormalization.
    known_faults:
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong rank, tensor size, field type, field length or field value.
