# yaml-language-server: $schema=../PluginConfig.schema.json
name: PyramidROIAlign_TRT
interface: IPluginV2Ext
extensions: 1
description: Resamples each region to a square grid, from the one of four levels that suits its size.
source:
  library: TensorRT
  release: "11.1"
  files:
    [plugin/pyramidROIAlignPlugin/pyramidROIAlignPlugin.cpp, plugin/common/kernels/maskRCNNKernels.cu]
  fuzzed: true
releases: {added: "6.0", deprecated: "11.0", replacement: Use ONNX's RoiAlign on each level.}
versions:
  "1":
    inputs: [rois, maps]
    inputs_repeated: {maps: {min: "=4", max: "=4"}}
    outputs: [pooled]
    descriptions:
      rois: "[B, R, 4]."
      maps: A map for each level, finest first, [B, C, H, W].
      pooled: One grid for each region.
      fpn_scale: The size of a region that is read from the third level.
      pooled_size: Bins along each side.
      image_size: The image's (height, width).
      roi_coords_absolute: If not 0, regions are in pixels, and otherwise normalised.
      roi_coords_swap: If not 0, regions are (y1, x1, y2, x2), and otherwise x comes first.
      roi_coords_plusone: If not 0, a pixel is added to each side length.
      roi_coords_transform: >-
        How regions are mapped to a level. 2 is half_pixel, and 1 is output_half_pixel.
      sampling_ratio: Samples along each side of a bin. 0 adapts them to the region.
      legacy: If not 0, regions are normalised (y1, x1, y2, x2), with one sample for each bin.

    input_dims: {rois: 3, maps: 4}
    input_dim_range:
      rois: {min: "=1, =1, =0", max: "=pinf, =65535, =pinf"}
      maps: {min: "=0, =0, =0, =0", max: "=pinf, =65535, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {rois: float32, maps: float32}
    supported_formats: {}

    attributes:
      - fpn_scale
      - pooled_size
      - image_size
      - roi_coords_absolute
      - roi_coords_swap
      - roi_coords_plusone
      - roi_coords_transform
      - sampling_ratio
      - legacy
    attribute_types:
      fpn_scale: int32
      pooled_size: int32
      image_size: int32
      roi_coords_absolute: int32
      roi_coords_swap: int32
      roi_coords_plusone: int32
      roi_coords_transform: int32
      sampling_ratio: int32
      legacy: int32
    attribute_length:
      fpn_scale: 1
      pooled_size: 1
      image_size: 2
      roi_coords_absolute: 1
      roi_coords_swap: 1
      roi_coords_plusone: 1
      roi_coords_transform: 1
      sampling_ratio: 1
      legacy: 1
    attribute_options:
      fpn_scale: {min: "=1", max: "=pinf"}
      pooled_size: {min: "=1", max: "=pinf"}
      image_size: {min: "=1", max: "=pinf"}
      sampling_ratio: {min: "=0", max: "=pinf"}
    attribute_defaults:
      fpn_scale: 224
      pooled_size: 7
      image_size: [1024, 1024]
      roi_coords_absolute: 1
      roi_coords_swap: 0
      roi_coords_plusone: 0
      roi_coords_transform: 2
      sampling_ratio: 0
      legacy: 0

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
        unchecked: true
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
        breaks: [input-count, input-rank, constraint, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, relation
          between its arguments or field type.
