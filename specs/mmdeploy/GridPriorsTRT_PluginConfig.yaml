# yaml-language-server: $schema=../PluginConfig.schema.json
name: GridPriorsTRT
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: Repeats A base anchors at every cell of a map.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/grid_priors/trt_grid_priors.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/grid_priors/trt_grid_priors_kernel.cu
versions:
  "1":
    inputs: [base_anchors, rows, columns]
    outputs: [anchors]
    descriptions:
      base_anchors: Corners, [A, 4]. They must fit in 48 KiB of shared memory.
      rows: Any tensor whose first dimension is the map's height.
      columns: Any tensor whose first dimension is the map's width.
      anchors: The anchors of each cell, row by row.
      stride_h: The step between rows, in pixels.
      stride_w: The step between columns, in pixels.

    input_dims: {base_anchors: 2, rows: {min: "=1", max: "=8"}, columns: {min: "=1", max: "=8"}}
    input_dim_range:
      base_anchors: {min: "=1, =0", max: "=3072, =pinf"}
      rows: {min: "=1", max: "=pinf"}
      columns: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      any:
        base_anchors: float32
        rows:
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
        columns:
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

    attributes: [stride_h, stride_w]
    attribute_types: {stride_h: int32, stride_w: int32}
    attribute_length: {stride_h: 1, stride_w: 1}
    attribute_defaults: {stride_h: 1, stride_w: 1}

    input_dim_constraints:
      - rule: base_anchors_1 == 4
        message: An anchor does not have four coordinates.
        fix: Pass base_anchors as [A, 4].
        unchecked: true

    output_dims:
      anchors: rows_0 * columns_0 * base_anchors_0, 4
    output_types: {anchors: float32}
