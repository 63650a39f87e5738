# yaml-language-server: $schema=../PluginConfig.schema.json
name: TRTInstanceNormalization
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: Normalises each channel of each image. It needs TensorRT's cuDNN handle.
source:
  library: mmdeploy
  release: 1.3.1
  files: [csrc/mmdeploy/backend_ops/tensorrt/instance_norm/trt_instance_norm.cpp]
versions:
  "1":
    inputs: [x, scale, bias]
    outputs: [y]
    descriptions:
      x: "[N, C, L] or [N, C, H, W]."
      scale: C gains.
      bias: C offsets.
      y: The normalised maps.
      epsilon: Added to the variance.

    input_dims: {x: {min: "=3", max: "=4"}, scale: {min: "=1", max: "=4"}, bias: {min: "=1", max: "=4"}}
    input_dim_range:
      x: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any: {x: [float32, float16], scale: float32, bias: float32}
    supported_formats: {}

    attributes: [epsilon]
    attribute_types: {epsilon: float32}
    attribute_length: {epsilon: 1}
    attribute_options: {epsilon: {min: "=0", max: "=pinf"}}
    attribute_defaults: {epsilon: 1.0e-05}

    input_dim_constraints:
      - rule: size(scale) == x_1 and size(bias) == x_1
        message: The scale or the bias does not have one value for each channel.
        fix: Pass both as [C].
        unchecked: true

    output_dims:
      y: "*shape(x)"
    output_types: {y: like x}
