# yaml-language-server: $schema=PluginConfig.schema.json
name: MaxPoolPlugin
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: >-
  The maximum of each window of a feature map. Padding never wins, NaN propagates, and +0 beats -0.
  Pairs are (height, width).
versions:
  "1":
    inputs: [X]
    outputs: [Y]
    descriptions:
      X: Feature maps, [N, C, H, W].
      Y: Pooled maps, [N, C, windows(0), windows(1)].
      kernel_shape: The window's height and width.
      strides: The step between windows.
      pads: (height, width) on both sides, or (top, left, bottom, right).
      pType: The kind of pooling. Only 0, the maximum, exists.
      dilations: The step between a window's elements.
      ceil_mode: 1 keeps a last, partial window, if it starts before the input ends.

    input_dims: {X: 4}
    input_dim_range:
      X: {min: "=0, =0, =1, =1", max: "=pinf, =pinf, =1073741824, =1073741824"}
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      any: {X: [float32, float16, bfloat16, int8]}
    supported_formats:
      X:
        float32: [linear, HWC, CHW32, NC1HWC0]
        float16: [linear, HWC, HWC8, HWC16, CHW32, NC1HWC0]
        bfloat16: [linear, HWC8]
        int8: [linear, HWC16, CHW32, NC1HWC0]

    attributes: [kernel_shape, strides, pads, pType, dilations, ceil_mode]
    attributes_required: [kernel_shape, strides, pads]
    attribute_types:
      kernel_shape: int32
      strides: int32
      pads: int32
      pType: int32
      dilations: int32
      ceil_mode: int32
    attribute_length:
      kernel_shape: 2
      strides: 2
      pads: [2, 4]
      pType: 1
      dilations: 2
      ceil_mode: 1
    attribute_options:
      kernel_shape: {min: "=1", max: "=1048576"}
      strides: {min: "=1", max: "=1048576"}
      pads: {min: "=0", max: "=1048576"}
      pType: [0]
      dilations: {min: "=1", max: "=1024"}
      ceil_mode: [0, 1]
    attribute_defaults:
      pType: 0
      dilations: [1, 1]
      ceil_mode: 0

    definitions: # axis 0 is the height, and axis 1 the width
      length(axis): X[2 + axis]
      before(axis): pads[axis]
      after(axis): pads[axis - 2]
      span(axis): dilations[axis] * (kernel_shape[axis] - 1) + 1
      start(axis, window): window * strides[axis] - before(axis)
      # Windows start before length + margin. Ceil mode adds a partial window, then drops a last
      # one that starts beyond the input. Stated as one division, a chain of pools is cheap to prove.
      spare(axis): after(axis) - span(axis)
      margin(axis): >-
        max(spare(axis), min(spare(axis) + strides[axis], 0)) if ceil_mode else spare(axis) + 1
      windows(axis): ceil_div(before(axis) + length(axis) + margin(axis), strides[axis])
      # The windows that start in the padding. Their offsets repeat after one dilation's worth.
      early(axis): min(windows(axis), ceil_div(before(axis), strides[axis]), dilations[axis])

    attribute_constraints:
      - rule: all(before(axis) < span(axis) for axis in range(2))
        message: The first window lies wholly in the padding.
        fix: Pad by less than the kernel spans.
    input_dim_constraints:
      - rule: all(windows(axis) >= 1 for axis in range(2))
        message: The input is too small for one window.
        fix: Use a larger input, a smaller kernel or more padding.
      - rule: all(start(axis, windows(axis) - 1) < length(axis) for axis in range(2))
        message: The last window lies wholly in the padding.
        fix: Pad by less at the bottom or right.
      - rule: >-
          all(dilations[axis] <= length(axis)
          or all(start(axis, window) % dilations[axis] < length(axis)
          for window in range(early(axis)))
          for axis in range(2))
        message: A dilated window steps over the whole input.
        fix: Use a larger input, a smaller dilation or less padding.

    output_dims:
      Y: X_0, X_1, windows(0), windows(1)
    output_types: {Y: like X}

    test_values:
      X:
        - {min: -1, max: 1}
        - {when: "dtype(X) == 'int8'", min: -128, max: 127}
    tolerances:
      float32: &exact {abs: 0, rel: 0, reason: A maximum is one of its inputs.}
      float16: *exact
      bfloat16: *exact
      int8: *exact
