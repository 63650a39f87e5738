# yaml-language-server: $schema=PluginConfig.schema.json
name: ROIAlignGrad
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: >-
  The gradient of average ROIAlign with respect to its feature maps, summed in a fixed order. A box
  that is not finite, or whose batch index is out of range, adds nothing and sets the fault word.
versions:
  "1":
    inputs: [grad, rois, batch_indices]
    inputs_optional: [batch_indices]
    outputs: [dX]
    descriptions:
      grad: The gradient of the pooled output, [K, C, pooled_height, pooled_width].
      rois: Boxes as (x1, y1, x2, y2), [K, 4], or with the batch index first, [K, 5].
      batch_indices: The image of each box, [K]. Given exactly when rois is [K, 4].
      dX: The gradient of the feature maps, shaped xdiff_shape.
      xdiff_shape: The shape of the feature maps, (N, C, H, W).
      pooled_height: Rows of bins.
      pooled_width: Columns of bins.
      spatial_scale: Converts box coordinates to pixels of the map.
      sample_num: Samples along each side of a bin. 0 adapts them to the box.
      roi_end_mode: 0 is unaligned, 1 adds one to the far corner, and 2 and 3 are aligned.

    input_dims: {grad: 4, rois: 2, batch_indices: 1}
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      single: {grad: float32, rois: float32, batch_indices: [int32, int64]}
      half: {grad: float16, rois: [float32, float16], batch_indices: [int32, int64]}
    supported_formats:
      grad:
        float32: [linear, HWC, CHW32, NC1HWC0]
        float16: [linear, HWC, HWC8, HWC16, CHW32, NC1HWC0]

    attributes:
      - xdiff_shape
      - pooled_height
      - pooled_width
      - spatial_scale
      - sample_num
      - roi_end_mode
    attributes_required: [xdiff_shape, pooled_height, pooled_width, spatial_scale]
    attribute_types:
      xdiff_shape: int32
      pooled_height: int32
      pooled_width: int32
      spatial_scale: float32
      sample_num: int32
      roi_end_mode: int32
    attribute_length:
      xdiff_shape: 4
      pooled_height: 1
      pooled_width: 1
      spatial_scale: 1
      sample_num: 1
      roi_end_mode: 1
    attribute_options:
      xdiff_shape: {min: "=0, =0, =1, =1", max: "=pinf, =pinf, =32768, =32768"}
      pooled_height: {min: "=0", max: "=1024"}
      pooled_width: {min: "=0", max: "=1024"}
      spatial_scale: {min: "0", max: "=pinf"}
      sample_num: {min: "=0", max: "=1024"}
      roi_end_mode: [0, 1, 2, 3]
    attribute_defaults:
      sample_num: 2
      roi_end_mode: 1

    input_dim_constraints:
      - rule: rois_1 == (4 if present(batch_indices) else 5)
        message: The boxes have the wrong number of columns.
        fix: Pass rois as [K, 4] with batch_indices, or as [K, 5] without.
      - rule: not present(batch_indices) or batch_indices_0 == rois_0
        message: The numbers of boxes and of batch indices differ.
        fix: Give one batch index for each box.
      - rule: grad_0 == rois_0
        message: The numbers of gradients and of boxes differ.
        fix: Pass the boxes of the forward pass.
      - rule: grad_1 == xdiff_shape_1
        message: The gradient and the feature maps have different channel counts.
        fix: Set xdiff_shape to the shape of the forward pass's input.
      - rule: grad_2 == pooled_height and grad_3 == pooled_width
        message: The gradient does not have the pooled size.
        fix: Set pooled_height and pooled_width to the gradient's last two dimensions, in that order.

    output_dims:
      dX: xdiff_shape_0, xdiff_shape_1, xdiff_shape_2, xdiff_shape_3
    output_types: {dX: like grad}

    test_values:
      grad: {min: -1, max: 1}
      rois: # boxes reach a little beyond the map on every side
        - columns: [-4, -2]
          min: -2 / spatial_scale
          max: (xdiff_shape_3 + 2) / spatial_scale
          ascending: true
        - columns: [-3, -1]
          min: -2 / spatial_scale
          max: (xdiff_shape_2 + 2) / spatial_scale
          ascending: true
        - {when: rois_1 == 5, columns: [0], min: 0, max: xdiff_shape_0 - 1, whole: true}
      batch_indices: {min: 0, max: xdiff_shape_0 - 1}
    tolerances:
      float32:
        abs: 1.0e-4
        rel: 1.0e-4
        reason: A pixel takes at most 1600 float32 additions. Where more bins reach it, they are added in float64.
      float16:
        abs: 1.0e-4
        rel: 5.0e-4
        reason: The absolute part is float32's. That result is then rounded by at most 2^-11 of itself.
