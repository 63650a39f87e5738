# yaml-language-server: $schema=PluginConfig.schema.json
name: ROIAlign_TRT
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: >-
  Resamples each box of a feature map to a fixed grid, by bilinear interpolation. A box that is not
  finite, or whose batch index is out of range, gives zeros and sets the fault word.
versions:
  "2":
    inputs: [X, rois, batch_indices]
    inputs_optional: [batch_indices]
    outputs: [Y]
    descriptions:
      X: Feature maps, [N, C, H, W].
      rois: Boxes as (x1, y1, x2, y2), [K, 4], or with the batch index first, [K, 5].
      batch_indices: The image of each box, [K]. Given exactly when rois is [K, 4].
      Y: One grid for each box, [K, C, output_height, output_width].
      coordinate_transformation_mode: 1 is half_pixel (aligned), and 0 is output_half_pixel.
      mode: 1 averages, 0 is ONNX's max of weighted corners, and 2 is the max of samples.
      output_height: Rows of bins.
      output_width: Columns of bins.
      sampling_ratio: Samples along each side of a bin. 0 adapts them to the box.
      spatial_scale: Converts box coordinates to pixels of the map.

    input_dims: {X: 4, rois: 2, batch_indices: 1}
    input_dim_range:
      X: {min: "=0, =0, =1, =1", max: "=pinf, =pinf, =32768, =32768"}
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      single: {X: float32, rois: float32, batch_indices: [int32, int64]}
      half: {X: float16, rois: [float32, float16], batch_indices: [int32, int64]}
    supported_formats:
      X:
        float32: [linear, HWC, CHW32, NC1HWC0]
        float16: [linear, HWC, HWC8, HWC16, CHW32, NC1HWC0]

    attributes:
      - coordinate_transformation_mode
      - mode
      - output_height
      - output_width
      - sampling_ratio
      - spatial_scale
    attributes_required: []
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
      mode: [0, 1, 2]
      output_height: {min: "=1", max: "=1024"}
      output_width: {min: "=1", max: "=1024"}
      sampling_ratio: {min: "=0", max: "=1024"}
      spatial_scale: {min: "0", max: "=pinf"}
    attribute_defaults:
      coordinate_transformation_mode: 1
      mode: 1
      output_height: 1
      output_width: 1
      sampling_ratio: 0
      spatial_scale: 1.0

    input_dim_constraints:
      - rule: rois_1 == (4 if present(batch_indices) else 5)
        message: The boxes have the wrong number of columns.
        fix: Pass rois as [K, 4] with batch_indices, or as [K, 5] without.
      - rule: not present(batch_indices) or batch_indices_0 == rois_0
        message: The numbers of boxes and of batch indices differ.
        fix: Give one batch index for each box.

    output_dims:
      Y: rois_0, X_1, output_height_0, output_width_0
    output_types: {Y: like X}

    test_values:
      X: {min: -1, max: 1}
      rois: # boxes reach a little beyond the map on every side
        - columns: [-4, -2]
          min: -2 / spatial_scale
          max: (X_3 + 2) / spatial_scale
          ascending: true
        - columns: [-3, -1]
          min: -2 / spatial_scale
          max: (X_2 + 2) / spatial_scale
          ascending: true
        - {when: rois_1 == 5, columns: [0], min: 0, max: X_0 - 1, whole: true}
      batch_indices: {min: 0, max: X_0 - 1}
    tolerances:
      float32:
        abs: 1.0e-5
        rel: 1.0e-5
        reason: Positions and long sums are float64. This covers the 163 float32 roundings that a bin of values up to 1 can take.
      float16:
        abs: 1.0e-5
        rel: 5.0e-4
        reason: The absolute part is float32's. That result is then rounded by at most 2^-11 of itself.
