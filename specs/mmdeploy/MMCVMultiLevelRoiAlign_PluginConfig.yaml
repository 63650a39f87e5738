# yaml-language-server: $schema=../PluginConfig.schema.json
name: MMCVMultiLevelRoiAlign
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: Resamples each box to a fixed grid, from the level of a pyramid that suits its size.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/multi_level_roi_align/trt_multi_level_roi_align.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/multi_level_roi_align/trt_multi_level_roi_align_kernel.cu
versions:
  "1":
    inputs: [rois, feats]
    inputs_repeated: {feats: {min: "=1", max: "=10"}}
    outputs: [y]
    descriptions:
      rois: (image, x1, y1, x2, y2), [K, 5]. An image that is out of range reads out of bounds.
      feats: A map for each level, finest first, [N, C, H, W].
      y: One grid for each box.
      output_height: Rows of bins.
      output_width: Columns of bins.
      sampling_ratio: Samples along each side of a bin. 0 or less adapts them to the box.
      featmap_strides: The stride of each level. Spare ones are ignored.
      roi_scale_factor: If positive, scales each box about its centre.
      finest_scale: A box under twice this size is read from the first level.
      aligned: If not 0, boxes are moved back by half a pixel.
      pool_mode: 0 takes the greatest sample of a bin, and any other value their mean.

    input_dims: {rois: 2, feats: 4}
    input_dim_range:
      rois: {min: "=1, =0", max: "=pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {rois: float32, feats: float32}
    supported_formats: {}

    attributes:
      - output_height
      - output_width
      - sampling_ratio
      - featmap_strides
      - roi_scale_factor
      - finest_scale
      - aligned
      - pool_mode
    attributes_required: [featmap_strides]
    attribute_types:
      output_height: int32
      output_width: int32
      sampling_ratio: int32
      featmap_strides: float32
      roi_scale_factor: float32
      finest_scale: int32
      aligned: int32
      pool_mode: int32
    attribute_length:
      output_height: 1
      output_width: 1
      sampling_ratio: 1
      featmap_strides: -1
      roi_scale_factor: 1
      finest_scale: 1
      aligned: 1
      pool_mode: 1
    attribute_options:
      output_height: {min: "=1", max: "=pinf"}
      output_width: {min: "=1", max: "=pinf"}
      featmap_strides: {min: "0", max: "=pinf"}
      finest_scale: {min: "=1", max: "=pinf"}
    attribute_defaults:
      output_height: 7
      output_width: 7
      sampling_ratio: 2
      roi_scale_factor: -1.0
      finest_scale: 56
      aligned: 0
      pool_mode: 0

    input_dim_constraints:
      - rule: rois_1 == 5
        message: A box is not an image and four coordinates.
        fix: Pass rois as [K, 5], with the image first.
        unchecked: true
      - rule: size(featmap_strides) >= count(feats)
        message: There are fewer strides than levels.
        fix: Give featmap_strides a value for each map.
        unchecked: true
      - rule: all(feats[i][0] == feats0_0 for i in range(count(feats)))
        message: The levels have different batch sizes.
        fix: Give every map the same first dimension.
        unchecked: true
      - rule: all(feats[i][1] == feats0_1 for i in range(count(feats)))
        message: The levels have different numbers of channels.
        fix: Give every map the same second dimension.
        unchecked: true
      - rule: all(size(feats[i]) >= 1 for i in range(count(feats)))
        message: A map is empty.
        fix: Give each at least one image, channel, row and column.
        unchecked: true

    output_dims:
      y: rois_0, feats0_1, output_height, output_width
    output_types: {y: float32}
