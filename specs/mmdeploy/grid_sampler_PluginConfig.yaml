# yaml-language-server: $schema=../PluginConfig.schema.json
name: grid_sampler
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: PyTorch's grid_sample, in two or three dimensions.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/grid_sampler/trt_grid_sampler.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/grid_sampler/trt_grid_sampler_kernel.cu
versions:
  "1":
    inputs: [x, grid]
    outputs: [y]
    descriptions:
      x: "[N, C, H, W] or [N, C, D, H, W]."
      grid: Positions in [-1, 1], as [N, H', W', 2] or [N, D', H', W', 3].
      y: The samples, with the channels of x and the extents of grid.
      interpolation_mode: 0 is linear, and 1 is nearest. There is no cubic mode.
      padding_mode: 0 is zeros, 1 is border, and 2 is reflection.
      align_corners: If not 0, -1 and 1 are the centres of the corner pixels.

    input_dims: {x: {min: "=4", max: "=5"}, grid: {min: "=4", max: "=5"}}
    input_dim_range:
      x: {min: "=1", max: "=pinf"}
      grid: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32, grid: float32}
    supported_formats: {}

    attributes: [interpolation_mode, padding_mode, align_corners]
    attribute_types: {interpolation_mode: int32, padding_mode: int32, align_corners: int32}
    attribute_length: {interpolation_mode: 1, padding_mode: 1, align_corners: 1}
    attribute_options: {interpolation_mode: [0, 1], padding_mode: [0, 1, 2]}
    attribute_defaults: {interpolation_mode: 0, padding_mode: 0, align_corners: 0}

    input_dim_constraints:
      - rule: rank(grid) == rank(x) and grid[-1] == rank(x) - 2
        message: The grid does not have a coordinate for each axis of the map.
        fix: Pass grid as [N, H', W', 2], or as [N, D', H', W', 3] for volumes.
        unchecked: true
      - rule: grid_0 == x_0
        message: The input and the grid have different batch sizes.
        fix: Expand the grid to the batch of the input.
        unchecked: true

    output_dims:
      y: x_0, x_1, *(grid[1 + i] for i in range(rank(grid) - 2))
    output_types: {y: float32}
