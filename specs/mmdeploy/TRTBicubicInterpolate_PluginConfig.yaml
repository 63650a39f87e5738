# yaml-language-server: $schema=../PluginConfig.schema.json
name: TRTBicubicInterpolate
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: Enlarges feature maps by whole factors, with bicubic interpolation.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/bicubic_interpolate/trt_bicubic_interpolate.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/bicubic_interpolate/trt_bicubic_interpolate_kernel.cu
versions:
  "1":
    inputs: [x]
    outputs: [y]
    descriptions:
      x: "[N, C, H, W]."
      y: The enlarged maps.
      scale_factor: (height, width). Each is rounded down.
      align_corners: If not 0, the corner pixels of the input and the output coincide.

    input_dims: {x: 4}
    input_dim_range:
      x: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32}
    supported_formats: {}

    attributes: [scale_factor, align_corners]
    attributes_required: [scale_factor]
    attribute_types: {scale_factor: float32, align_corners: int32}
    attribute_length: {scale_factor: 2, align_corners: 1}
    attribute_options: {scale_factor: {min: "=1", max: "=pinf"}}
    attribute_defaults: {align_corners: 1}

    output_dims:
      y: x_0, x_1, x_2 * floor(scale_factor_0), x_3 * floor(scale_factor_1)
    output_types: {y: float32}

    warnings:
      - kind: wrong-result
        when: any(scale_factor[i] != floor(scale_factor[i]) for i in range(2))
        message: >-
          The plugin drops the fraction of a scale factor, so its result is smaller than PyTorch's.
        fix: Use ONNX's Resize in cubic mode.
