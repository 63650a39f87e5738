# yaml-language-server: $schema=../PluginConfig.schema.json
name: MultilevelCropAndResize_TRT
interface: IPluginV2Ext
extensions: 1
description: >-
  Resamples each (y1, x1, y2, x2) region, in pixels, to a square grid, from the one of five levels
  that suits its size.
source:
  library: TensorRT
  release: "11.1"
  files:
    - plugin/multilevelCropAndResizePlugin/multilevelCropAndResizePlugin.cpp
    - plugin/common/kernels/maskRCNNKernels.cu
  fuzzed: true
releases: {added: "7.1", deprecated: "10.12", replacement: Use ONNX's RoiAlign on each level.}
versions:
  "1":
    inputs: [rois, maps]
    inputs_repeated: {maps: {min: "=5", max: "=5"}}
    outputs: [pooled]
    descriptions:
      rois: "[B, R, 4]."
      maps: A map for each level, finest first, [B, C, H, W].
      pooled: One grid for each region.
      pooled_size: Bins along each side.
      image_size: The image's (channels, height, width).

    input_dims: {rois: 3, maps: 4}
    input_dim_range:
      rois: {min: "=1, =1, =0", max: "=pinf, =65535, =pinf"}
      maps: {min: "=0, =0, =0, =0", max: "=pinf, =65535, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {rois: float32, maps: float32}
      half: {rois: float16, maps: float16}
    supported_formats: {}

    attributes: [pooled_size, image_size]
    attributes_required: [pooled_size]
    attribute_types: {pooled_size: int32, image_size: int32}
    attribute_length: {pooled_size: 1, image_size: 3}
    attribute_options: {pooled_size: {min: "=1", max: "=pinf"}, image_size: {min: "=1", max: "=pinf"}}
    attribute_defaults: {image_size: [3, 832, 1344]}

    input_dim_constraints:
      - rule: rois_2 == 4
        message: A region does not have four coordinates.
        fix: Pass rois as [B, R, 4].
      - rule: all(maps[i][0] == rois_0 for i in range(count(maps)))
        message: The inputs have different batch sizes.
        fix: Give the regions and every map the same first dimension.
        unchecked: true
      - rule: all(maps[i][1] == maps0_1 for i in range(count(maps)))
        message: The levels have different numbers of channels.
        fix: Give every map the same second dimension.
      - rule: all(size(maps[i]) >= 1 for i in range(count(maps)))
        message: A map is empty.
        fix: Give each at least one image, channel, row and column.
        unchecked: true

    output_dims:
      pooled: rois_0, rois_1, maps0_1, pooled_size, pooled_size
    output_types: {pooled: like maps0}

    known_faults:
      - finding: wrongly-accepted
        breaks: [input-type, tensor-size, attribute-shape]
        message: Can accept a wrong input type, tensor size or field length.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent or
          relation between its arguments.
