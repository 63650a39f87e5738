# yaml-language-server: $schema=PluginConfig.schema.json
name: ROI_Pool
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: >-
  The maximum of each bin of each box, with torchvision's rounding. An empty bin gives 0. A box that
  is not finite, or whose batch index is out of range, gives zeros and sets the fault word.
versions:
  "1":
    inputs: [X, rois, batch_indices]
    inputs_optional: [batch_indices]
    outputs: [Y]
    descriptions:
      X: Feature maps, [N, C, H, W].
      rois: Boxes as (x1, y1, x2, y2), [K, 4], or with the batch index first, [K, 5].
      batch_indices: The image of each box, [K]. Given exactly when rois is [K, 4].
      Y: One grid for each box, [K, C, size_0, size_1].
      size: Rows and columns of bins. TIM-VX lists them the other way round.
      scale: Converts box coordinates to pixels of the map.

    input_dims: {X: 4, rois: 2, batch_indices: 1}
    input_dim_range:
      X: {min: "=0, =0, =1, =1", max: "=pinf, =pinf, =32768, =32768"}
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      single: {X: float32, rois: float32, batch_indices: [int32, int64]}
      half: {X: float16, rois: [float32, float16], batch_indices: [int32, int64]}
      quantised: {X: int8, rois: float32, batch_indices: [int32, int64]}
    supported_formats:
      X:
        float32: [linear, HWC, CHW32, NC1HWC0]
        float16: [linear, HWC, HWC8, HWC16, CHW32, NC1HWC0]
        int8: [linear, HWC16, CHW32, NC1HWC0]

    attributes: [size, scale]
    attributes_required: [size, scale]
    attribute_types: {size: int32, scale: float32}
    attribute_length: {size: 2, scale: 1}
    attribute_options:
      size: {min: "=1", max: "=1024"}
      scale: {min: "0", max: "=1"}

    input_dim_constraints:
      - rule: rois_1 == (4 if present(batch_indices) else 5)
        message: The boxes have the wrong number of columns.
        fix: Pass rois as [K, 4] with batch_indices, or as [K, 5] without.
      - rule: not present(batch_indices) or batch_indices_0 == rois_0
        message: The numbers of boxes and of batch indices differ.
        fix: Give one batch index for each box.

    output_dims:
      Y: rois_0, X_1, size_0, size_1
    output_types: {Y: like X}

    test_values:
      X:
        - {min: -1, max: 1}
        - {when: "dtype(X) == 'int8'", min: -128, max: 127}
      rois: # boxes reach a little beyond the map on every side
        - columns: [-4, -2]
          min: -2 / scale
          max: (X_3 + 2) / scale
          ascending: true
        - columns: [-3, -1]
          min: -2 / scale
          max: (X_2 + 2) / scale
          ascending: true
        - {when: rois_1 == 5, columns: [0], min: 0, max: X_0 - 1, whole: true}
      batch_indices: {min: 0, max: X_0 - 1}
    tolerances:
      float32: &exact {abs: 0, rel: 0, reason: A maximum is one of its inputs.}
      float16: *exact
      int8: *exact
