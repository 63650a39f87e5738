# yaml-language-server: $schema=../PluginConfig.schema.json
name: ROIAlign_TRT
extensions: 1
description: Resamples each box of a feature map to a fixed grid, computing in the type of the map.
source: {library: TensorRT, release: "11.1"}
versions:
  "1": &version1
    interface: IPluginV2DynamicExt
    source:
      files: [plugin/roiAlignPlugin/roiAlignPluginLegacy.cpp, plugin/roiAlignPlugin/roiAlignKernel.cu]
      fuzzed: true
    releases: {added: "8.5", deprecated: "10.12", replacement: Use version 2.}
    inputs: [X, rois, batch_indices]
    outputs: [Y]
    descriptions:
      X: Feature maps, [N, C, H, W].
      rois: Boxes as (x1, y1, x2, y2), [K, 4].
      batch_indices: The image of each box, [K]. One that is out of range reads out of bounds.
      Y: One grid for each box, [K, C, output_height, output_width].
      coordinate_transformation_mode: 1 is half_pixel, and 0 is output_half_pixel.
      mode: 1 averages, and 0 is ONNX's max of weighted corners.
      output_height: Rows of bins.
      output_width: Columns of bins.
      sampling_ratio: >-
        Samples along each side of a bin. 0 adapts them to the box, and an empty half_pixel box then
        averages to NaN.
      spatial_scale: Converts box coordinates to pixels of the map.

    input_dims: {X: 4, rois: 2, batch_indices: 1}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {X: float32, rois: float32, batch_indices: int32}
      half: {X: float16, rois: float16, batch_indices: int32}
    supported_formats: {}

    attributes:
      [coordinate_transformation_mode, mode, output_height, output_width, sampling_ratio, spatial_scale]
    attribute_types:
      coordinate_transformation_mode: int32
      mode: int32
      output_height: int32
      output_width: int32
      sampling_ratio: int32
      spatial_scale: float32
    attribute_length:
      coordinate_transformation_mode: 1
      mode: 1
      output_height: 1
      output_width: 1
      sampling_ratio: 1
      spatial_scale: 1
    attribute_options:
      coordinate_transformation_mode: [0, 1]
      mode: [0, 1]
      output_height: {min: "=1", max: "=pinf"}
      output_width: {min: "=1", max: "=pinf"}
      sampling_ratio: {min: "=0", max: "=pinf"}
      spatial_scale: {min: "0", max: "=pinf"}
    attribute_defaults:
      coordinate_transformation_mode: 1
      mode: 1
      output_height: 1
      output_width: 1
      sampling_ratio: 0
      spatial_scale: 1.0

    input_dim_constraints:
      - rule: rois_1 == 4
        message: A box does not have four coordinates.
        fix: Pass rois as [K, 4], with the images in batch_indices.
      - rule: batch_indices_0 == rois_0
        message: The numbers of boxes and of batch indices differ.
        fix: Give one batch index for each box.
      - rule: dtype(X) != 'float16' or spatial_scale > 2.9802322387695312e-08
        message: spatial_scale rounds to 0 in float16.
        fix: Use float32, or scale the boxes beforehand.
      - rule: rois_0 == 0 or min(X_0, X_1, X_2, X_3) >= 1
        message: There are boxes, but the feature maps are empty.
        fix: Give X at least one image, channel, row and column.
        unchecked: true
      - rule: all(0 <= value(batch_indices, k) < X_0 for k in range(min(batch_indices_0, 64)))
        message: A batch index is out of range, so the kernel reads out of bounds.
        fix: Number the images from 0 to N - 1.
        unchecked: true

    output_dims:
      Y: rois_0, X_1, output_height, output_width
    output_types: {Y: like X}

    known_faults:
      - finding: wrongly-accepted
        breaks: [input-rank, tensor-size, attribute-shape]
        message: Can accept a wrong rank, tensor size or field length.
      - finding: crash
        breaks: [input-count, input-rank, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank or relation
          between its arguments.

  "2":
    <<: *version1
    interface: IPluginV3
    source:
      files: [plugin/roiAlignPlugin/roiAlignPlugin.cpp, plugin/roiAlignPlugin/roiAlignKernel.cu]
      fuzzed: true
    releases: {added: "10.1"}
