# yaml-language-server: $schema=../PluginConfig.schema.json
name: MMCVRoiAlign
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: Resamples each box of a feature map to a fixed grid.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/roi_align/trt_roi_align.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/roi_align/trt_roi_align_kernel.cu
versions:
  "1":
    inputs: [x, rois]
    outputs: [y]
    descriptions:
      x: Feature maps, [N, C, H, W].
      rois: (image, x1, y1, x2, y2), [K, 5]. An image that is out of range reads out of bounds.
      y: One grid for each box.
      output_height: Rows of bins.
      output_width: Columns of bins.
      spatial_scale: Converts box coordinates to pixels of the map.
      sampling_ratio: Samples along each side of a bin. 0 or less adapts them to the box.
      mode: How the samples of a bin are combined.
      aligned: If not 0, boxes are moved back by half a pixel.

    input_dims: {x: 4, rois: 2}
    input_dim_range:
      x: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
      rois: {min: "=1, =0", max: "=pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32, rois: float32}
    supported_formats: {}

    attributes: [output_height, output_width, spatial_scale, sampling_ratio, mode, aligned]
    attributes_required: [mode]
    attribute_types:
      output_height: int32
      output_width: int32
      spatial_scale: float32
      sampling_ratio: int32
      mode: char
      aligned: int32
    attribute_length:
      {output_height: 1, output_width: 1, spatial_scale: 1, sampling_ratio: 1, mode: -1, aligned: 1}
    attribute_options:
      output_height: {min: "=1", max: "=pinf"}
      output_width: {min: "=1", max: "=pinf"}
      spatial_scale: {min: "0", max: "=pinf"}
      mode: [avg, max]
    attribute_defaults:
      {output_height: 7, output_width: 7, spatial_scale: 1.0, sampling_ratio: 0, aligned: 1}

    input_dim_constraints:
      - rule: rois_1 == 5
        message: A box is not an image and four coordinates.
        fix: Pass rois as [K, 5], with the image first.
        unchecked: true

    output_dims:
      y: rois_0, x_1, output_height, output_width
    output_types: {y: float32}
