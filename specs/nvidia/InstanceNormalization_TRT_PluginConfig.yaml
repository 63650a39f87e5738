# yaml-language-server: $schema=../PluginConfig.schema.json
name: InstanceNormalization_TRT
extensions: 1
description: >-
  Normalises each channel of each image. It needs cuDNN, and so does not run on Blackwell or later.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    source:
      {files: [plugin/instanceNormalizationPlugin/instanceNormalizationPluginLegacy.cu], fuzzed: true}
    releases: {added: "6.0", deprecated: "10.3", replacement: Use ONNX's InstanceNormalization.}
    inputs: [x]
    outputs: [y]
    descriptions:
      x: "[N, C, H, W] or [N, C, D, H, W]."
      y: The normalised maps.
      epsilon: Added to the variance.
      scales: C gains.
      bias: C offsets.
      relu: If positive, a leaky ReLU follows.
      alpha: Its slope below zero.

    input_dims: {x: {min: "=4", max: "=5"}}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any: {x: [float32, float16, int8]}
    supported_formats: {x: {float16: [linear, DHWC8], int8: [CDHW32]}}

    attributes: [epsilon, scales, bias, relu, alpha]
    attributes_required: [scales, bias]
    weights: [scales, bias]
    attribute_types: {epsilon: float32, scales: float32, bias: float32, relu: int32, alpha: float32}
    attribute_length: {epsilon: 1, scales: -1, bias: -1, relu: 1, alpha: 1}
    attribute_options: {epsilon: {min: "=0", max: "=pinf"}}
    attribute_defaults: {epsilon: 0.0, relu: 0, alpha: 0.0}

    attribute_constraints:
      - rule: size(bias) == size(scales)
        message: The scales and the bias have different lengths.
        fix: Give each one value for each channel.
    input_dim_constraints:
      - rule: x_1 >= 1 and size(scales) == x_1
        message: The weights do not have one value for each channel.
        fix: Give scales and bias C values.
        unchecked: true
      - rule: >-
          format(x) == 'linear' or rank(x) == 5 and x_1 MULTIPLE_OF (8 if format(x) == 'DHWC8' else
          32)
        message: A vectorised format needs volumes whose channels fill its vectors.
        fix: Use float16 or float32 in the linear format.

    output_dims:
      y: "*shape(x)"
    output_types: {y: like x}

    known_faults:
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank]
        message: Can end the process, instead of refusing, on a wrong number of inputs or rank.

  "2": &version2
    <<: *version1
    releases: {added: "8.6", deprecated: "10.12", replacement: Use ONNX's InstanceNormalization.}

  "3":
    <<: *version2
    interface: IPluginV3
    source: {files: [plugin/instanceNormalizationPlugin/instanceNormalizationPlugin.cu], fuzzed: true}
    releases: {added: "10.2"}

    warnings:
      - kind: wrong-result
        when: >-
          dynamic(x, 0) or dynamic(x, 1) or rank(x) == 5 and dtype(x) != 'float32' and (dynamic(x,
          2) or dynamic(x, 3) or dynamic(x, 4))
        message: The workspace is sized with -1 for each dynamic dimension.
        fix: Fix the shape, or use ONNX's InstanceNormalization.
    known_faults:
      - finding: out-of-bounds
        message: Sizes its workspace from the -1 of a dynamic dimension.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank]
        message: Can end the process, instead of refusing, on a wrong number of inputs or rank.
